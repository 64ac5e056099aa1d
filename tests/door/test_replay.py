import json
from itertools import chain

import cv2
import pytest
from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.errors import KioskdError
from kioskd.lab.simulation import visits
from kioskd.lab.simulation.scene import Stance
from tests.support.door import ADA, STRANGER, frames_of


@pytest.fixture(autouse=True)
def hurried():
    """A replay runs in the recording's time, so it keeps the door's real waits."""


@pytest.fixture
def replay(state, tmp_path):
    def replay(frames, *options):
        visits.save_frames(frames, tmp_path / "frames")
        options = "--state", state, "--fps", 15, "--json", *options
        arguments = ["replay", tmp_path / "frames", *options]
        printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
        return [
            (e["decision"], e["reason"], e["person"]) for e in map(json.loads, printed.splitlines())
        ]

    return replay


@pytest.fixture
def liveness_off(tmp_path):
    (tmp_path / "door.toml").write_text("recognition.liveness = 'off'\npins.relay = 17")
    return "--config", tmp_path / "door.toml"


def test_at_the_defaults_a_visitor_is_granted_a_stranger_denied_and_nothing_written(replay, state):
    before = {path: path.read_bytes() for path in state.iterdir()}
    frames = chain(frames_of(ADA, 3), visits.empty_doorway(0.2), frames_of(STRANGER))
    assert replay(frames) == [("grant", "match", "ada"), ("deny", "unknown_face", None)]
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_a_recording_that_ends_on_a_still_picture_denies_it_unless_liveness_is_off(
    replay, liveness_off
):
    still = frames_of(ADA)[:1] * 10
    assert replay(still) == [("deny", "no_sign_of_life", "ada")]
    assert replay(still, *liveness_off) == [("grant", "match", "ada")]


def test_a_live_stranger_cannot_lend_life_to_a_picture_shown_before_and_after(replay):
    still = frames_of(ADA)[:1] * 10
    decisions = replay(chain(still, frames_of(STRANGER, 2), still, frames_of(STRANGER)[:2], still))
    assert {decision for decision, _, _ in decisions} == {"deny"}


def test_someone_in_the_distance_makes_no_attempt(replay, liveness_off):
    far = visits.visit(ADA, 0.6, stance=Stance(eye_distance_px=26))
    assert replay(far, *liveness_off) == []


def test_draw_saves_each_frame_marked(replay, tmp_path):
    replay(frames_of(ADA)[:2], "--draw", tmp_path / "drawn", "--stages")
    first, sheet, _, _ = sorted((tmp_path / "drawn").iterdir())
    assert sheet.name == "frame-000000.stages.jpg"
    assert (cv2.absdiff(cv2.imread(str(first)), frames_of(ADA)[0]) > 80).sum() > 500
    with pytest.raises(KioskdError, match="own folder"):
        replay([], "--draw", tmp_path / "frames")


@pytest.mark.parametrize("empty_s", [0, 0.4])
def test_a_recording_without_the_empty_doorway_says_so(state, tmp_path, empty_s):
    visits.save_frames(chain(visits.empty_doorway(empty_s), frames_of(ADA)), tmp_path / "frames")
    arguments = ["replay", str(tmp_path / "frames"), "--state", str(state), "--fps", "15"]
    assert ("other cues" in CliRunner().invoke(app, arguments).stderr) == (empty_s == 0)
