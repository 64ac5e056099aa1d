"""`kioskd train` from photos to a working door, on a small share of the data: `make test-train`."""

import os
import shutil
import zlib

import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation import visits
from kioskd.lab.training import calibration, landmarks, matcher, train
from kioskd.lab.training.detector import Recipe
from kioskd.lab.training.identities import FOLDERS
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.gallery import Gallery
from kioskd.tables import SHIPPED_MODELS

pytestmark = pytest.mark.skipif(not os.environ.get("KIOSKD_TRAIN"), reason="slow: make test-train")
ONE_IN = {"lfw": 8, "web-faces": 16, "muct": 4, "utk": 1, "yale-b": 2, "replay": 1}


def small_data(whole, folder):
    """Every few people of each set, with their rows of its landmark tables."""
    for source, one_in in ONE_IN.items():
        (folder / source).mkdir(parents=True)
        entries = [each for each in sorted((whole / source).iterdir()) if each.suffix != ".csv"]
        kept = {e.name for e in entries if zlib.adler32(e.name[::-1].encode()) // 2 % one_in == 0}
        for name in kept:
            copy = shutil.copytree if (whole / source / name).is_dir() else shutil.copy
            copy(whole / source / name, folder / source / name)
        for table in (whole / source).glob("landmarks*.csv"):
            heading, *rows = table.read_text().splitlines()
            rows = [row for row in rows if row.split(",")[0].split("/")[0] in kept]
            (folder / source / table.name).write_text("\n".join([heading, *rows]))
    for name in "backgrounds", "skin-pixels.csv":
        (folder / name).symlink_to(whole / name)


def stand_in_identities(data, folder):
    """The large sets are absent. UTKFace's crops stand for the covered faces."""
    for name in (*FOLDERS, "cfp/cfp-dataset/Data"):
        (folder / name).mkdir(parents=True)
    for name in "ids/identity_CelebA.txt", "cfp/cfp-dataset/Data/list_name.txt":
        (folder / name).touch()
    shutil.copytree(data / "utk/white", folder / "rof/ROF/masked/anyone")
    shutil.copytree(data / "utk/other", folder / "rof/ROF/sunglasses/anyone")


@pytest.fixture
def short_schedules(monkeypatch):
    from kioskd.lab.training import covering, network

    plans = [
        plan._replace(width=32, epochs=3, mined_pictures=min(plan.mined_pictures, 200))
        for plan in (*landmarks.PLANS[:2], landmarks.PLANS[-1])
    ]
    for module, name, value in (
        (train, "BARE", Recipe(False, 4000, 400, plans, haste=1)),
        (train, "MASKED", Recipe(True, 1500, 300, plans[:2], haste=4)),
        (landmarks, "UNSEEN_PICTURES", 400),
        (landmarks, "FALSE_ALARMS_PER_PICTURE", 0.05),
        (covering, "STEPS", 5),
        (network, "BATCH", 32),
        (matcher, "SYNTHETIC_LOOKS", 1),
        (calibration, "CAMERAS", {name: calibration.CAMERAS[name] for name in ("plain", "dim")}),
    ):
        monkeypatch.setattr(module, name, value)


def test_a_small_run_makes_models_that_name_a_visitor(kioskd, shared, tmp_path, short_schedules):
    data, models = tmp_path / "data", tmp_path / "models"
    small_data(shared / "data/train", data)
    stand_in_identities(data, data / "identities")
    kioskd("train", data, "--out", models, "--steps", 40)

    shipped = {path.name for path in SHIPPED_MODELS.glob("*.npz")} - {"generated-faces.npz"}
    assert {path.name for path in models.glob("*.npz")} == shipped
    finder, eigenfaces = FaceFinder(models=models), Eigenfaces(models)
    gallery, later = Gallery(eigenfaces), {}
    for person in range(6):
        vectors = [
            eigenfaces.embed(each, finder.find(each)[0]) for each in visits.photos(person, 4)
        ]
        gallery.update({str(person): np.array(vectors[:-1])})
        later[str(person)] = vectors[-1]
    assert [gallery.identify(vector).nearest for vector in later.values()] == list(later)
