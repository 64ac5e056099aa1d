"""A door that is stolen or broken can say anything on its own topics. The others carry on."""

import json
import random

import jwt
import pytest

from kioskd.errors import KioskdError
from kioskd.fleet.search import Search
from tests.support.broker import Listener

EVENT = {"door": "lobby", "trail": "0" * 16, "seq": 1, "time": "=1+1", "kind": "\x1b[2J"}
HELD = [[2**70, True, "x", -1], [-5, True, "", 2**70], [1, False, "", 2**60]]
RESULTS = [
    {},
    {"refused": {"ada": "\x1b[2J"}},
    {"people": [{"id": 7}], "next": "again"},
    {"events": [EVENT | {"by": "=cmd()", "decision": {"a": [None]}, "person": "ada"}]},
    {"events": [EVENT | {"detail": "x" * 1_000_000}]},
    {"differing": [], "held": {}, "unchecked": [*range(256)], "time_s": 0, "needs_check_in": True},
    *(
        {"differing": [-1, *range(999)], "held": dict.fromkeys(("ada", "mole"), held)}
        | {"unchecked": [], "time_s": 1e300, "needs_check_in": False}
        for held in HELD
    ),
]


@pytest.fixture
def liar(building):
    rng, keys = random.Random(1), building.roster.site.trusted.digest
    with Listener(building.site.install("stolen").mqtt, ["kioskd/stolen/command"]) as listener:
        publish = listener.connection.publish_surely

        def answer(_topic, token, _retained):
            command_id = jwt.decode(token, options={"verify_signature": False})["jti"]
            reply = {"id": command_id, "code": "ok", "message": "", "result": rng.choice(RESULTS)}
            for door in ("stolen", "off"):
                publish(f"kioskd/{door}/reply", json.dumps(reply))

        listener.connection.on_message = answer
        for door in ("stolen", "off"):
            publish(f"kioskd/{door}/status", json.dumps({"online": True, "keys": keys}), True)
        assert building.desk.wait_online(["stolen"], 30)
        yield


def test_it_enrols_nobody_confirms_for_nobody_and_stops_nothing(building, liar):
    run, desk = building.site.run, building.desk
    building.site.install("off")
    building.start("lobby")
    building.hire("ada")
    for _ in range(25):
        for proof in (desk.sync(prune=True), desk.collect()):
            assert "lobby" in proof.confirmed and "off" in proof.failed
        with pytest.raises(KioskdError):
            desk.people_at("stolen")
    assert [person.id for person in building.roster.people] == [*building.held("lobby")] == ["ada"]
    events = list(building.roster.log.newest(None, Search(doors=["stolen"])))
    assert {event["kind"] for event in events} == {EVENT["kind"], "oversized", "gap"}
    assert "\x1b" not in "".join(run(command).output for command in ("log", "status", "sync"))
    assert not any(cell[:1] == "=" for cell in run("log", "--csv").stdout.replace(",", " ").split())
    assert desk.revoke("ada") and "lobby" in desk.sync().confirmed
