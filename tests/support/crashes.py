"""Kills the daemon at random moments among commands and visits, and checks what is left.

Run as a module, it is the victim: the real daemon, noting each lock pulse in a file.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

from kioskd.daemon.wiring import open_daemon
from kioskd.mqtt.commands import Enroll, Remove, Unlock
from kioskd.store.state import Store
from tests.support.broker import wait_until
from tests.support.door import (
    ADA,
    BO,
    FedCamera,
    commander_on,
    door_settings,
    enrol,
    frames_of,
    photos_of,
)

GUESTS = (4, 5, 6)
SHARE_KILLED_WHILE_STARTING = 0.1


def crash_repeatedly(folder, broker, kills, seed=0):
    """Asserts what must survive, and returns how much was going on."""
    rng, versions, sent = Random(seed), count(1), {}
    state, pulses = folder / "state", folder / "pulses"
    enrol(state, "ada", ADA)
    enrol(state, "bo", BO)
    pulses.touch()
    with commander_on(broker, folder) as (desk, mqtt):
        victim = [sys.executable, "-m", __name__, folder, json.dumps(mqtt, default=str)]
        for kill in range(kills):
            before = _opening_events(state), pulses.stat().st_size
            with subprocess.Popen(victim, cwd=Path(__file__).parents[2]) as process:
                try:
                    if kill and rng.random() < SHARE_KILLED_WHILE_STARTING:
                        time.sleep(rng.uniform(0.5, 1.5))
                    else:
                        desk.status()
                        wait_until(lambda n=before[1]: pulses.stat().st_size > n)
                        _keep_busy(desk, rng, versions, sent)
                    assert process.poll() is None
                finally:
                    process.kill()
            desk.status(lambda status: not status["online"])
            _check_acknowledged(state, desk, sent)
            assert pulses.stat().st_size - before[1] <= _opening_events(state) - before[0]
        events = _check_trail(state, desk, victim)
        acknowledged = Counter(sent[r["id"]].command for r in desk.on("reply") if r["code"] == "ok")
    return {"kills": kills, "pulses": pulses.stat().st_size, "events": events, **acknowledged}


def _keep_busy(desk, rng, versions, sent):
    until_s = time.monotonic() + rng.uniform(0.05, 0.6)
    while time.monotonic() < until_s:
        guest = rng.choice(GUESTS)
        about = {"person": f"guest {guest}", "version": next(versions)}
        enrolment = Enroll(photos=photos_of(guest)[:1], replace=True, **about)
        command = rng.choice([enrolment, enrolment, Remove(**about), Unlock()])
        sent[desk.send(command)] = command
        time.sleep(rng.uniform(0, 0.05))


def _opening_events(state):
    with Store(state, read_only=True) as store:
        events = store.audit.newest(None)
        return sum(e.get("decision") == "grant" or e["kind"] == "remote_unlock" for e in events)


def _check_acknowledged(state, desk, sent):
    with Store(state, read_only=True) as store:
        store.db.check()
        for command in (sent[reply["id"]] for reply in desk.on("reply") if reply["code"] == "ok"):
            if not isinstance(command, Unlock):
                held = store.people.stamp(command.person)
                assert held.version >= command.version
                if held.version == command.version:
                    assert held.present == bool(held.faces) == isinstance(command, Enroll)


def _check_trail(state, desk, victim):
    with Store(state, read_only=True) as store:
        recorded = set(range(1, store.audit.last_seq + 1))
    with subprocess.Popen(victim, cwd=Path(__file__).parents[2]) as process:
        try:
            wait_until(lambda: recorded <= {event["seq"] for event in desk.on("audit")})
        finally:
            process.kill()
    return len(recorded)


def _be_the_victim(folder, mqtt):
    camera = FedCamera(fps=100)
    camera.show(frames_of(ADA) + frames_of(BO))
    with (
        (folder / "pulses").open("ab", buffering=0) as pulses,
        open_daemon(door_settings(folder / "state", mqtt=mqtt), camera) as daemon,
    ):
        daemon.door.lock.admit = lambda **_: bool(pulses.write(b"."))
        daemon.run()


if __name__ == "__main__":
    _be_the_victim(Path(sys.argv[1]), json.loads(sys.argv[2]))
