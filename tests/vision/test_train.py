"""The parts of `kioskd train`. See test_whole_training.py for the command from end to end."""

from types import SimpleNamespace

import numpy as np
import pytest

from kioskd.errors import KioskdError
from kioskd.lab.training.calibration import Light, fit_calibration
from kioskd.lab.training.identities import CANVAS_PX, Identities
from kioskd.lab.training.portraits import portrait_of
from kioskd.match.eigenspace import unit
from kioskd.match.gallery import Gallery


def test_a_folder_that_is_not_training_data_is_named_and_makes_no_model(kioskd, tmp_path):
    with pytest.raises(KioskdError, match="has no folder named"):
        kioskd("train", tmp_path, "--out", "models")
    assert not list(tmp_path.rglob("*.npz"))


def light(rng, people, alike=0.0):
    """The darkest third of its people share something, as a group does."""
    faces = unit(rng.standard_normal((people, 64)))
    faces[: people // 3, 0] += alike
    looks = unit(faces.repeat(5, axis=0) + 0.05 * rng.standard_normal((5 * people, 64)))
    numbers = np.arange(people).repeat(5)
    return Light(numbers.astype(str), looks.astype(np.float32), numbers)


def test_calibration_holds_the_risk_for_new_strangers_of_the_most_alike_group():
    rng = np.random.default_rng(0)
    matcher = SimpleNamespace(
        likeness_signs=np.ones(1, "f4"), crowding=lambda rows: np.zeros(len(rows))
    )
    mixed, plain = ([light(rng, 150, alike) for _ in range(15)] for alike in (0.6, 0))
    matcher.calibration = fit_calibration(matcher, [mixed], [], plain)
    assert matcher.calibration.floor > fit_calibration(matcher, [plain], [], plain).floor + 0.05
    accepted = []
    for _ in range(20):
        group, gallery = light(rng, 150, 0.6).complexion(0), Gallery(matcher)
        gallery.update({str(n): group.vectors[5 * n : 5 * n + 5] for n in range(8)})
        accepted += [bool(gallery.identify(look).person) for look in group.vectors[40:]]
        assert gallery.identify(group.vectors[0]).person == "0"
    assert np.mean(accepted) <= 0.001


def test_the_network_learns_who_is_who_and_carries_on_from_its_checkpoint(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from kioskd.lab.training import network
    from kioskd.lab.training.layers import as_batch

    for name, value in {"BATCH": 16, "SAVE_EVERY": 20, "STAGES": ((8, 1), (8, 0), (8, 0))}.items():
        monkeypatch.setattr(network, name, value)
    rng, people = np.random.default_rng(0), np.arange(8).repeat(4)
    faces = rng.uniform(50, 200, (8, CANVAS_PX, CANVAS_PX))
    canvases = (faces[people] + rng.normal(0, 40, (32, CANVAS_PX, CANVAS_PX))).clip(0, 255)
    identities = Identities(canvases, np.array([f"{'ab'[n % 2]}/{n}" for n in people]))
    groups = Identities(canvases, np.resize(["asian", "black", "white"], 32))
    first, resumed = (network.Trainer(identities, groups, seed) for seed in (1, 2))
    for trainer in first, resumed:
        plain = SimpleNamespace(varied=portrait_of)
        trainer.run(plain, network.Schedule(60), tmp_path / "checkpoint.pt", rng)
    batch = as_batch([portrait_of(canvas) for canvas in canvases])
    vectors = unit(first.average(batch).detach().numpy())
    assert (resumed.average(batch) == first.average(batch)).all()
    assert (people[(vectors @ vectors.T - np.eye(32)).argmax(axis=1)] == people).all()
