"""The whole daemon on generated faces: `python -m bench.door start|idle|flood|soak|crashes`.

Each run has a real broker and database, 1,000 people, mock pins and a simulated camera.
"""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from kioskd.access.people import new_person
from kioskd.lab.broker import Broker
from kioskd.lab.simulation import visits
from kioskd.mqtt.commands import Enroll, Unlock
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.signing import sign
from kioskd.store import audit
from kioskd.store.state import LOCAL, Store
from kioskd.store.templates import as_array
from tests.support import door as rig
from tests.support.broker import wait_until
from tests.support.crashes import crash_repeatedly

PEOPLE = 1000
FPS = 15


def fill(state):
    """Two visitors, among people whose templates are random vectors."""
    rig.enrol(state, "ada", rig.ADA)
    rig.enrol(state, "bo", rig.BO)
    faces, rng = rig.faces_of(rig.ADA), np.random.default_rng(0)
    samples, width = as_array(faces.vectors).shape
    with Store(state) as store, store.db.transaction():
        for number in range(PEOPLE - 2):
            vectors = rng.normal(size=width) + 0.5 * rng.normal(size=(samples, width))
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            invented = faces._replace(vectors=[v.tobytes() for v in vectors.astype(np.float32)])
            store.put(new_person(f"person {number}"), invented, LOCAL)
    return state


def memory_mb(pid, field):
    after_name = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2]
    return round(int(after_name.split()[0]) / 1024)


def start(folder, broker):
    """`kioskd run` itself: time to READY=1, and peak memory after a visit."""
    visits.save_frames(rig.frames_of(rig.ADA, 3), folder / "frames")
    fill(folder / "state")
    settings = "state_dir='state'\ncamera.source='frames'\npins={factory='mock', relay=17}\n"
    settings += f"mqtt={{host='127.0.0.1', port={broker.port}}}\n"
    figures = {}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(120)
        for name, more in [("plain", "")] * 3 + [("with the screen", "screen.port=0")] * 2:
            (folder / "door.toml").write_text(settings + more)
            command = [sys.executable, "-m", "kioskd", "run", "--config", folder / "door.toml"]
            began_s = time.monotonic()
            environment = os.environ | {"NOTIFY_SOCKET": str(folder / "notify")}
            with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as daemon:
                try:
                    while systemd.recv(4096) != b"READY=1":
                        pass
                    ready_s = round(time.monotonic() - began_s, 2)
                    time.sleep(2)
                    run = {"ready_s": ready_s, "peak_mb": memory_mb(daemon.pid, "VmHWM")}
                    figures.setdefault(name, []).append(run)
                finally:
                    daemon.terminate()
    return figures


def idle(folder, broker, seconds=15):
    """CPU of every thread, on a noisy picture of an empty doorway."""
    with rig.commander_on(broker, folder) as (desk, mqtt):
        settings = rig.door_settings(fill(folder / "state"), mqtt=mqtt, recognition={})
        with rig.RunningDoor(settings, rig.FedCamera(FPS)) as door:
            door.camera.show(list(visits.empty_doorway(2)))
            desk.status()
            time.sleep(1)
            before_s = time.process_time()
            time.sleep(seconds)
            return {"percent_of_a_core": round(100 * (time.process_time() - before_s) / seconds, 2)}


def flood(folder, broker, seconds=8):
    """From the capture of the frame that decides a visit to the lock's pulse, and lost frames."""
    portraits = [cv2.resize(photo, None, fx=5, fy=5) for photo in visits.photos(9, 20)]
    photos = [
        cv2.imencode(".jpg", p, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes() for p in portraits
    ]
    with rig.commander_on(broker, folder) as (desk, mqtt):
        signer = desk.keyring.signer
        forged = sign(signer, rig.DOOR, Unlock())[1][:-8] + b"AAAAAAAA"
        enrolments = [
            sign(signer, rig.DOOR, Enroll(person="new", version=n, photos=photos, replace=True))[1]
            for n in range(1, seconds + 1)
        ]
        loads = {
            "quiet": [],
            "1,000 forged commands a second": [forged] * 1000 * seconds,
            f"{len(enrolments[0]) / 1e6:.1f} MB enrolment of 20 photos each second": enrolments,
        }
        desk.listener.connection.stop()  # it would share this process with the door
        settings = rig.door_settings(fill(folder / "state"), mqtt=mqtt)
        with rig.RunningDoor(settings, rig.FedCamera(FPS)) as door:
            door.camera.show(rig.frames_of(rig.ADA) + rig.frames_of(rig.BO))
            return {name: under(door, broker, load, seconds) for name, load in loads.items()}


def under(door, broker, messages, seconds):
    """Every frame is timed to the end of its turn, so one that decides is among them."""
    delays_ms, see = [], door.daemon._see

    def timed(frame):
        see(frame)
        delays_ms.append(1000 * (time.monotonic() - frame.taken_s))

    sender = multiprocessing.get_context("spawn").Process(
        target=send, args=(broker.settings, messages, seconds)
    )
    grants, delivered = len(door.events("access")), door.camera.delivered
    door.daemon._see = timed
    sender.start()
    sender.join()
    del door.daemon._see
    return {
        "median_ms": round(np.median(delays_ms), 1),
        "worst_ms": round(max(delays_ms), 1),
        "frames_skipped": max(door.camera.delivered - delivered - len(delays_ms), 0),
        "decisions": len(door.events("access")) - grants,
        "updates": len(door.events("enrolled") + door.events("updated")) - PEOPLE,
    }


def send(settings, messages, seconds):
    connection = Connection(settings, ["unused"])
    connection.start()
    wait_until(lambda: connection.connected)
    began_s = time.monotonic()
    for index, message in enumerate(messages):
        time.sleep(max(began_s + seconds * index / len(messages) - time.monotonic(), 0))
        connection.publish(f"kioskd/{rig.DOOR}/command", message)
    time.sleep(max(began_s + seconds - time.monotonic(), 0))
    connection.stop()


class HastyCamera(rig.FedCamera):
    """Gives the next frame as soon as the last was taken, and moves the clock on by one frame."""

    def __init__(self, frames):
        super().__init__()
        self.frames = cycle(frames)
        self.taken = threading.Event()
        self.now_s = time.monotonic()

    def read(self):
        self.taken.wait(1)
        self.taken.clear()
        self.now_s += 1 / FPS
        self.delivered += 1
        return next(self.frames)


def soak(folder, broker, frames=1_000_000):
    """A visit every 100 frames, with liveness. The trail is cut to 2,000 events to fill early."""
    audit.KEPT_EVENTS = 2000
    empty = (rig.empty_frames() * 100)[:85]
    camera = HastyCamera([f for who in (1, 2, 3) for f in rig.frames_of(who, 1) + empty])
    state, figures = fill(folder / "state"), []
    time.monotonic = lambda: camera.now_s
    settings = rig.door_settings(state, mqtt=dict(broker.settings), recognition={})
    with rig.RunningDoor(settings, camera) as door:
        see = door.daemon._see
        door.daemon._see = lambda frame: (see(frame), camera.taken.set())
        for tenth in range(1, 11):
            while camera.delivered < frames * tenth // 10:
                time.sleep(1)
                for name in rig.PINS:  # a mock pin keeps its whole history
                    door.pin(name).clear_states()
            figures.append(
                {
                    "frames": camera.delivered,
                    "events": door.on_loop(lambda: door.daemon.store.audit.last_seq) - PEOPLE,
                    "memory_mb": memory_mb(os.getpid(), "VmRSS"),
                    "descriptors": len(list(Path("/proc/self/fd").iterdir())),
                    "disk_kb": sum(file.stat().st_size for file in state.iterdir()) // 1024,
                }
            )
    return figures


def crashes(folder, broker, kills=200):
    return crash_repeatedly(folder, broker, kills)


if __name__ == "__main__":
    measure = {each.__name__: each for each in (start, idle, flood, soak, crashes)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        print(json.dumps(measure(Path(name), broker, *map(int, sys.argv[2:])), indent=1))
