"""Alarms, a fully wired door and large logs: `python -m bench.building PART [NUMBER...]`.

The broker and the databases are real. The pins are mock ones, the camera is simulated, and the
OSDP reader is libosdp's, in another process, over a pseudo-terminal.
"""

import json
import multiprocessing
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.door import FPS, fill
from kioskd.access.passes import code_digest, new_code
from kioskd.fleet.log import Position
from kioskd.fleet.muster import people_inside
from kioskd.fleet.roster import Roster
from kioskd.fleet.search import Search
from kioskd.hardware.pins import pin_factory
from kioskd.lab.broker import Broker
from kioskd.lab.simulation import visits
from kioskd.lab.simulation.rs485 import KEY, Wire
from kioskd.store.clock import iso_time
from tests.support import door as rig
from tests.support.broker import wait_until
from tests.support.site import Site

TAMPER, FIRE = 16, 26


def alarm(folder, times=40):
    """From the contact's edge to a subscriber, with the disk free and with it held by a writer."""
    figures, heard_s = {}, []
    with Broker(folder) as broker, rig.commander_on(broker, folder) as (desk, mqtt):
        state = fill(folder / "state")
        with rig.RunningDoor(rig.door_settings(state, mqtt=mqtt), rig.FedCamera(FPS)) as door:
            desk.status()
            desk.listener.connection.on_message = lambda _topic, body, _retained: (
                json.loads(body).get("new_alarm") and heard_s.append(time.perf_counter())
            )
            with closing(sqlite3.connect(door.daemon.store.db.path, isolation_level=None)) as other:
                for name in ("disk_free", "disk_held"):
                    other.execute("BEGIN IMMEDIATE" if name == "disk_held" else "SELECT 1")
                    delays_ms = []
                    for _ in range(times):
                        door.pin("door_contact").drive_low()
                        time.sleep(0.1)
                        heard_s.clear()
                        began_s = time.perf_counter()
                        door.pin("door_contact").drive_high()
                        delays_ms.append(1000 * (wait_until(lambda: heard_s)[0] - began_s))
                    median_ms, worst_ms = statistics.median(delays_ms), max(delays_ms)
                    figures[name] = {
                        "median_ms": round(median_ms, 1),
                        "worst_ms": round(worst_ms, 1),
                    }
    return figures


def idle(folder, seconds=15):
    """Every input, an OSDP and a Wiegand reader, and a visitor's QR pass that is expected."""
    port = folder / "rs485"
    reader = multiprocessing.get_context("spawn").Process(target=_be_a_reader, args=[port])
    reader.start()
    readers = [
        {"kind": "osdp", "name": "outside", "port": port, "key": KEY.hex()},
        {"kind": "wiegand", "name": "inside", "direction": "out", "d0": 20, "d1": 21},
    ]
    state, pins = fill(folder / "state"), {"tamper": TAMPER, "fire": FIRE, "alarm_relay": 12}
    pass_ = {"visitor": True, "valid_until": "2999-01-01", "qr": code_digest(new_code())}
    rig.enrol(state, "guest", **pass_)
    try:
        wait_until(port.exists)
        with Broker(folder) as broker, rig.commander_on(broker, folder) as (desk, mqtt):
            settings = rig.door_settings(
                state, mqtt=mqtt, pins=pins, readers=readers, recognition={}
            )
            door = rig.RunningDoor(settings, rig.FedCamera(FPS))
            door.camera.show(list(visits.empty_doorway(2)))
            for pin in (TAMPER, FIRE, rig.PINS["door_contact"]):
                pin_factory("mock").pin(pin).drive_low()
            with door:
                time.sleep(10)  # for the secure channel, and the outbox
                desk.listener.connection.stop()
                before_s = time.process_time()
                time.sleep(seconds)
                percent = round(100 * (time.process_time() - before_s) / seconds, 2)
                return {"percent_of_a_core": percent, "faults": dict(door.daemon.health.faults)}
    finally:
        reader.kill()


def reports(folder, doors=400, events=1_000_000):
    """Milliseconds for a page of the log and for a muster, with 10,000 people over a year."""
    rng, names, now_s = random.Random(1), [f"door-{n}" for n in range(doors)], time.time()
    with Roster(Site(folder).fleet) as roster:
        roster.db.run("PRAGMA synchronous = OFF")
        for door in names:
            times_s = sorted(now_s - rng.uniform(0, 365 * 86_400) for _ in range(events // doors))
            roster.log.add(door, Position(), [_event(rng, *each) for each in enumerate(times_s, 1)])
        searches = {
            "everything": Search(),
            "a person": Search("person 7"),
            "a door": Search(doors=names[:1]),
            "denials at 100 doors": Search(doors=names[:100], decision="deny"),
            "a rare kind": Search(kinds=["door_forced"]),
            "a kind with none": Search(doors=names[:5], kinds=["duress"]),
            "grants in an old week": Search.typed(decision="grant", since="-300d", until="-293d"),
        }
        figures = {
            name: _ms(
                lambda search=search: list(roster.names.named(roster.log.page(search).events))
            )
            for name, search in searches.items()
        }
        inside = len(people_inside(roster, None))
        return figures | {f"a muster of {inside}": _ms(lambda: people_inside(roster, None))}


def _event(rng, seq, time_s):
    event = {"trail": "0" * 16, "seq": seq, "time": iso_time(time_s)}
    if rng.random() < 0.001:
        return event | {"kind": "door_forced"}
    return event | {
        "kind": "access",
        "decision": "deny" if rng.random() < 0.05 else "grant",
        "person": f"person {rng.randrange(10_000)}",
        "direction": rng.choice(["in", "out"]),
        "zone": "building",
    }


def _ms(work):
    began_s = time.perf_counter()
    work()
    return round(1000 * (time.perf_counter() - began_s), 1)


def _be_a_reader(port):
    with Wire(port).reader():
        time.sleep(3600)


PARTS = {each.__name__: each for each in (alarm, idle, reports)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(PARTS[sys.argv[1]](Path(name), *map(int, sys.argv[2:])), indent=1))
