from functools import cache
from math import sin
from random import Random

import pytest

from kioskd.access.backoff import DOOR, Backoff
from kioskd.daemon.pipeline import build_pipeline
from kioskd.daemon.settings import Settings
from kioskd.lab.simulation.scene import lobby
from kioskd.lab.simulation.visits import photos
from kioskd.liveness.turns import TurnChallenge
from kioskd.store.state import Store
from kioskd.store.templates import Templates
from tests.support.replays import enrol_pictures
from tests.support.watching import VISITOR, Watching, finder, look

FPS = 5
TOWARDS = {"turn_left": 1, "turn_right": -1}


@cache
def turned(way):
    frame = look(yaw_deg=22 * way)
    return frame, finder().find(frame)[0]


def verdict_on(answer):
    door, prompt = Watching(mode="challenge"), None
    for _ in range(10 * FPS):
        verdict = door.see(*turned(answer(prompt)))
        if not (prompt := verdict.prompt):
            break
    return verdict


def test_a_visitor_who_follows_the_prompts_is_live():
    assert verdict_on(lambda prompt: TOWARDS.get(prompt, 0)).live


def test_someone_who_misses_a_turn_is_asked_afresh_at_once(tmp_path):
    enrol_pictures(tmp_path, [*photos(VISITOR, 2), look()])
    settings = Settings(recognition={"liveness": "challenge"}, screen={})
    with Store(tmp_path) as store:
        door = build_pipeline(settings, Templates(store.people), {}.get, Backoff({}, 0))
        door.process(lobby(), -2)
        reasons = []
        # The miss is a wrong turn: a picture that never moved would be taken for a poster.
        for index in range(16 * FPS):
            way = TOWARDS.get(door.gatekeeper.guidance.prompt, 0) * (1 if reasons else -1)
            reasons += [each.reason for each in door.process(turned(way)[0], index / FPS)]
            if len(reasons) == 2:
                break
    assert reasons == ["challenge_failed", "match"]
    assert DOOR not in door.gatekeeper.backoff.failures


@pytest.mark.parametrize("way", [-1, 0], ids=["the wrong way", "not at all"])
def test_a_visitor_who_does_not_fails(way):
    assert verdict_on(lambda prompt: way * TOWARDS.get(prompt, 0)).doubt == "challenge_failed"


@pytest.mark.parametrize("rate", [1, 1.5, 2, 3, 5])
def test_a_recording_that_turns_each_way_rarely_passes(rate):
    passed = 0
    for seed in range(200):
        challenge = TurnChallenge(Random(seed))
        for index in range(12 * 15):
            challenge.follow(0.25 * sin(rate * index / 15) ** 3, index / 15)
        passed += challenge.passed
    assert passed <= 0.2 * 200
