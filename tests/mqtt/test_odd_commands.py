"""Well-signed commands with odd values, through a real broker to a real door."""

import base64
import random
import time

import jwt

from kioskd.mqtt.commands import COMMANDS, Enroll
from tests.support.broker import wait_until
from tests.support.door import ADA, DOOR, faces_of, photos_of

TEXTS = ["", " ", "ada", "bo", "0", "1234", "%s{0}\\", "'; --", "\0", "李" * 200, "#/+"]
MOMENTS = ["0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00", "2027-02-29", "2027-W01", None]
NUMBERS = [0, 1, -1, 2**53 - 1, 2**63, 1e308]


def odd_values(rng, version):
    crop = faces_of(ADA).crops[0]
    pictures = [base64.b64encode(each).decode() for each in (b"", b"junk", crop[:900], crop)]
    record = {"person": {"id": "bo"}, "version": version, "faces": rng.choice(TEXTS)}
    return {
        "version": [version] * 9 + NUMBERS,
        **dict.fromkeys(["person", "name", "by", "card", "pin", "duress_pin", "trail"], TEXTS),
        **dict.fromkeys(["valid_from", "valid_until"], MOMENTS),
        **dict.fromkeys(["after", "time_s"], NUMBERS + TEXTS),
        **dict.fromkeys(["suspended", "visitor", "replace", "on"], (True, False, None)),
        **dict.fromkeys(["remove", "withdraw"], ({}, {"bo": version}, {rng.choice(TEXTS): 1})),
        "alarms": [[], ["0" * 12], TEXTS],
        "passages": [[["bo", rng.choice(TEXTS), True, rng.choice(NUMBERS)]]],
        "groups": [[], TEXTS[2:6]],
        "schedule": [["daily 00:00-24:00"], ["sun-sat 24:00-00:00"], [", 1:00-2:00"]],
        "photos": [rng.sample(pictures, 2)],
        "buckets": [{}, {"0": "", "255": "zz"}],
        "put": [[record, record | {"crops": rng.sample(pictures, 2)}], [record | {"crops": []}]],
    }


def test_none_is_an_internal_error_and_the_door_goes_on_deciding(desk, door):
    rng, key = random.Random(0), desk.key
    private, codes = jwt.Key.load(key.private, "EdDSA"), set()
    names = sorted(COMMANDS.keys() - {"capture", "verify", "lockdown"})  # They hold the door up.
    for number in range(1, 300):
        name, odd = rng.choice(names + ["enroll", "update", "sync"] * 4), odd_values(rng, number)
        command = {"jti": str(number), "aud": DOOR, "exp": time.time() + 30, "command": name}
        for field, declared in COMMANDS[name].model_fields.items():
            if field in odd and (declared.is_required() or rng.random() < 0.25):
                command[field] = rng.choice(odd[field])
        if name == "enroll" and number % 3 == 0:  # Or few would get as far as their photos.
            plain = {"person": "dee", "version": number, "photos": odd["photos"][0]}
            command = {key: command[key] for key in ("jti", "aud", "exp", "command")} | plain
        token = jwt.encode(command, private, headers={"kid": key.name})
        desk.listener.connection.publish(f"kioskd/{DOOR}/command", token)
        reply = wait_until(lambda command=command: desk.reply_to(command["jti"]))
        assert reply["code"] != "internal_error", command
        codes.add(reply["code"])
    assert {"ok", "bad_command", "bad_photo", "unknown_person"} <= codes
    for person in door.on_loop(lambda: list(door.daemon.store.people)):
        door.on_loop(lambda id_=person.id: door.daemon.store.remove(id_, "test"))
    assert desk.ask(Enroll(person="cy", version=1, photos=photos_of(ADA)))["code"] == "ok"
    assert door.visit(ADA)["person"] == "cy"
