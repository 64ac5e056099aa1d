"""The real daemon on a thread, with mock pins, a camera that tests feed, and a desk."""

import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache

import cv2

from kioskd.access.credentials import digest_secrets
from kioskd.access.enrolment import sample_photos
from kioskd.access.people import new_person
from kioskd.daemon.settings import Settings
from kioskd.daemon.wiring import open_daemon
from kioskd.errors import KioskdError
from kioskd.hardware.pins import pin_factory
from kioskd.lab.simulation import visits
from kioskd.match.matcher import load_matcher
from kioskd.mqtt.envelope import sign
from kioskd.mqtt.keys import SigningKey
from kioskd.store.keys import TrustedKeys
from kioskd.store.state import LOCAL, Store
from kioskd.store.templates import as_faces
from tests.support.broker import Listener, wait_until

DOOR = "front"
ADA, BO, STRANGER = 1, 6, 8  # generated people
PINS = {"relay": 17, "door_contact": 27, "exit_button": 22, "grant_light": 23, "deny_light": 24}


@cache
def photos_of(number):
    return [cv2.imencode(".jpg", photo)[1].tobytes() for photo in visits.photos(number)]


@cache
def faces_of(number):
    matcher = load_matcher()
    labelled = [(str(index), photo) for index, photo in enumerate(photos_of(number))]
    return as_faces(matcher, sample_photos(matcher, labelled).samples)


@cache
def frames_of(number, seconds=0.6):
    return list(visits.visit(number, seconds))


@cache
def empty_frames():
    return list(visits.empty_doorway(0.2))


def enrol(state, person_id, number=None, secrets=(), **details):
    with Store(state, create=True) as store:
        details |= digest_secrets(dict(secrets), store.credentials.salt)
        faces = None if number is None else faces_of(number)
        store.put(new_person(person_id).changed(**details), faces, LOCAL)


class FedCamera:
    """Loops the frames that it was last shown."""

    def __init__(self, fps=50):
        self.frame_s = 1 / fps
        self.unplugged = False
        self.delivered = 0
        self.show(empty_frames())

    def show(self, frames):
        self._frames = deque(frames)

    def open(self):
        pass

    def read(self):
        time.sleep(self.frame_s)
        if self.unplugged:
            raise KioskdError("camera_fault", "The camera is unplugged.")
        frames = self._frames
        frames.rotate(-1)
        self.delivered += 1
        return frames[-1]

    def close(self):
        pass


def door_settings(state, **tables):
    """Liveness is off unless asked for: most tests are about what follows a match."""
    pins = PINS | {"factory": "mock", "pulse_s": 0.1} | tables.pop("pins", {})
    tables = {"recognition": {"liveness": "off"}} | tables
    return Settings(door=DOOR, state_dir=state, pins=pins, **tables)


class RunningDoor:
    def __init__(self, settings, camera=None):
        self.settings = settings
        self.camera = camera or FedCamera()
        self._pins = pin_factory("mock")
        self._pins.reset()
        self._started, self._ended = Future(), Future()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        self.daemon = self._started.result(120)
        self.on_loop(lambda: None)
        return self

    def __exit__(self, *_):
        self.daemon.stop()
        self.daemon.inbox.wake()
        self._thread.join()
        self._ended.result()

    def _run(self):
        try:
            with open_daemon(self.settings, self.camera) as daemon:
                self._started.set_result(daemon)
                daemon.run()
            self._ended.set_result(None)
        except BaseException as error:
            (self._ended if self._started.done() else self._started).set_exception(error)

    def on_loop(self, work):
        """Run `work` on the daemon's own thread, and return its value."""
        done = Future()
        self.daemon.inbox.post(lambda: done.set_result(work()))
        return done.result(30)

    def pin(self, name):
        return self._pins.pin(PINS[name])

    def pulses(self, name="relay"):
        return sum(change.state for change in self.pin(name).states)

    def press_exit_button(self):
        self.pin("exit_button").drive_low()
        self.pin("exit_button").drive_high()

    def events(self, kind):
        events = self.on_loop(lambda: list(self.daemon.store.audit.newest(None)))
        return [event for event in events if event["kind"] == kind]

    def next_decision(self, cause):
        """The event that follows from calling `cause`."""
        before = len(self.events("access"))
        cause()
        return wait_until(lambda: self.events("access")[before:])[0]

    def visit(self, number):
        """Stand at the door for eight frames, leave, and return the decision."""
        return self.next_decision(lambda: self.come_and_go(number))

    def come_and_go(self, number):
        for frames, present in ((frames_of(number), True), (empty_frames(), False)):
            self.camera.show(frames)
            wait_until(lambda present=present: self.on_loop(self._sees_a_face) == present)
            self.wait_for_frames(8)

    def _sees_a_face(self):
        return bool(self.daemon.pipeline.faces)

    def wait_for_frames(self, count):
        """Until the loop has taken that many, however loaded the machine is."""
        for _ in range(count):
            wait_until(lambda delivered=self.camera.delivered: self.camera.delivered > delivered)
            self.on_loop(lambda: None)

    def wait_for_fault(self, part):
        return wait_until(lambda: self.daemon.health.faults.get(part))

    def wait_until_clear(self, part):
        wait_until(lambda: part not in self.daemon.health.faults)


class Commander:
    """Signs commands for one door, and hears all that it says."""

    def __init__(self, key, listener):
        self.key = key
        self.listener = listener
        self.on = listener.on

    def send(self, command):
        command_id, message = sign(self.key, DOOR, command)
        self.listener.connection.publish(f"kioskd/{DOOR}/command", message)
        return command_id

    def reply_to(self, command_id):
        return next((reply for reply in self.on("reply") if reply["id"] == command_id), None)

    def ask(self, command):
        command_id = self.send(command)
        return wait_until(lambda: self.reply_to(command_id))

    def status(self, wanted=lambda status: status["online"]):
        """The latest status, once it is as wanted."""
        return wait_until(lambda: [s for s in self.on("status")[-1:] if wanted(s)])[0]


@contextmanager
def commander_on(broker, folder):
    """With the `[mqtt]` table for a door that obeys it."""
    key, file = SigningKey.generate("admin-1"), folder / "trusted-keys.json"
    trusted = TrustedKeys(version=1, keys={key.name: key.trusted_as("admin")})
    file.write_text(trusted.model_dump_json())
    with Listener(broker.settings, [f"kioskd/{DOOR}/+"]) as listener:
        table = dict(broker.settings) | {"trusted_keys_file": file}
        yield Commander(key, listener), table
