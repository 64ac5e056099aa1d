import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from kioskd.access.enrolment import CameraEnrolment, sample_photos
from kioskd.cli.main import app
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import as_shape
from kioskd.lab.simulation.visits import photos, save_frames
from kioskd.lab.training.disguises import with_glasses, with_mask
from kioskd.match.covering import covering
from kioskd.match.matcher import load_matcher

FINDER = FaceFinder(min_face_px=60)
WEAR = {
    "mask": lambda grey, shape, rng: with_mask(grey, shape, grey * 0 + 128, rng),
    "sunglasses": lambda grey, shape, rng: with_glasses(grey, shape, rng, dark=True),
    None: with_glasses,
}


def wearing(what, number):
    (photo,) = photos(number, 1)
    shape = as_shape(FINDER.find(photo)[0].points)
    grey = cv2.cvtColor(photo[40:440], cv2.COLOR_BGR2GRAY).astype(np.float32)
    worn = WEAR[what](grey, shape - 40j, np.random.default_rng(number))
    return cv2.cvtColor(np.clip(worn, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("what", WEAR)
def test_masks_and_sunglasses_are_named_and_clear_glasses_pass(what):
    images = [wearing(what, number) for number in range(1, 7)]
    assert [covering(image, FINDER.find(image)[0]) for image in images] == [what] * 6


@pytest.mark.parametrize("what", ["mask", "sunglasses"])
def test_enrolment_refuses_them_and_says_what_to_do(what):
    image, matcher = wearing(what, 1), load_matcher()
    with pytest.raises(KioskdError, match=f"take off the {what}") as refusal:
        sample_photos(matcher, [("photo", cv2.imencode(".png", image)[1].tobytes())])
    assert refusal.value.code == "face_covered"
    assert CameraEnrolment(matcher).offer(image, FINDER.find(image), 0) == "uncover_face"


def test_identify_names_nobody_whom_the_door_would_ask_to_uncover(tmp_path, monkeypatch):
    def kioskd(*words):
        words = [*map(str, words), "--state", str(tmp_path / "door")]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    photo, *_ = save_frames(photos(1), tmp_path / "people/ada")
    kioskd("import", tmp_path / "people")
    assert json.loads(kioskd("identify", photo, "--json"))["faces"][0]["person"] == "ada"
    monkeypatch.setattr("kioskd.access.quality.covering", lambda *_: "sunglasses")
    assert json.loads(kioskd("identify", photo, "--json"))["faces"][0]["person"] is None


def test_real_beards_scarves_and_glasses_pass(shared):
    paths = [
        *sorted(shared.glob("data/train/muct/*/?a.jpg")),
        *shared.glob("data/train/utk/*/*1.jpg"),
    ]
    images = [cv2.imread(str(path)) for path in paths]
    worn = [covering(image, faces[0]) for image in images if (faces := FINDER.find(image))]
    assert len(worn) > 400 and worn.count(None) >= 0.995 * len(worn)
