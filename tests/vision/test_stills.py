"""`kioskd detect` and `kioskd identify`."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from kioskd.errors import KioskdError
from kioskd.lab.simulation import visits
from kioskd.store.state import Store
from kioskd.store.templates import Templates
from tests.support.door import ADA, BO, STRANGER, enrol


def portrait(number):
    return visits.photos(number, count=1, seed=1)[0]


def save(name, image):
    Path(name).parent.mkdir(exist_ok=True)
    cv2.imwrite(name, image)
    return name


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def pair(large, small):
    """The smaller face is on the left."""
    half = cv2.resize(portrait(small), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    padded = cv2.copyMakeBorder(half, 0, 480 - len(half), 0, 0, cv2.BORDER_REPLICATE)
    return np.hstack([padded, portrait(large)])


def test_one_line_an_image_with_the_largest_face_first(kioskd):
    names = save("./two.jpg", pair(ADA, BO)), save("empty.png", next(visits.empty_doorway()))
    two, empty = lines(kioskd("detect", *names, "--json"))
    assert (list(two), two["path"], empty["faces"]) == (["path", "ms", "faces"], "./two.jpg", [])
    large, small = two["faces"]
    assert list(large) == ["box", "score", "eyes"]
    assert large["box"][0] > small["box"][0]
    (x, y, width, height), (left, right) = large["box"], large["eyes"]
    assert x < left[0] < right[0] < x + width
    assert y < left[1] < y + height / 2
    (only,) = lines(kioskd("detect", "two.jpg", "--min-face", 170, "--json"))[0]["faces"]
    assert only["box"] == pytest.approx(large["box"], abs=8)


@pytest.mark.parametrize("options", [["--method", "haar"], ["--method", "skin"], ["--skin-gate"]])
def test_every_method_finds_the_same_eyes(kioskd, options):
    save("a.png", portrait(ADA))
    usual, other = (lines(kioskd("detect", "a.png", "--json", *o))[0] for o in ([], options))
    assert np.allclose(usual["faces"][0]["eyes"], other["faces"][0]["eyes"], atol=3)


def test_a_huge_photo_is_described_in_its_own_pixels(kioskd):
    huge = np.full((3000, 8400, 3), 180, np.uint8)
    huge[1000:1480, 7000:7400] = portrait(ADA)
    names = save("small.png", portrait(ADA)), save("huge.jpg", huge)
    small, found = (line["faces"][0] for line in lines(kioskd("detect", *names, "--json")))
    assert np.allclose(np.subtract(found["eyes"], [7000, 1000]), small["eyes"], atol=5)
    assert found["box"][2] == pytest.approx(small["box"][2], rel=0.1)


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 2), (23, 23)])
def test_a_sliver_has_no_faces(kioskd, size):
    save("a.png", np.zeros((*size, 3), np.uint8))
    for method in ("snow", "haar", "skin"):
        result = kioskd("detect", "a.png", "--method", method, "--draw", "out", "--stages")
        assert "no faces" in result.stdout


def test_a_bad_file_is_reported_and_the_rest_go_on(kioskd):
    Path("notes.jpg").write_text("not a photo")
    result = kioskd("detect", "absent.jpg", "notes.jpg", save("a.jpg", portrait(ADA)), "--json")
    assert [line["path"] for line in lines(result)] == ["a.jpg"]
    assert [line.split()[0] for line in result.stderr.splitlines()] == ["absent.jpg", "notes.jpg"]
    assert result.exit_code == 1


def test_drawing_replaces_no_photo_and_no_other_drawing(kioskd):
    names = save("a/1.jpg", portrait(ADA)), save("b/1.jpg", portrait(BO))
    before = Path(names[0]).read_bytes()
    kioskd("detect", "a", "b", "--draw", "a", "--stages")
    drawn = {"1.faces.jpg", "1.faces-2.jpg", "1.stages.jpg", "1.stages-2.jpg"}
    assert {path.name for path in Path("a").iterdir()} == {"1.jpg", *drawn}
    assert Path(names[0]).read_bytes() == before
    assert cv2.absdiff(cv2.imread("a/1.faces.jpg"), cv2.imread(names[0])).max() > 100
    assert kioskd("detect", "a", "--stages").exit_code == 2


def test_identify_names_only_whom_the_door_would_accept(kioskd, tmp_path):
    enrol(tmp_path / "state", "Zoë 李", ADA)
    save("two.png", pair(ADA, STRANGER))
    (line,) = lines(kioskd("identify", "two.png", "--state", "state", "--json", "--draw", "out"))
    known, stranger = line["faces"]
    assert list(known) == ["box", "score", "eyes", "person", "nearest", "similarity"]
    assert (known["person"], stranger["person"], stranger["nearest"]) == ("Zoë 李", None, "Zoë 李")
    assert known["similarity"] > stranger["similarity"]
    assert "unknown (nearest: Zoë 李" in kioskd("identify", "two.png", "--state", "state").stdout


def test_identify_uses_the_risk_that_the_door_last_ran_with(kioskd, tmp_path):
    enrol(tmp_path / "state", "ada", ADA)
    save("a.png", portrait(ADA))
    with Store(tmp_path / "state") as store:
        Templates(store.people, "eigenfaces", risk=1e-99)
    (face,) = lines(kioskd("identify", "a.png", "--state", "state", "--json"))[0]["faces"]
    assert (face["person"], face["nearest"]) == (None, "ada")


def test_identify_creates_no_state_folder(kioskd):
    with pytest.raises(KioskdError, match="not a door's state folder"):
        kioskd("identify", "a.png", "--state", "mistyped")
    assert not Path("mistyped").exists()


def test_help_loads_no_vision_library():
    code = "import sys, kioskd.cli.main; print({'cv2', 'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
