"""The whole daemon on generated faces: `python -m bench.door PART [NUMBER...]`.

The parts are the functions in PARTS. The door has a real broker and database, 1,000 people, default
settings, mock pins and a simulated camera.
"""

import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from kioskd.access.events import Decision
from kioskd.access.people import new_person
from kioskd.fleet.keyring import Keyring
from kioskd.lab.broker import Broker
from kioskd.lab.simulation import visits
from kioskd.mqtt.commands import Enroll, Unlock
from kioskd.mqtt.envelope import sign
from kioskd.store import audit
from kioskd.store.notes import SENT_SEQ
from kioskd.store.state import LOCAL, Store
from kioskd.store.templates import as_array
from tests.support import door as rig
from tests.support.arrivals import ARRIVALS, lateness_s
from tests.support.broker import Listener, wait_until
from tests.support.crashes import crash_repeatedly
from tests.support.site import Site

PEOPLE = 1000
FPS = 15
UNIT = Path(__file__).parents[1] / "deploy/kioskd@.service"


def fill(state, people=PEOPLE, events=0):
    """Two visitors, among people whose templates are random vectors."""
    rig.enrol(state, "ada", rig.ADA)
    rig.enrol(state, "bo", rig.BO)
    faces, rng = rig.faces_of(rig.ADA), np.random.default_rng(0)
    samples, width = as_array(faces.vectors).shape
    with Store(state) as store, store.db.transaction():
        for number in range(people - 2):
            vectors = rng.normal(size=width) + 0.5 * rng.normal(size=(samples, width))
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            invented = faces._replace(vectors=[v.tobytes() for v in vectors.astype(np.float32)])
            store.put(new_person(f"person {number}"), invented, LOCAL)
        for _ in range(events):
            store.audit.record(Decision("match", "ada"))
    return state


def large_photos(count):
    """Of the size that `kioskd fleet` sends."""
    portraits = (cv2.resize(photo, (1333, 1600)) for photo in visits.photos(9, count))
    return [cv2.imencode(".jpg", p, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes() for p in portraits]


def memory_mb(pid, field):
    after_name = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2]
    return round(int(after_name.split()[0]) * 1024 / 1e6)


@contextmanager
def door_with_desk(folder, camera, people=PEOPLE, **recognition):
    with Broker(folder) as broker, rig.commander_on(broker, folder) as (desk, mqtt):
        state = fill(folder / "state", people)
        settings = rig.door_settings(state, mqtt=mqtt, recognition=recognition)
        with rig.RunningDoor(settings, camera) as door:
            door.pin("door_contact").drive_low()  # shut
            desk.status()
            desk.listener.connection.stop()  # it would share this process with the door
            yield door, desk.key, broker


def start(folder, people=PEOPLE, events=0):
    """`kioskd run`, over TLS and with its unit's allocator: time to READY=1, and memory."""
    visits.save_frames(rig.frames_of(rig.ADA, 3), folder / "frames")
    site, state = Site(folder), fill(folder / "state", people, events)
    config = site.install(rig.DOOR).mqtt.ca_file.with_name("kioskd.toml")
    text = config.read_text().replace("[camera]", f"[camera]\nsource = '{folder}/frames'")
    text = f"state_dir = '{state}'\n" + text.replace("[pins]", "[pins]\nfactory='mock'\nrelay=17")
    figures = {}
    with site.broker, Listener(site.desk_settings, [f"kioskd/{rig.DOOR}/+"]) as listener:
        desk = rig.Commander(Keyring(site.fleet).held()[0], listener)
        for name, more in [("warming", ""), ("plain", ""), ("with the screen", "screen.port=0")]:
            config.write_text(f"{more}\n{text}")
            figures[name] = _run_once(config, desk, version=len(figures) + 1)
    return figures


def _run_once(config, desk, version):
    command = [sys.executable, "-m", "kioskd", "run", "--config", config]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(notify := str(config.with_name(f"notify-{version}")))
        systemd.settimeout(120)
        allocator = dict(re.findall(r"(MALLOC_\w+)=(\d+)", UNIT.read_text()))
        began_s, environment = time.monotonic(), os.environ | allocator | {"NOTIFY_SOCKET": notify}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as daemon:
            try:
                wait_until(lambda: systemd.recv(4096) == b"READY=1", 120)
                figures = {"ready_s": round(time.monotonic() - began_s, 2)}
                threading.Thread(target=_drain, args=[systemd], daemon=True).start()
                wait_until(lambda: len(desk.on("access")) == version)
                figures["after_a_visit_mb"] = memory_mb(daemon.pid, "VmRSS")
                new = {"person": "new", "version": version, "pin": "2468", "replace": True}
                assert desk.ask(Enroll(photos=large_photos(5), **new))["code"] == "ok"
                figures["after_an_enrolment_mb"] = memory_mb(daemon.pid, "VmRSS")
                return figures | {"peak_mb": memory_mb(daemon.pid, "VmHWM")}
            finally:
                daemon.terminate()


def _drain(systemd):
    """The daemon would block on a full socket."""
    with suppress(OSError):
        while systemd.recv(4096):
            pass


def idle(folder, threads=1, seconds=15):
    """The work of every thread, on noisy pictures of an empty doorway."""
    still = list(visits.empty_doorway(2))
    swaying = [np.roll(frame, round(8 * np.sin(n)), axis=1) for n, frame in enumerate(still)]
    figures = {}
    with door_with_desk(folder, rig.FedCamera(FPS), threads=threads) as (door, _, _):
        store = door.daemon.store
        wait_until(lambda: door.on_loop(lambda: store.db.read(SENT_SEQ) == store.audit.last_seq))
        for name, frames in {"still": still, "everything moving": swaying}.items():
            door.camera.show(frames)
            os.sync()  # or a page that is already dirty could be written again unnoticed
            before = resource.getrusage(resource.RUSAGE_SELF).ru_oublock, time.process_time()
            time.sleep(seconds)
            figures[name] = {
                "percent_of_a_core": round(100 * (time.process_time() - before[1]) / seconds, 2),
                "blocks_written": resource.getrusage(resource.RUSAGE_SELF).ru_oublock - before[0],
            }
    return figures


def arrivals(folder, people=20):
    """The worst lateness, in the recording's time, beside a search of every frame."""
    return {
        f"{name}_ms": round(1000 * max(lateness_s(frames(seed)) for seed in range(people)))
        for name, frames in ARRIVALS.items()
    }


def flood(folder, people=PEOPLE, seconds=8):
    """How long each frame of a stream of visitors waits, from its capture to its decision."""
    with door_with_desk(folder, rig.FedCamera(FPS), people) as (door, signer, broker):
        photos = large_photos(20)
        forged = sign(signer, rig.DOOR, Unlock())[1][:-8] + b"AAAAAAAA"
        enrolments = [
            sign(signer, rig.DOOR, Enroll(person="new", version=n, photos=photos, replace=True))[1]
            for n in range(1, seconds + 1)
        ]
        loads = {
            "quiet": [],
            "1,000 forged commands a second": [forged] * 1000 * seconds,
            "20 forged enrolments a second": [enrolments[0][:-8] + b"AAAAAAAA"] * 20 * seconds,
            f"{len(enrolments[0]) / 1e6:.1f} MB enrolment of 20 photos each second": enrolments,
        }
        door.camera.show(rig.frames_of(rig.ADA, 1.4) + rig.frames_of(rig.BO, 1.4))
        return {name: _under(door, broker, load, seconds) for name, load in loads.items()}


def _under(door, broker, messages, seconds):
    delays_ms, see = [], door.daemon._see

    def timed(frame):
        see(frame)
        delays_ms.append(1000 * (time.monotonic() - frame.taken_s))

    before, delivered = (
        door.on_loop(lambda: door.daemon.store.audit.last_seq),
        door.camera.delivered,
    )
    door.daemon._see = timed
    with ProcessPoolExecutor(1, get_context("spawn")) as sender:
        replies = sender.submit(_send, broker.settings, messages, seconds).result()
    skipped = door.camera.delivered - delivered - len(delays_ms)
    del door.daemon._see
    events = door.on_loop(lambda: door.daemon.store.audit.after(before, 1000))
    return {
        "median_ms": round(np.median(delays_ms), 1),
        "worst_ms": round(max(delays_ms), 1),
        "frames_skipped": max(skipped, 0),
        "grants": sum(event.get("decision") == "grant" for event in events),
        "replies": replies,
    }


def _send(settings, messages, seconds):
    with Listener(settings, [f"kioskd/{rig.DOOR}/reply"]) as listener:
        began_s = time.monotonic()
        for index, message in enumerate(messages):
            time.sleep(max(began_s + seconds * index / len(messages) - time.monotonic(), 0))
            listener.connection.publish(f"kioskd/{rig.DOOR}/command", message)
        time.sleep(max(began_s + seconds - time.monotonic(), 0))
    return Counter(reply["code"] for reply in listener.on("reply"))


class HastyCamera(rig.FedCamera):
    """Gives the next frame as soon as the last was seen, and moves the clock on by one frame."""

    def __init__(self):
        super().__init__()
        self.frames = cycle(rig.empty_frames())
        self.seen = threading.Event()
        self.now_s = time.monotonic()

    def read(self):
        self.seen.wait(0.5)
        self.seen.clear()
        self.now_s += 1 / FPS
        self.delivered += 1
        return next(self.frames)


def soak(folder, frames=1_000_000):
    """A visit every 100 frames. The trail is cut to a fifth of the visits, so that it fills."""
    audit.KEPT_EVENTS = frames // 500
    empty, camera, figures = (rig.empty_frames() * 85)[:85], HastyCamera(), []
    recording = [
        f for who in (rig.ADA, rig.BO, rig.STRANGER) for f in rig.frames_of(who, 1) + empty
    ]
    with door_with_desk(folder, camera, min(PEOPLE, frames // 500)) as (door, _, _):
        camera.now_s = time.monotonic()
        time.monotonic = lambda: camera.now_s
        see, decisions = door.daemon._see, Counter()
        door.daemon._see = lambda frame: (see(frame), camera.seen.set())
        door.daemon.door.listeners.append(lambda made, _: decisions.update([made.decision]))
        camera.frames = cycle(recording)
        for fifth in range(1, 6):
            while camera.delivered < frames * fifth // 5:
                time.sleep(0.05)
                for name in rig.PINS:  # a mock pin keeps its whole history
                    del door.pin(name).states[:-1]
            figures.append({"frames": camera.delivered, **decisions, **_held(folder / "state")})
    return figures


def _held(state):
    return {
        "memory_mb": memory_mb(os.getpid(), "VmRSS"),
        "descriptors": len(list(Path("/proc/self/fd").iterdir())),
        "database_kb": (state / "kioskd.db").stat().st_size // 1000,
        "log_kb": (state / "kioskd.db-wal").stat().st_size // 1000,
    }


def crashes(folder, kills=200):
    with Broker(folder) as broker:
        return crash_repeatedly(folder, broker, kills)


PARTS = {each.__name__: each for each in (start, idle, arrivals, flood, soak, crashes)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(PARTS[sys.argv[1]](Path(name), *map(int, sys.argv[2:])), indent=1))
