"""What signed commands can make the door do. Everything here runs on the main loop."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from kioskd.access.door_rules import DoorRules
from kioskd.access.enrolment import CameraEnrolment, Sample
from kioskd.access.events import Decision, Factor
from kioskd.access.portal import Orders
from kioskd.arrays import Image
from kioskd.daemon.door import Door
from kioskd.daemon.health import Health
from kioskd.daemon.inbox import Inbox
from kioskd.daemon.pipeline import Pipeline
from kioskd.daemon.policy import RESTORED, Policy
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.store.audit import Event
from kioskd.store.templates import Templates

ENROLMENT_S = 45


@dataclass
class CameraSession:
    """An enrolment at the door's own camera. While it lasts, it gets every face."""

    enrolment: CameraEnrolment
    done: Callable[[list[Sample] | KioskdError], None]
    ends_s: float
    prompt: str = "look_at_camera"

    def offer(self, image: Image, faces: list[Face], now_s: float) -> None:
        self.prompt = self.enrolment.offer(image, faces, now_s)


class Controls:
    def __init__(
        self,
        door: Door,
        pipeline: Pipeline,
        policy: Policy,
        templates: Templates,
        health: Health,
        inbox: Inbox,
    ) -> None:
        self._door = door
        self._pipeline, self._gatekeeper = pipeline, pipeline.gatekeeper
        self._policy = policy
        self._matcher, self._gallery = templates.matcher, templates.gallery
        self._rules: DoorRules | None = None
        self._health = health
        self._inbox = inbox
        self._tell_host: Callable[[Decision], None] | None = None
        self.session: CameraSession | None = None
        door.listeners.append(self._answer_host)

    def check_unlock(self) -> None:
        self._refuse_in_shadow()
        if self._policy.lockdown:
            raise KioskdError("lockdown", "The door is locked down; lift that first.")
        if self._policy.awaits_desk:
            raise KioskdError("out_of_contact", RESTORED)
        if self._door.pins.settings.relay is None:
            raise KioskdError("no_lock", "This door has no lock: pins.relay is not set.")

    def unlock(self) -> None:
        self.check_unlock()
        self._door.unlock_remotely()

    def shut(self) -> None:
        """Until the state is next followed. It needs no disk."""
        self._door.follow(Orders(lockdown=True), None, self._door.shadow)

    def follow_state(self) -> None:
        """Bring the running door to the state on its disk."""
        try:
            rules = self._policy.rules
            orders, wall_s = self._policy.orders()
        except KioskdError:
            self.shut()
            raise
        if self._door.storage_fault:  # It could not take a lockdown, nor record an opening.
            orders = Orders(orders.lockdown)
        self._door.follow(orders, wall_s, bool(rules.shadow))
        if rules != self._rules:
            assert rules.liveness and rules.risk  # They are in force.
            self._rules, self._gallery.risk = rules, rules.risk
            decisions = self._pipeline.retune(rules.mode == "atm", rules.liveness, time.monotonic())
            self._door.conclude(*decisions)
        self._door.save()

    def cancel_verify(self) -> None:
        if self._tell_host:  # After the claim itself, which may still be in the inbox.
            self._inbox.post(self._drop_hosts_claim)

    def _drop_hosts_claim(self) -> None:
        if self._gatekeeper.claim and self._gatekeeper.claim.by == Factor.HOST:
            self._door.conclude(*self._gatekeeper.cancel_claim(time.monotonic()))

    def verify(self, person: str, done: Callable[[Decision], None]) -> None:
        self._refuse_in_shadow()
        self._refuse_if_busy()
        self._tell_host = done
        # A refusal comes at once, and must not be recorded inside the command's transaction.
        self._inbox.post(
            lambda: self._door.conclude(
                *self._gatekeeper.name(person, Factor.HOST, time.monotonic())
            )
        )

    def enrol_from_camera(self, done: Callable[[list[Sample] | KioskdError], None]) -> None:
        self._refuse_if_busy()
        if fault := self._health.faults.get("camera"):
            raise KioskdError("camera_fault", fault)
        self.session = CameraSession(
            CameraEnrolment(self._matcher), done, time.monotonic() + ENROLMENT_S
        )

    def tick(self, now_s: float) -> None:
        session = self.session
        if session and session.enrolment.done:
            self.session = None
            session.done(session.enrolment.samples)
        elif session and now_s >= session.ends_s:
            self.session = None
            sentence = f"Too few good frames in {ENROLMENT_S} s; the last advice: {session.prompt}."
            if (askew := session.enrolment.askew) and not session.enrolment.samples:
                sentence = f"The camera's picture is {askew}. `kioskd doctor` gives the setting."
            session.done(KioskdError("enrolment_timed_out", sentence))

    def _answer_host(self, decision: Decision, _: Event | None) -> None:
        if self._tell_host and Factor.HOST in decision.method.factors:
            tell_host, self._tell_host = self._tell_host, None
            tell_host(decision)

    def _refuse_in_shadow(self) -> None:
        if self._door.shadow:
            raise KioskdError("shadow_mode", "This door is in shadow mode, and opens nothing.")

    def _refuse_if_busy(self) -> None:
        if self._tell_host or self.session:
            raise KioskdError("busy", "The door is busy with another verification or enrolment.")
