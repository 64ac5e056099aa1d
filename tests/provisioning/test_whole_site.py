"""Real doors, started from their bundles, on the generated broker."""

import json
import time
from datetime import datetime

from jinja2 import Environment

from kioskd.lab.simulation.visits import photos, save_frames
from kioskd.mqtt.commands import Lockdown
from kioskd.mqtt.envelope import sign
from kioskd.mqtt.keys import SigningKey
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, RunningDoor, door_settings


def running(settings, **mqtt):
    return RunningDoor(door_settings(settings.state_dir, mqtt=dict(settings.mqtt) | mqtt))


def confirmed(site, *command):
    return wait_until(lambda: "1 of 1 doors confirmed" in site.run(*command).output)


def obeys(site, key_name):
    key = SigningKey.load(next(site.folder.rglob(f"{key_name}.key")))
    command_id, message = sign(key, "front", Lockdown(on=False))
    with Listener(site.desk_settings) as desk:
        desk.connection.publish("kioskd/front/command", message)
        reply = wait_until(lambda: desk.on("reply"))[0]
    return (reply["id"], reply["code"]) == (command_id, "ok")


def test_keys_rotate_with_no_visit_even_to_a_door_that_was_off(site):
    front = site.install("front")
    assert site.run("rotate-key").exit_code == 1
    with running(front):
        confirmed(site, "sync")
        assert not obeys(site, "admin-1")
        assert "1 of 1" in site.run("rotate-key").output
        assert (
            "1 of 1"
            in site.run(
                "add-key", "reception", "--role", "operator", "--out", site.folder / "reception.key"
            ).output
        )
        assert [obeys(site, key) for key in ("admin-2", "admin-3", "reception")] == [0, 1, 1]
        assert "1 of 1" in site.run("drop-key", "reception").output
        assert not obeys(site, "reception")


def render(template, payload):
    """As Home Assistant does, with the two additions that the door's templates use."""
    jinja = Environment()
    jinja.filters["to_json"] = json.dumps
    return jinja.from_string(template).render(value_json=payload, now=datetime.now)


def test_home_assistant_finds_the_door_but_no_old_grant_and_no_way_to_unlock(site):
    front = site.install("front")
    reader = site.home_assistant(front.mqtt)
    with Listener(reader, ["#"]) as first, running(front, home_assistant=True) as door:
        confirmed(site, "sync")
        site.run("enroll", "ada", *save_frames(photos(ADA), site.folder / "ada"))
        door.visit(ADA)
        (grant,) = wait_until(lambda: first.on("access"))
        with Listener(reader, ["#"]) as restarted:
            (found,) = wait_until(lambda: restarted.on("device/front/config"))
            status = wait_until(lambda: restarted.on("status"))[-1]
    assert not restarted.on("access")
    assert "command" not in json.dumps(found)

    def state(entity, payload):
        return render(found["components"][entity]["value_template"], payload)

    event = json.loads(state("access", grant | {"expires": time.time() + 60}))
    assert (event["event_type"], event["person"]) == ("grant", "ada")
    assert state("access", grant | {"expires": time.time() - 1}) == ""
    trigger = found["components"]["grant"]["payload"]
    assert state("grant", grant | {"expires": time.time() + 60}) == trigger
    assert state("grant", grant | {"expires": time.time() - 1}) != trigger
    assert (state("online", status), state("online", {"online": False})) == ("ON", "OFF")
    assert state("lock", status | {"unlocked": True}) == "ON"
    assert state("door", status | {"door_open": None}) == "None"
    assert state("problem", status | {"faults": {"camera": "Unplugged."}}) == "ON"
