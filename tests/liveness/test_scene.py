"""The doorway must show around a visitor, and only the doorway is ever learnt as such."""

from itertools import product

import cv2
import numpy as np
import pytest

from kioskd.lab.simulation.optics import exposed
from kioskd.lab.simulation.scene import Stance, lobby, with_noise
from kioskd.liveness.check import Terms
from kioskd.liveness.cue import Evidence
from kioskd.liveness.scene import CONFIRMATIONS, FAULT_AFTER_S, PATIENCE_S
from kioskd.liveness.verdict import Findings, weigh
from tests.support.watching import Watching, elsewhere, finder, lively, look, wall

DOORWAYS = pytest.mark.parametrize("doorway", [lobby(), wall()], ids=["lobby", "bare wall"])


def shaded(frame, strength):
    """Darker towards the left, as under another lamp."""
    return (frame * np.linspace(1 - strength, 1, 640)[:, None]).astype(np.uint8)


def test_no_cue_loosens_what_another_calls_fake_and_none_stands_in_for_life():
    for evidence in product(Evidence, repeat=6):
        found = Findings(*evidence)
        if weigh(found, vouched_for=True, must_turn=False).live:
            assert Evidence.AGAINST not in evidence and found.signs is Evidence.FOR


@DOORWAYS
@pytest.mark.parametrize("stops", [-2, 0, 0.7])
def test_a_visitor_is_live_through_the_exposure_and_balance_that_they_cause(doorway, stops):
    rng = np.random.default_rng(0)
    frames = [with_noise(exposed(each, stops, (0.9, 1, 1.1)), rng, 6) for each in lively(doorway)]
    assert Watching(with_noise(doorway, rng, 6)).verdict_on(frames).live


@pytest.mark.parametrize(("driven_stops", "live"), [(0, False), (-4, True)])
def test_a_greater_change_is_allowed_only_when_the_door_asked_for_it(driven_stops, live):
    door = Watching(lobby())
    door.liveness.driven_stops = driven_stops
    assert door.verdict_on(exposed(frame, -3.5) for frame in lively()).live == live


@pytest.mark.parametrize(
    ("doorway", "recapture"),
    [
        (wall(), lambda frame: shaded(frame, 0.5)),
        (wall(), lambda frame: exposed(frame, 0, (0.5, 1, 1.2))),
        (lobby(), lambda frame: ((frame / 255) ** 1.8 * 255).astype(np.uint8)),
        (elsewhere(), lambda frame: cv2.GaussianBlur(frame, (0, 0), 5)),
        (lobby(), lambda frame: cv2.resize(frame[15:-15, 20:-20], (640, 480))),
    ],
    ids=["shading", "colour", "tone", "sharpness", "geometry"],
)
def test_a_video_of_this_very_doorway_is_not_live_if_it_differs_in(doorway, recapture):
    door, face = Watching(doorway), finder().find(look())[0]
    frames = [recapture(frame) for frame in lively(doorway)]
    for frame in frames:
        door.see(frame, face)
    assert door.check._found.backdrop is not Evidence.FOR


@DOORWAYS
def test_a_view_that_an_edge_swept_over_is_not_the_doorway_until_it_shows_empty(doorway):
    door = Watching(doorway)
    for x in (100, 300, 500):
        door.empty(cv2.rectangle(doorway.copy(), (x, 0), (x + 30, 480), (15, 15, 15), cv2.FILLED))
    assert door.verdict_on(lively(doorway)).doubt == "liveness_unsure"
    assert door.empty(doorway, 3).verdict_on(lively(doorway)).live


def test_someone_who_passes_close_holds_up_nobody():
    coat = cv2.ellipse(lobby().copy(), ((320, 300), (900, 900), 0), (40, 30, 90), cv2.FILLED)
    assert Watching(lobby()).empty(coat).verdict_on(lively()).live


@DOORWAYS
def test_a_screen_held_still_for_an_hour_is_a_fault_and_never_the_scene(doorway):
    door = Watching(doorway).empty(elsewhere(), 30)
    door.now_s += 3600
    assert "not the doorway" in door.empty(elsewhere(), 4).fault
    assert door.verdict_on(lively(elsewhere())).doubt == "liveness_unsure"
    assert door.empty(doorway, 3).fault is None
    assert door.verdict_on(lively(doorway)).live


def test_a_bare_picture_held_still_does_not_replace_a_bare_wall():
    picture = shaded(wall(), 0.5)
    assert not Watching(wall()).empty(picture, 30).verdict_on(lively(picture)).live


def test_a_tablet_left_on_a_stand_does_not_become_part_of_the_scene():
    def on_stand(picture):
        frame = lobby().copy()
        frame[60:, 190:450], frame[72:, 202:438] = 20, picture[72:, 202:438]
        return frame

    door = Watching(lobby()).empty(on_stand(wall()), 2 * PATIENCE_S)
    assert not door.verdict_on(map(on_stand, lively(wall()))).live


@DOORWAYS
def test_a_screen_edged_slowly_into_place_does_not_become_the_scene(doorway):
    door, frame = Watching(doorway), doorway.copy()
    for x in range(40, 641, 40):
        frame[:, :x] = wall((120, 170, 200))[:, -x:]
        door.empty(frame, 4)
    assert not door.empty(frame, 2 * PATIENCE_S).verdict_on(lively(frame)).live


def test_a_camera_turned_to_face_elsewhere_is_learnt_from_visitors_who_prove_themselves():
    door = Watching(lobby())
    door.terms = Terms(second_factor=True)
    for _ in range(CONFIRMATIONS):
        assert door.empty(elsewhere(), 12).verdict_on(lively(elsewhere())).live
        door.check.confirm()
    door.terms = Terms()
    assert door.empty(elsewhere(), 3).verdict_on(lively(elsewhere())).live


@DOORWAYS
def test_sunrise_locks_nobody_out(doorway):
    door = Watching(exposed(doorway, -4))
    for day in np.linspace(0, 1, 25):
        lit = shaded(exposed(doorway, 4 * day - 4, (1 - day / 3, 1, 1)), 0.5 * day)
        door.empty(lit, 4)
    assert door.verdict_on(lively(lit)).live


def test_a_lamp_switched_on_is_learnt_in_seconds_and_the_earlier_light_is_kept():
    lamplit = shaded(exposed(lobby(), 0, (0.5, 1, 1.2)), 0.5)
    door = Watching(lobby()).empty(lamplit, 3)
    assert door.verdict_on(lively(lamplit)).live
    assert door.empty(lobby() // 30, 30).verdict_on(lively()).live


def test_a_moved_chair_or_a_nudged_camera_locks_nobody_out():
    chair = cv2.ellipse(lobby().copy(), ((120, 330), (200, 300), 0), (30, 40, 140), cv2.FILLED)
    assert Watching(lobby()).verdict_on(lively(chair)).live
    nudged = np.roll(lobby(), 24, axis=1)
    assert Watching(lobby()).empty(nudged, 3).verdict_on(lively(nudged)).live


def test_a_cameras_first_frame_is_replaced_by_the_first_that_lasts():
    assert Watching().empty(elsewhere()).empty(lobby(), 3).verdict_on(lively()).live


def test_a_face_so_near_that_it_hides_the_doorway_is_unsure_and_not_fake():
    frames = [look(stance=Stance(320 + 170j, 185), eyes_shut=n % 2) for n in range(4)]
    assert Watching(lobby()).verdict_on(frames).status == "unsure"


def test_a_frame_in_which_the_detector_misses_a_face_is_not_the_empty_doorway():
    door = Watching()
    door.see(look())
    door.empty(look(yaw_deg=30, stance=Stance(200 + 200j)))
    assert door.verdict_on(lively()).doubt == "liveness_unsure"


def test_a_door_that_has_seen_only_darkness_reports_it_and_is_unsure():
    door = Watching().empty(lobby() // 30, FAULT_AFTER_S + 1)
    assert "not been seen empty" in door.fault
    assert door.verdict_on(lively()).doubt == "liveness_unsure"
    assert door.empty(lobby(), 3).fault is None


@pytest.mark.parametrize(
    ("equipment", "prompt"),
    [({"screen": True}, "watch_light"), ({"card_reader": True}, "confirm_by_card"), ({}, None)],
)
def test_an_unsure_door_asks_for_what_it_can(equipment, prompt):
    verdict = Watching(**equipment).verdict_on(lively(count=7))
    assert (verdict.status, verdict.prompt) == ("unsure", prompt)


def test_a_card_settles_a_doubt_but_not_a_fake_or_a_lack_of_life():
    for doorway, frames, doubt in [
        (None, lively(), None),
        (lobby(), lively(elsewhere()), "held_picture"),
        (lobby(), [look()] * 4, "no_sign_of_life"),
    ]:
        door = Watching(doorway)
        door.terms = Terms(second_factor=True)
        assert door.verdict_on(frames).doubt == doubt


def test_a_wary_door_wants_more_signs_of_life():
    door = Watching(lobby())
    door.terms = Terms(wary=True)
    assert not door.verdict_on([look(), look(), look(eyes_shut=1)]).live
    assert door.verdict_on(lively()).live
