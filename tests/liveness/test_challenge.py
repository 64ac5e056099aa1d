from functools import cache
from math import sin
from random import Random

import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby
from kioskd.liveness.challenge import Challenge
from kioskd.liveness.check import Liveness

FPS = 5
TOWARDS = {"turn_left": 1, "turn_right": -1}


@cache
def look(way):
    frame = draw_person(lobby(), invent_person(7), Pose(yaw_deg=22 * way), Stance())
    return frame, FaceFinder().find(frame)[0]


def verdict_on(answer):
    check, prompt = Liveness("challenge", Random(0)).begin(0), None
    for index in range(10 * FPS):
        verdict = check.observe(*look(answer(prompt)), index / FPS)
        if not (prompt := verdict.prompt):
            break
    return verdict


def test_a_visitor_who_follows_the_prompts_is_live():
    assert verdict_on(lambda prompt: TOWARDS.get(prompt, 0)).live


@pytest.mark.parametrize("way", [-1, 0], ids=["the wrong way", "not at all"])
def test_a_visitor_who_does_not_fails(way):
    assert verdict_on(lambda prompt: way * TOWARDS.get(prompt, 0)).reason == "challenge_failed"


@pytest.mark.parametrize("rate", [1, 1.5, 2, 3, 5])
def test_a_recording_that_turns_each_way_rarely_passes(rate):
    passed = 0
    for seed in range(200):
        challenge = Challenge(Random(seed))
        for index in range(12 * 15):
            challenge.observe(0.25 * sin(rate * index / 15) ** 3, index / 15)
        passed += challenge.passed
    assert passed <= 0.2 * 200
