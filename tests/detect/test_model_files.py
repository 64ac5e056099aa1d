import shutil
from contextlib import suppress

import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.detect.stages import load_landmarks
from kioskd.errors import KioskdError
from kioskd.lab.simulation.visits import photos
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.network import Network
from kioskd.tables import SHIPPED_MODELS, Tables

MODELS = ["snow.npz", "landmarks.npz", "eigenfaces.npz", "skin.npz"]
MODELS += ["masked-snow.npz", "masked-landmarks.npz", "covering.npz"]
SPOILERS = [
    lambda array: array[..., :-1] if array.ndim else array[None],
    lambda array: array[:0] if array.ndim else -array,
    lambda array: array.astype(np.float16) if array.dtype.kind != "c" else array.real,
    lambda array: np.full_like(array, np.nan if array.dtype.kind in "fc" else 127),
    np.zeros_like,
]


@pytest.fixture
def models(tmp_path):
    yield shutil.copytree(SHIPPED_MODELS, tmp_path / "models")
    load_landmarks.cache_clear()


def use(models):
    load_landmarks.cache_clear()
    finder, matcher = FaceFinder(skin_gate=True, models=models), Eigenfaces(models)
    (photo,) = photos(1, 1)
    finder.warm_up()
    Network.load(Tables(models / "covering.npz"), 2)(np.ones((56, 48, 2), np.float32))
    return [matcher.embed(photo, face) for face in finder.find(photo)]


def test_the_models_fit_in_15_mb():
    assert sum(path.stat().st_size for path in SHIPPED_MODELS.iterdir()) < 15e6


@pytest.mark.parametrize("name", MODELS)
def test_a_damaged_file_is_refused_by_name(models, name):
    whole, rng = (models / name).read_bytes(), np.random.default_rng(0)
    place = len(whole) // 2 if len(whole) > 5000 else 100
    for damaged in b"", whole[:place], whole[:place] + rng.bytes(8) + whole[place + 8 :]:
        (models / name).write_bytes(damaged)
        with pytest.raises(KioskdError, match=name) as refusal:
            use(models)
        assert refusal.value.code == "bad_model"


@pytest.mark.parametrize("change", [{"format_version": 2}, {"weights": np.array([print])}])
def test_another_version_or_a_pickle_is_refused(models, change):
    np.savez(models / "snow.npz", **{**np.load(models / "snow.npz"), **change})
    with pytest.raises(KioskdError, match="unusable"):
        use(models)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_well_formed_file_of_nonsense_is_refused_or_harmless(models, name):
    """Kernels check no bounds, so a wrong shape that got through would crash the process."""
    arrays, rng, usable = dict(np.load(models / name)), np.random.default_rng(0), 0
    for _ in range(15):
        key = rng.choice(list(arrays))
        np.savez(models / name, **arrays | {key: rng.choice(SPOILERS)(arrays[key])})
        with suppress(KioskdError):
            assert all(vector is None or np.isfinite(vector).all() for vector in use(models))
            usable += 1
    assert usable < 8
