"""Each cue alone, so that one cannot cover for another's failure."""

import cv2
import numpy as np
import pytest

from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby
from kioskd.liveness.cue import Evidence, Sighting
from kioskd.liveness.depth import depth_evidence
from kioskd.liveness.patch import cut_patch
from kioskd.liveness.registration import register
from kioskd.liveness.signs_of_life import MEMORY_S, SignsOfLife
from tests.support.watching import STEP_S, Watching, elsewhere, finder, look

ROWS, COLUMNS = np.indices(lobby().shape[:2], np.float32)


def signs_in(*frames):
    signs = SignsOfLife()
    for index, frame in enumerate(frames):
        signs.observe(Sighting(frame, finder().find(frame)[0], index * STEP_S))
    return signs


def is_held(doorway, *frames, face=None):
    """By the framing cue. With no doorway, the scene was never seen."""
    liveness = Watching(doorway).liveness
    for index, frame in enumerate(frames):
        seen, at_s = face or finder().find(frame)[0], 10 + index * STEP_S
        liveness.see(frame, [seen], at_s)
        evidence = liveness.framing.observe(liveness.sighting(frame, seen, at_s))
    return evidence is Evidence.AGAINST


def shifted(frame, right_px):
    columns = (COLUMNS - right_px).astype(np.float32)
    return cv2.remap(frame, columns, ROWS, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("pose", "sign"),
    [
        ({"yaw_deg": 8}, "depth"),
        ({"pitch_deg": -18}, "depth"),
        ({"eyes_shut": 1}, "blink"),
        ({"mouth_open": 0.6}, "speech"),
    ],
)
def test_each_act_gives_its_own_sign(pose, sign):
    assert signs_in(look(), look(**pose)).seen == {sign}


@pytest.mark.parametrize("power", [1, 2], ids=["creased", "rolled"])
def test_paper_bent_along_the_nose_is_not_a_head(power):
    bend = (abs(COLUMNS - 320) / 64).clip(0, 2) ** power
    assert not signs_in(*(shifted(look(), px * bend) for px in (-5, 0, 5))).seen


@pytest.mark.parametrize("height_px", [200, 272], ids=["eyes", "mouth"])
@pytest.mark.parametrize("width_px", [6, 20], ids=["pen", "finger"])
def test_something_passed_over_a_photo_is_no_blink_and_no_speech(height_px, width_px):
    covered = cv2.line(look(), (0, height_px), (365, height_px), (120, 135, 175), width_px)
    assert not signs_in(look(), covered, look()).seen


@pytest.mark.parametrize("opening_px", [4, 8])
def test_a_print_folded_across_the_mouth_does_not_speak(opening_px):
    rows = ROWS - opening_px * ((ROWS - 262) / 16).clip(0, 1)
    unfolded = cv2.remap(look(), COLUMNS, rows, cv2.INTER_LINEAR)
    assert not signs_in(look(), unfolded, look()).seen


def test_changes_of_focus_and_exposure_are_no_sign():
    frames = look(), cv2.blur(look(), (1, 7)), cv2.convertScaleAbs(look(), alpha=1.4), look() // 2
    assert not signs_in(*frames).seen


def test_rolled_paper_outweighs_a_wrinkle_that_looks_like_a_nose():
    rolled = shifted(look(), 9 * (abs(COLUMNS - 320) / 64).clip(0, 2) ** 2)
    before, after = (cut_patch(frame, finder().find(frame)[0]) for frame in (look(), rolled))
    assert depth_evidence(register(before, after)) < 0


def test_a_print_on_rippling_cloth_is_rarely_a_head_even_for_a_moment():
    still, rng, signs = look(), np.random.default_rng(0), 0
    face = finder().find(still)[0]
    for _ in range(200):
        swell = cv2.resize(rng.normal(0, 2, (9, 11, 2)), (640, 480), interpolation=cv2.INTER_CUBIC)
        across, down = cv2.split(swell.astype(np.float32))
        rippled = cv2.remap(still, COLUMNS + across, ROWS + down, cv2.INTER_LINEAR)
        signs += depth_evidence(register(cut_patch(still, face), cut_patch(rippled, face))) > 0
    assert signs <= 6


def test_a_proof_of_life_expires():
    signs = signs_in(look(), look(eyes_shut=1), look())
    assert signs.suffice
    signs.observe(Sighting(look(), finder().find(look())[0], 1 + MEMORY_S))
    assert not signs.suffice


def test_a_borderless_screen_that_hides_the_known_scene_is_held():
    assert is_held(lobby(), look(elsewhere()))


def test_a_borderless_screen_that_shakes_by_a_pixel_or_two_is_held():
    frames = look(elsewhere()), shifted(look(elsewhere()), 1.5)
    for frame in frames:
        frame[:, :40], frame[:, -40:] = frames[0][:, :40], frames[0][:, -40:]
    assert is_held(None, *frames)


@pytest.mark.parametrize("wall", [np.full_like(lobby(), 180), lobby() // 30], ids=["bare", "dark"])
def test_a_screen_that_fills_the_frame_is_held_though_it_hides_no_texture(wall):
    frames = look(elsewhere()), shifted(look(elsewhere()), 1.5)
    assert is_held(wall, *frames)


def test_a_phone_whose_sides_are_under_fingers_is_held():
    frame = draw_person(lobby(), invent_person(1), Pose(), Stance(320 + 60j, 70))
    frame[90:370, 215:425] = look(elsewhere())[90:370, 215:425]
    for x in (205, 435):
        cv2.ellipse(frame, ((x, 290), (50, 130), 0), (110, 130, 180), cv2.FILLED)
    assert is_held(lobby(), frame, face=finder().find(look())[0])


@pytest.mark.parametrize("known", [True, False], ids=["scene known", "scene never seen"])
def test_a_camera_that_shakes_or_was_nudged_does_not_refuse_a_visitor(known):
    doorway = elsewhere() if known else None
    assert not is_held(doorway, *(shifted(look(elsewhere()), px) for px in (3, 6, 1)))


def test_a_shaking_camera_does_not_make_a_screen_of_the_door_behind_a_visitor():
    door = cv2.rectangle(elsewhere() // 3, (150, -9), (490, 490), (225, 230, 230), cv2.FILLED)
    assert not is_held(None, *(shifted(look(door), px) for px in (0, 3, 6)))


def test_big_hair_that_sways_before_a_bare_wall_is_no_screen():
    wall = np.full_like(lobby(), 180)
    hair = np.hypot((COLUMNS - 320) / 140, (ROWS - 220) / 190) < 1
    frame = look(np.where(hair[..., None], elsewhere() // 2, wall))
    assert not is_held(None, *(shifted(frame, px) for px in (0, 3, 6)))


def test_a_screen_left_on_a_stand_until_it_is_the_scene_is_held():
    def on_screen(picture):
        frame = elsewhere()
        frame[30:420, 110:530], frame[42:408, 122:518] = 20, picture[42:408, 122:518]
        return frame

    wall = np.full_like(lobby(), 180)
    assert is_held(on_screen(wall), on_screen(look(wall)))


def test_a_door_frame_and_a_striped_shirt_are_no_screen():
    frame = look()
    for y in range(400, 480, 20):
        frame[y : y + 10, 150:490] = 30
    assert not is_held(lobby(), frame, frame)


@pytest.mark.parametrize("gain", [0.05, 0.5, 1.3])
def test_a_scene_learnt_in_other_light_does_not_refuse_a_visitor(gain):
    doorway = cv2.convertScaleAbs(lobby(), alpha=gain)
    assert not is_held(doorway, look(), look(yaw_deg=10))


def test_a_queue_behind_the_visitor_does_not_refuse_them():
    queue = lobby()
    for x in (190, 450):
        queue = draw_person(queue, invent_person(1), Pose(), Stance(x + 170j, 45))
    assert not is_held(lobby(), look(queue), look(queue))


def test_a_camera_that_changes_size_starts_afresh():
    assert not is_held(lobby(), look(), look()[:400], look())


def test_liveness_can_be_switched_off():
    assert Watching(mode="off").see(look()).live
