"""Refusals explained, and arrivals counted, from a made-up log."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from kioskd.access.events import Reason
from kioskd.fleet.directory import Directory
from kioskd.fleet.recognition_health import RecognitionHealth
from kioskd.fleet.refusals import CAUSES, NOT_THEIR_DOOR, attempts_near
from kioskd.fleet.roster import Roster
from kioskd.store.clock import iso_time
from tests.console.conftest import furnished, hire

BEGAN_S = time.time() - 3600
NEAR_ADA = {"nearest": "ada", "margin": 0.5}


@pytest.fixture
def roster(tmp_path):
    with Roster(furnished(tmp_path)[0].fleet) as roster:
        hire(roster, "ada", "door:lobby")
        yield roster


def happen(roster, door, after_s, reason, **more):
    position = roster.log.position(door)
    event = {"trail": "0" * 16, "seq": position.seq + 1, "time": iso_time(BEGAN_S + after_s)}
    decision = "grant" if reason == "match" else "deny"
    access = {"kind": "access", "decision": decision, "reason": reason, "method": "face"}
    roster.log.add(door, position, [event | access | {"person": None} | more])


def test_every_refusal_has_a_cause():
    assert set(CAUSES) == set(Reason) - {Reason.MATCH}


def test_an_unknown_face_is_explained_by_the_door_or_the_picture(roster):
    happen(roster, "vault", 0, "unknown_face")
    happen(roster, "lobby", 10, "unknown_face", **NEAR_ADA, quality={"brightness": 20})
    happen(roster, "lobby", 20, "unknown_face", nearest="bo", margin=0.5)
    happen(roster, "lobby", 30, "suspended", person="bo")
    happen(roster, "lobby", 2000, "suspended", person="ada")
    dark, elsewhere = attempts_near(roster, "ada", BEGAN_S, 900, roster.doors())
    assert (dark.whose, dark.cause.what) == ("probably", "The face was too dark to recognise")
    assert (elsewhere.whose, elsewhere.cause) == ("perhaps", NOT_THEIR_DOOR)
    assert attempts_near(roster, "ada", BEGAN_S, 900, ["lobby"]) == [dark]


def test_only_a_face_refused_just_before_at_that_door_is_a_retry(roster):
    for start_s, door, wait_s, reason in [
        (0, "lobby", 5, "unknown_face"),
        (200, "lobby", 90, "unknown_face"),
        (400, "vault", 5, "unknown_face"),
        (600, "lobby", 5, "lockdown"),
    ]:
        happen(roster, door, start_s, reason, **NEAR_ADA)
        happen(roster, "lobby", start_s + wait_s, "match", person="ada")
    health = RecognitionHealth(SimpleNamespace(roster=roster), Directory(roster))
    for _ in range(2):  # Nothing is counted twice.
        asyncio.run(health.count_events())
    assert health.by_door() == [("lobby", 4, 1)]
    assert health.strugglers(5) == [("ada", 3, 4)]
