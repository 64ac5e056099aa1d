"""Visitors and spoofs, through the door's whole decision."""

from dataclasses import replace
from functools import cache
from itertools import chain

import cv2
import pytest

from bench import liveness as bench
from bench import screens
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person
from kioskd.lab.simulation.spoofs import STEADY, WAVED, held_print, held_screen
from kioskd.lab.simulation.visits import empty_doorway, photos, visit
from tests.support.replays import replay_frames

FPS = 10
OWNER, INTRUDER = 7, 5
TABLET = replace(STEADY, fps=FPS)


@cache
def portrait():
    return photos(OWNER, 1)[0]


def decide(*scenes):
    return replay_frames(chain(*scenes), FPS, [portrait()])


def frame_filling_print(seconds, **handling):
    sheet = cv2.copyMakeBorder(portrait(), 300, 300, 400, 400, cv2.BORDER_REPLICATE)
    return held_print(sheet, seconds, replace(WAVED, zoom=1, fps=FPS, **handling))


@pytest.mark.parametrize("act", ["blink", "speak", "turn"])
def test_any_one_act_lets_a_visitor_in_with_the_doorway_never_seen_empty(act):
    assert decide(visit(OWNER, 1.5, FPS, acts=[act])).granted


def test_a_still_image_is_denied():
    assert decide([portrait()] * 12).reason == "no_sign_of_life"


def test_a_print_with_its_border_in_view_is_denied():
    assert decide(held_print(portrait(), 1.2, replace(WAVED, fps=FPS))).reason == "held_picture"


@pytest.mark.parametrize("handling", [{"bend": 0.8}, {"tilt_deg": 30}, {"noise_levels": 10}])
def test_a_print_that_fills_the_frame_is_denied(handling):
    outcome = decide(frame_filling_print(1.5, **handling))
    assert outcome.reason in ("no_sign_of_life", "held_picture")


@pytest.mark.parametrize("empty_s", [0, 0.3])
def test_a_selfie_video_on_a_phone_does_not_unlock(empty_s):
    screen = held_screen(visit(OWNER, 1.5, FPS), TABLET)
    assert decide(empty_doorway(empty_s, FPS), screen).reason == "held_picture"


def test_a_screen_on_a_stand_is_denied():
    screen = held_screen(visit(OWNER, 1.5, FPS), replace(TABLET, shake_px=0, tilt_deg=0))
    assert decide(screen).reason == "held_picture"


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 0)])
def test_a_photo_swapped_with_a_living_head_gets_no_grant(order):
    takes = [[next(visit(OWNER))] * 10, list(visit(INTRUDER, 1, FPS))]
    assert not decide(*(takes[index] for index in order)).granted


def test_a_photo_beside_a_living_head_gets_no_grant():
    beside = visit(INTRUDER, 1.5, FPS, stance=Stance(150 + 200j, 56))
    cut_out = invent_person(OWNER), Pose(), Stance(450 + 200j)
    assert not decide(draw_person(frame, *cut_out) for frame in beside).granted


def test_a_real_tablet_video_is_refused_where_its_sitter_is_let_in(shared):
    person = shared / "data/train/replay/004"
    clips = [*person.glob("live-*-2.mp4"), *person.glob("tablet-video-fixed-*.mp4")]
    assert [live for _, _, live in screens.try_person(person, clips)] == [True, True, False, False]


def test_real_prints_are_denied(shared):
    outcomes = list(bench.real_prints(shared / "data/test", every=3))
    assert outcomes and not any(outcome.granted for outcome in outcomes)


def test_simulated_prints_of_real_people_are_denied(shared):
    assert not any(each.granted for each in bench.simulated_prints(shared / "data/test", count=4))


def test_real_clips_are_granted_but_not_on_a_screen(shared):
    test = shared / "data/test"
    assert {each.reason for each in bench.live_clips(test, every=6)} == {"match"}
    assert {each.reason for each in bench.simulated_screens(test, 1, every=6)} == {"held_picture"}


def test_real_heads_are_judged_three_dimensional(shared):
    judged = [*map(bench.is_three_dimensional, bench.muct_views(shared / "data/test", every=5))]
    assert sum(judged) >= 0.85 * len(judged) > 0
