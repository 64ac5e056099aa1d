from random import Random

from kioskd.daemon.doctor.spoof_test import CLEAR_S, Walk, spoof_test
from kioskd.daemon.settings import Settings
from kioskd.detect.watcher import Watcher
from kioskd.lab.simulation.scene import lobby
from kioskd.liveness.check import Liveness
from tests.support.watching import elsewhere, finder, lively, look

FPS = 5


def walk(*shown):
    clear = [lobby()] * (CLEAR_S * FPS + 3)
    images = [image for frames in shown for image in clear + frames]
    frames = ((image, index / FPS) for index, image in enumerate(images))
    said = []
    findings = Walk(frames, Watcher(finder()), Liveness("passive", Random()), 80).through(
        said.append
    )
    return [(each.part, each.verdict) for each in findings], said


def test_it_walks_the_installer_through_each_trial_and_reports_it():
    findings, said = walk(lively(), [look()] * 27, lively(elsewhere(), 27))
    assert findings == [("own face", "ok"), ("print", "ok"), ("phone", "ok")]
    assert [
        word in line for word, line in zip(("Walk", "print", "phone"), said[1::2], strict=True)
    ] == [True] * 3


def test_a_refused_installer_a_print_that_passes_and_a_trial_not_made_all_fail():
    findings, _ = walk([look()] * 27, lively(), [])
    assert [verdict for _, verdict in findings] == ["FAIL"] * 3


def test_liveness_that_is_off_and_a_missing_camera_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("kioskd.daemon.doctor.spoof_test.OPENS_WITHIN_S", 0)
    settings = Settings(camera={"source": str(tmp_path / "none")}, recognition={"liveness": "off"})
    findings = [(each.part, each.verdict) for each in spoof_test(settings, print)]
    assert findings == [("liveness", "FAIL"), ("camera", "FAIL")]
