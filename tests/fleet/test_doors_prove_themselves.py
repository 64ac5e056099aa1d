"""The broker reads no face, card or PIN, and only a door's own signature confirms."""

import base64
import json

import jwt
import pytest

from kioskd.fleet import sync
from kioskd.mqtt.envelope import is_signed_by
from kioskd.mqtt.keys import from_text
from tests.fleet.conftest import ending
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, BO, FedCamera, RunningDoor, enrol


def readable(body):
    """All that anyone can make of a message with no key."""
    if body.startswith(b"ey"):
        return json.dumps(jwt.decode(body, options={"verify_signature": False})).encode()
    return body


def test_the_broker_sees_no_face_and_no_digest_and_two_doors_share_none(building):
    run, lobby = building.site.run, building.start("lobby")
    building.start("lab")
    enrol(lobby.settings.state_dir, "local", BO, {"pin": "7777"})
    with Listener(building.site.desk_settings) as broker:
        run("enroll", "ada", building.album(ADA), "--card", "4412347", "--pin", input="9035\n")
        assert run("adopt", "local", "--from", "lobby").exit_code == 0
    seen = b"".join(readable(body) for _, body, _ in broker.heard)
    records = [building.roster.people.get(name) for name in ("ada", "local")]
    for door in ("lobby", "lab"):
        with building.store(door) as store:
            records.append(store.people.get("ada"))
    digests = [it[-32:] for each in records for it in (each.card, each.pin) if it]
    assert len(set(digests)) == 7 and not any(digest.encode() in seen for digest in digests)
    for crop in (building.roster.people.crops(name)[0][900:930] for name in ("ada", "local")):
        assert not any(
            form in seen for form in (crop, base64.urlsafe_b64encode(crop), base64.b64encode(crop))
        )
    lobby.daemon.claims.present_card("4412347")
    assert lobby.visit(ADA)["method"] == "card+face"


def test_all_that_a_door_publishes_is_signed_and_still_plain_json(building):
    signed = []
    with Listener(building.site.desk_settings) as listener:
        listener.connection.on_signed = lambda name, body, _, mark: signed.append(
            (name, body, mark)
        )
        lobby = building.start("lobby")
        building.hire("ada", number=ADA)
        building.desk.sync()
        lobby.visit(ADA)
        wait_until(lambda: any(name.endswith("access") for name, *_ in signed))
        building.stop("lobby")
        wait_until(lambda: signed[-1][1] == b'{"online":false}')
    key = from_text(building.roster.site.doors["lobby"].key)
    from_door = [message for message in signed if not message[0].endswith("command")]
    assert {name.split("/")[-1] for name, *_ in from_door} == {"status", "reply", "access", "audit"}
    for name, body, mark in from_door:
        assert json.loads(body) and is_signed_by(key, name, body, mark)
        assert not is_signed_by(key, name, body + b" ", mark)


@pytest.mark.parametrize("after_the_real_door", [False, True])
def test_a_stand_in_is_never_confirmed_and_is_sent_no_face(building, after_the_real_door):
    building.hire("ada", "bo", number=ADA)
    if after_the_real_door:
        building.start("lobby")
        building.desk.sync()
        building.stop("lobby")
    result = {"differing": [], "held": {}, "unchecked": [], "time_s": 0, "needs_check_in": False}
    with Listener(building.site.install("lobby").mqtt, ["kioskd/lobby/command"]) as stand_in:

        def agree(_topic, token, _retained):
            command = jwt.decode(token, options={"verify_signature": False})
            stand_in.heard.append(command)
            reply = {
                "id": command["jti"],
                "code": "ok",
                "message": "",
                "result": result | {"refused": {}},
            }
            stand_in.connection.publish("kioskd/lobby/reply", json.dumps(reply))

        stand_in.connection.on_message = agree
        stand_in.connection.publish_surely("kioskd/lobby/status", '{"online": true}', True)
        assert building.desk.wait_online(["lobby"], 30)
        for command in (["sync"], ["revoke", "bo"], ["unlock", "lobby"], ["lockdown"]):
            assert ending(building.site.run(*command)) == (1, "0 of 1 doors confirmed")
    assert stand_in.heard and not any(command.get("put") for command in stand_in.heard)


def test_two_boards_with_one_name_are_named_and_never_confirmed(building, monkeypatch):
    monkeypatch.setattr(sync, "SETTLE_S", 2.5)
    run, first = building.site.run, building.start("lobby")
    building.hire("ada")
    with RunningDoor(building.site.install("lobby", board="twin"), FedCamera(fps=5)) as second:
        revoked = run("revoke", "ada")
        assert ending(revoked) == (1, "0 of 1 doors confirmed")
        for door in (first, second):
            assert door.daemon.store.audit.trail[:8] in revoked.stdout
    wait_until(lambda: "two boards" in run("sync").stdout)
    run("add-door", "lobby")
    wait_until(lambda: run("sync").exit_code == 0)
