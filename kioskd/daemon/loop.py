"""The main loop. It alone owns the decisions and the database, so a removal cannot race a grant."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kioskd.access.events import DoorEvent, Reason
from kioskd.daemon.claims import Claims
from kioskd.daemon.controls import Controls
from kioskd.daemon.door import Door
from kioskd.daemon.health import Health
from kioskd.daemon.inbox import Inbox
from kioskd.daemon.memory import return_free_pages
from kioskd.daemon.pipeline import Divert, Pipeline, learn_from
from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.link import Remote
from kioskd.daemon.reporter import Reporter
from kioskd.errors import KioskdError
from kioskd.hardware import systemd
from kioskd.hardware.cameras.camera import Camera, Frame
from kioskd.store.state import Store
from kioskd.store.templates import Templates

log = logging.getLogger(__name__)

CHECK_EVERY_S = 0.5
HOUSEKEEP_EVERY_S = 60
STALE_FRAME_S = 1


@dataclass
class Daemon:
    inbox: Inbox
    store: Store
    templates: Templates
    camera: Camera
    infrared: Camera | None
    pipeline: Pipeline
    door: Door
    claims: Claims
    controls: Controls
    remote: Remote | None
    health: Health
    reporter: Reporter
    policy: Policy
    _running: bool = True
    _covered: bool = False
    _checked_s: float = -math.inf
    _housekept_s: float = -math.inf

    def run(self) -> None:
        self.door.note(DoorEvent("started"))
        self._check(time.monotonic())
        systemd.notify("READY=1")
        log.info("Ready. Faces enrolled: %d.", len(self.templates.gallery))
        while self._running:
            self._turn(rung=self.inbox.wait(CHECK_EVERY_S))
        self.door.conclude(*self.pipeline.gatekeeper.stop(time.monotonic()))
        self.door.lock.stop()
        with self._surviving_storage():
            self.door.note(patiently=True)
            self.door.save()
        self._poll_remote()

    def stop(self) -> None:
        """Safe in a signal handler, as it takes no lock: the loop notices on its next turn."""
        self._running = False

    def _turn(self, rung: bool) -> None:
        for job in self.inbox.take():
            with self._surviving_storage():
                job()
        with self._surviving_storage():
            if rung and not self.door.storage_fault and self.door.backlog.waiting:
                self.door.note()
                self.door.save()
            if frame := self.camera.take():
                self._see(frame)
            self.controls.tick(time.monotonic())
        if (now_s := time.monotonic()) - self._checked_s >= CHECK_EVERY_S:
            self._check(now_s)
        elif rung or self.pipeline.faces:  # An empty frame leaves nothing to send.
            self._poll_remote()

    def _poll_remote(self) -> None:
        if self.remote:
            with self._surviving_storage():
                self.remote.poll()

    def _see(self, frame: Frame) -> None:
        if time.monotonic() - frame.taken_s > STALE_FRAME_S:
            return
        if self.infrared and (beside := self.infrared.take()):
            self.pipeline.liveness.see_infrared(*beside)
        self.pipeline.liveness.driven_stops = self.camera.driven_stops(frame.taken_s)
        if not (self.controls.session or self.door.stands_open):
            self.claims.look_for_pass(*frame)
        decisions = self.pipeline.process(*frame, self._diversion(frame.taken_s))
        self.door.conclude(*decisions)
        learn_from(decisions, frame.image, self.pipeline, self.templates)
        if visitor := self.pipeline.gatekeeper.visitor:
            self.camera.meter(frame, visitor.box)
        self.health.report({"vision": self.pipeline.fault}, frame.taken_s)
        self.reporter.show(frame.image)

    def _diversion(self, now_s: float) -> Divert | None:
        """Who takes the faces instead of the gatekeeper. The doorway is still learnt meanwhile."""
        if session := self.controls.session:
            return session.offer
        needs_no_face = self.door.stands_open or now_s < self.claims.walking_in_until_s
        return (lambda *_: None) if needs_no_face and not self.pipeline.gatekeeper.claim else None

    def _check(self, now_s: float) -> None:
        self._checked_s, gatekeeper = now_s, self.pipeline.gatekeeper
        faults = {
            "camera": self.camera.fault(now_s),
            "infrared": self.infrared.fault(now_s) if self.infrared else None,
            "scene": self.pipeline.liveness.fault(now_s),
            "broker": self.remote.fault if self.remote else None,
        } | self.door.faults
        self.health.report(faults, now_s)
        was_covered, self._covered = (
            self._covered,
            bool(faults["camera"]) and self.reporter.is_black,
        )
        if self._covered and not was_covered:
            self.door.backlog.notice(DoorEvent("camera_covered"))
        if faults["camera"]:
            self.door.conclude(*gatekeeper.cut_short(Reason.CAMERA_FAULT, now_s))
        self.door.conclude(*gatekeeper.tick(now_s))
        with self._surviving_storage():
            self.controls.follow_state()
            self.templates.refresh()
            doubts = {"clock": self.store.clock.now().doubt, "rules": self.policy.fault}
            self.health.report(doubts, now_s)
            if now_s - self._housekept_s >= HOUSEKEEP_EVERY_S:
                self._housekept_s = now_s
                return_free_pages()
                self.policy.housekeep()
        self.door.note(*self.health.news(now_s))
        self.reporter.report(camera_ok=not faults["camera"])
        self._poll_remote()
        # Fed from here, so that a stuck loop or a stuck camera driver gets the process restarted.
        if not self.camera.is_hung(now_s):
            systemd.notify("WATCHDOG=1")

    @contextmanager
    def _surviving_storage(self) -> Iterator[None]:
        """The exit button and the status outlive the database. Any other error ends the process."""
        try:
            yield
        except KioskdError as error:
            self.health.report({"storage": str(error)}, time.monotonic())
