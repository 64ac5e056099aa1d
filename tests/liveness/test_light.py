"""The light challenge, on a simulation with delay, noise, sway and a camera's own corrections."""

from collections import deque
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from kioskd.lab.simulation.optics import exposed, lit_by_screen, screen_glow
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, with_noise
from kioskd.liveness.cue import Evidence, Sighting
from kioskd.liveness.light import COLOURS, STEP_S, LightChallenge
from tests.support.watching import VISITOR, Watching, finder, look

FPS = 10


@cache
def lit(colour, surface, strength, eyes_shut=0):
    view = exposed(look(eyes_shut=eyes_shut), -0.5)
    glow = screen_glow(view, invent_person(VISITOR), Stance(), surface, strength)
    return lit_by_screen(view, glow, colour, surface)


def challenged(surface, strength, late_frames=2, shown_by=None):
    challenge, rng = LightChallenge(Random(0)), np.random.default_rng(0)
    on_the_way, face = deque([None] * late_frames), finder().find(look())[0]
    for index in range(4 * FPS):
        on_the_way.append((shown_by or challenge).colour)
        frame = exposed(lit(on_the_way.popleft(), surface, strength), 0.3 * np.sin(index / 5))
        frame = with_noise(np.roll(frame, index % 2, axis=1), rng, 4)
        evidence = challenge.observe(Sighting(frame, face, index / FPS))
        if shown_by:
            shown_by.observe(Sighting(frame, face, index / FPS))
        if challenge.is_over:
            return evidence
    raise AssertionError("The challenge never ended.")


@pytest.mark.parametrize(
    ("surface", "strength", "evidence"),
    [
        ("skin", 0.3, Evidence.FOR),
        ("skin", 0.08, Evidence.FOR),
        ("skin", 0.01, Evidence.NONE),
        ("paper", 0.3, Evidence.NONE),
        ("display", 0.02, Evidence.NONE),
        ("display", 0.3, Evidence.AGAINST),
    ],
)
def test_only_skin_with_depth_reflects_as_it_must(surface, strength, evidence):
    assert challenged(surface, strength) is evidence


@pytest.mark.parametrize("late_frames", [0, 3])
def test_the_displays_delay_does_not_matter(late_frames):
    assert challenged("skin", 0.3, late_frames) is Evidence.FOR


def test_a_recording_of_another_challenge_does_not_pass():
    assert challenged("skin", 0.3, shown_by=LightChallenge(Random(1))) is Evidence.NONE


def test_it_flashes_under_three_times_a_second_and_never_in_saturated_red():
    assert 1 / STEP_S < 3
    assert all(red / (red + green + blue) < 0.8 for red, green, blue in COLOURS)


@pytest.mark.parametrize(("strength", "asked"), [(0.3, set()), (0, {"look_at_camera"})])
def test_an_unsure_door_is_settled_by_light_or_in_daylight_turns_to_head_turns(strength, asked):
    door, verdicts, colour = Watching(screen=True), [], None
    for index in range(22):
        verdicts.append(door.see(lit(colour, "skin", strength, eyes_shut=index % 4 == 1)))
        colour = verdicts[-1].colour
    assert {each.prompt for each in verdicts} == {None, "watch_light", *asked}
    assert verdicts[-1].live == (not asked)
    assert sum(a.colour != b.colour for a, b in pairwise(verdicts)) == 7
