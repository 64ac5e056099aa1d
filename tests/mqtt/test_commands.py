"""Commands, sent through a real broker to the real daemon."""

import base64
import json
import random
import time
import unicodedata

import jsonschema
import jwt
import pytest

from kioskd.access.people import new_person
from kioskd.daemon import loop
from kioskd.mqtt.commands import (
    Enroll,
    Export,
    List,
    Lockdown,
    Remove,
    SetKeys,
    Sync,
    TrustClock,
    Unlock,
    Update,
    Verify,
)
from kioskd.mqtt.envelope import sign
from kioskd.mqtt.keys import SigningKey
from kioskd.mqtt.records import Record, SentPerson
from kioskd.mqtt.schema import json_schema
from kioskd.store.keys import TrustedKeys
from kioskd.store.templates import as_array
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, DOOR, RunningDoor, faces_of, frames_of, photos_of

COMMAND = f"kioskd/{DOOR}/command"


def enroll(desk, person="ada", number=ADA, version=1, **details):
    return desk.ask(Enroll(person=person, version=version, photos=photos_of(number), **details))


def people(desk):
    return {person["id"]: person for person in desk.ask(List())["result"]["people"]}


def reply_after(desk, cause):
    before = len(desk.on("reply"))
    cause()
    return wait_until(lambda: desk.on("reply")[before:])[0]


def publish(desk, message):
    return reply_after(desk, lambda: desk.listener.connection.publish(COMMAND, message))


def test_enrol_grant_remove_deny_and_every_message_fits_the_schema(desk, door):
    assert enroll(desk)["code"] == "ok"
    assert door.visit(ADA)["decision"] == "grant"
    assert desk.ask(Remove(person="ada", version=2))["result"] == {"removed": True}
    assert door.visit(ADA)["decision"] == "deny"
    wait_until(lambda: len(desk.on("access")) == 2 and len(desk.on("audit")) >= 5)
    schema = json.loads(json_schema())
    sent = [jwt.decode(body, options={"verify_signature": False}) for body in raw(desk, "command")]
    messages = {"Enroll": sent[:1], "Remove": sent[1:], "Reply": desk.on("reply")}
    messages |= {"Status": desk.on("status"), "AccessEvent": desk.on("access")}
    for name, heard in (messages | {"AuditEvent": desk.on("audit")}).items():
        validator = jsonschema.Draft202012Validator(schema | {"$ref": f"#/$defs/{name}"})
        for message in heard:
            validator.validate(message)


def raw(desk, leaf):
    return [body for topic, body, _ in desk.listener.heard if topic.endswith(leaf)]


def test_rights_can_be_edited_remotely_without_new_photos(desk, door):
    enroll(desk, name="Ada", card="123456", pin="902817")
    desk.ask(Update(person="ada", version=2, suspended=True, card=None))
    assert door.visit(ADA)["reason"] == "suspended"
    desk.ask(Update(person="ada", version=3, suspended=False))
    assert door.visit(ADA)["decision"] == "grant"
    ada = people(desk)["ada"]
    assert (ada["name"], ada["samples"], ada["card"], ada["pin"]) == ("Ada", 5, False, True)
    assert not any(b'"902817"' in body for body in raw(desk, "audit") + raw(desk, "reply"))


def test_a_space_or_wildcard_in_a_name_breaks_nothing(desk, door):
    name = 'Zoë O\'Neil / #1 + [b]"x";-- 李'
    enroll(desk, name)
    assert list(people(desk)) == [door.visit(ADA)["person"]] == [name]
    assert not any("Zo" in topic for topic, _, _ in desk.listener.heard)


def test_a_duplicate_is_flagged_and_another_face_cannot_join_a_person(desk, door):
    enroll(desk)
    again = enroll(desk, "ada again")
    assert again["result"]["look_alikes"] == ["ada"] and "Looks like 'ada'" in again["message"]
    ada = as_array(faces_of(ADA).vectors)
    unlike = min(range(2, 9), key=lambda other: (as_array(faces_of(other).vectors) @ ada.T).max())
    assert enroll(desk, "ada", unlike, version=2)["code"] == "different_people"
    door.camera.show(frames_of(unlike, seconds=3))
    assert desk.ask(Enroll(person="ada", version=2, camera=True))["code"] == "different_people"


def test_someone_enrolled_a_moment_ago_is_verified_by_their_face(desk, door, monkeypatch):
    monkeypatch.setattr(loop, "CHECK_EVERY_S", 5)
    monkeypatch.setattr(door.daemon.camera, "take", lambda: None)  # No frame comes between.
    enroll(desk)
    desk.send(Verify(person="ada"))
    assert wait_until(lambda: door.daemon.pipeline.gatekeeper.claim).proof == "face"


def test_enrolment_at_the_doors_camera(desk, door):
    door.camera.show(frames_of(ADA, seconds=3))
    reply = desk.ask(Enroll(person="ada", version=1, camera=True))
    assert reply["code"] == "ok"
    assert len(desk.ask(Export(person="ada"))["result"]["crops"]) == reply["result"]["samples"] > 1


def test_a_bad_command_gets_a_code_and_changes_nothing(desk, door):
    enroll(desk, version=5)
    before = people(desk)
    refused = {
        "bad_photo": Enroll(person="bo", version=1, photos=[b"not a photo"], suspended=True),
        "bad_pin": Update(person="ada", version=6, pin="1", suspended=True),
        "bad_person": Update(person="ada", version=6, duress_pin="1234"),
        "stale_version": Remove(person="ada", version=4),
        "unknown_person": Update(person="bo", version=1),
    }
    assert [desk.ask(command)["code"] for command in refused.values()] == list(refused)
    assert publish(desk, b'{"command": "unlock"}')["code"] == "not_signed"
    assert people(desk) == before


def test_retained_command_does_not_open_the_door_now_or_at_each_boot(desk, settings):
    _, unlock = sign(desk.key, DOOR, Unlock())
    with RunningDoor(settings) as door:
        desk.status()
        retain = lambda: desk.listener.connection.publish_surely(COMMAND, unlock, True)  # noqa: E731
        assert (reply_after(desk, retain)["code"], door.pulses()) == ("retained", 0)
    with RunningDoor(settings) as door:
        wait_until(lambda: len(desk.on("reply")) == 2)
        assert (desk.on("reply")[1]["code"], door.pulses()) == ("retained", 0)


def test_repeated_command_changes_nothing_even_after_a_restart_or_a_refusal(desk, settings):
    obeyed, refused = (sign(desk.key, DOOR, Unlock())[1] for _ in range(2))
    with RunningDoor(settings) as door:
        desk.status()
        assert [publish(desk, obeyed)["repeated"] for _ in range(2)] == [False, True]
        assert door.pulses() == 1
        desk.ask(Lockdown(on=True))
        assert publish(desk, refused)["code"] == "lockdown"
        desk.ask(Lockdown(on=False))
    desk.status(lambda status: not status["online"])
    with RunningDoor(settings) as door:
        desk.status()
        assert [publish(desk, again)["code"] for again in (obeyed, refused)] == ["ok", "lockdown"]
        assert door.pulses() == 0


def test_command_sent_while_the_door_was_off_does_not_wait_for_it(desk, settings):
    with RunningDoor(settings):
        desk.status()
    desk.status(lambda status: not status["online"])
    desk.listener.connection.publish_surely(COMMAND, sign(desk.key, DOOR, Unlock())[1])
    wait_until(lambda: raw(desk, "command"))
    with RunningDoor(settings) as door:
        desk.status()
        assert (people(desk), door.pulses()) == ({}, 0)


@pytest.mark.parametrize(("lifetime_s", "code"), [(-1, "expired"), (60, "expiry_too_far")])
def test_expired_or_long_lived_unlock_changes_nothing(desk, door, lifetime_s, code):
    assert publish(desk, by_hand(desk, lifetime_s, command="unlock"))["code"] == code
    assert door.pulses() == 0


def test_an_unlock_refused_as_too_early_is_not_obeyed_when_its_time_comes(desk, door):
    message = by_hand(desk, 3600, command="unlock")
    publish(desk, message)
    door.daemon.store.clock.wall = lambda: time.time() + 3590
    assert (publish(desk, message)["code"], door.pulses()) == ("expiry_too_far", 0)


def test_a_door_whose_clock_fell_back_still_obeys_a_removal(desk, door):
    enroll(desk)
    door.daemon.store.clock.wall = lambda: 1000.0
    assert desk.ask(Unlock())["code"] == "clock_unsure"
    assert desk.ask(TrustClock(time_s=time.time()))["code"] == "clock_unsure"
    assert desk.ask(Remove(person="ada", version=2))["code"] == "ok"


def test_deleting_a_person_leaves_no_face_data_at_the_broker_or_the_door(desk, door, broker):
    enroll(desk)
    crops = door.on_loop(lambda: door.daemon.store.people.crops("ada"))
    exported = desk.ask(Export(person="ada"))["result"]["crops"]
    desk.ask(Remove(person="ada", version=2))
    on_disk = b"".join(path.read_bytes() for path in door.settings.state_dir.iterdir())
    for data in (*crops, *(text.encode() for text in exported)):
        assert data[1000:1032] not in on_disk
    with Listener(broker.settings, ["#"]) as latecomer:
        wait_until(lambda: latecomer.on("status"))
        assert {topic for topic, _, retained in latecomer.heard if retained} == {
            f"kioskd/{DOOR}/status"
        }


def test_a_flood_of_forgeries_writes_nothing_and_a_visitor_still_gets_in(desk, door):
    enroll(desk)
    forged = sign(desk.key, DOOR, Unlock())[1][:-8] + b"AAAAAAAA"
    for _ in range(2000):
        desk.listener.connection.publish(COMMAND, forged)
    assert door.visit(ADA)["decision"] == "grant"
    assert door.on_loop(lambda: door.daemon.store.db.value("SELECT count(*) FROM commands")) == 1


def test_no_order_or_repeat_of_commands_revives_a_removed_person(desk, door):
    """Sixty people each get a random history ending in a removal; all of it arrives shuffled."""
    rng, commands = random.Random(7), []
    for person in map(str, range(60)):
        last = rng.randint(2, 6)
        for version in range(1, last):
            record = Record(person=SentPerson.of(new_person(person)), version=version, faces="")
            kinds = [
                Sync(put=[record]),
                Update(person=person, version=version, name="changed"),
                Remove(person=person, version=version),
                Enroll(person=person, version=version, photos=photos_of(ADA)[:1]),
            ]
            commands += rng.choices(kinds, weights=(8, 2, 2, 1))
        commands += rng.choices([Remove(person=person, version=last), Sync(remove={person: last})])
    signed = [sign(desk.key, DOOR, command) for command in commands * 2]
    for _, message in rng.sample(signed, len(signed)) + rng.sample(signed, 100):
        desk.listener.connection.publish(COMMAND, message)
    wait_until(lambda: {reply["id"] for reply in desk.on("reply")} == dict(signed).keys())
    assert len(door.events("enrolled")) > 20
    assert people(desk) == {}


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"photos": ["AAAA"] * 21}, "bad_command", "at most 20"),
        ({"photos": ["A" * 12_100_000]}, "too_large", "16 MB"),
        ({"photos": ["data:image/jpeg;base64,AAAA"]}, "bad_command", "photos.0"),
        ({"camera": True, "person": "a" * 201}, "bad_command", "200 characters"),
        ({"camera": True, "groups": ["a"] * 1001}, "bad_command", "at most 1000"),
        ({"camera": True, "groups": [[]] * 1_000_000}, "too_large", "20,000 values"),
    ],
)
def test_a_command_past_a_limit_is_refused_by_its_id(desk, door, fields, code, cause):
    reply = publish(desk, enrolment_by_hand(desk, fields))
    assert (reply["id"], reply["code"]) == ("1", code) and cause in reply["message"]


@pytest.mark.parametrize("newline", ["", "\n", "\r\n"])
def test_a_photo_may_be_in_base64_as_certutil_and_the_shell_wrap_it(desk, door, newline):
    photo = base64.encodebytes(photos_of(ADA)[0]).decode().replace("\n", newline)
    assert publish(desk, enrolment_by_hand(desk, {"photos": [photo]}))["code"] == "ok"


def enrolment_by_hand(desk, fields):
    return by_hand(desk, 60, command="enroll", **{"person": "ada", "version": 1} | fields)


def by_hand(desk, lifetime_s, **fields):
    key, claims = desk.key, {"jti": "1", "aud": DOOR, "exp": time.time() + lifetime_s}
    private = jwt.Key.load(key.private, "EdDSA")
    return jwt.encode(claims | fields, private, headers={"kid": key.name})


def test_a_name_of_endless_accents_is_refused_before_it_is_normalised(desk, door, monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: lengths.append(len(text)) or normalize(form, text),
    )
    name = "a" + "\u0301\u0316" * 50_000
    reply = publish(desk, by_hand(desk, 60, command="remove", person=name, version=1))
    assert "200 characters" in reply["message"] and max(lengths) <= 1000


def test_a_camera_enrolment_ends_with_its_key(desk, door):
    command_id = desk.send(Enroll(person="ada", version=1, camera=True))
    wait_until(lambda: door.daemon.controls.session)
    other = {"other": SigningKey.generate("other").trusted_as("admin")}
    assert desk.ask(SetKeys(trusted=TrustedKeys(version=2, keys=other)))["code"] == "ok"
    door.camera.show(frames_of(ADA, seconds=3))
    assert wait_until(lambda: desk.reply_to(command_id))["code"] == "unknown_key"
    assert door.events("enrolled") == []
