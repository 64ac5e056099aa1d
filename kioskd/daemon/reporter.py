"""Tells the screen, the broker and systemd how things stand."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from kioskd.access.backoff import DOOR
from kioskd.access.events import Decision, Method
from kioskd.arrays import Image
from kioskd.daemon.controls import Controls
from kioskd.daemon.door import Door
from kioskd.daemon.health import Health
from kioskd.daemon.pipeline import Pipeline
from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.link import Remote
from kioskd.daemon.screen.state import ScreenState, at_the_door
from kioskd.errors import KioskdError
from kioskd.hardware import systemd
from kioskd.hardware.cameras.picture import is_black
from kioskd.match.gallery import Gallery
from kioskd.mqtt import messages
from kioskd.store.audit import Event
from kioskd.store.people import People

if TYPE_CHECKING:  # The web server takes time and memory that a door with no screen should not pay.
    from kioskd.daemon.screen.server import Screen


@dataclass
class Reporter:
    door: Door
    pipeline: Pipeline
    controls: Controls
    policy: Policy
    health: Health
    people: People
    gallery: Gallery
    remote: Remote | None
    screen: "Screen | None"
    _lockdown: bool = False
    is_black: bool = False  # the last frame
    _takes_passes: bool = False
    _covered: bool = False
    _is_down: bool = False
    _rules: dict[str, Any] | None = None
    _summary: str = ""
    _stranger_rate: float | None = None

    def announce(self, decision: Decision, event: Event | None) -> None:
        if self.remote and event:
            self.remote.publish_access(event)
        # Someone who leaves by a reader is behind the screen, and a stranger may be before it.
        is_leaving = event and event["direction"] == "out" and decision.method is Method.CARD
        if self.screen and not is_leaving:
            name = None
            with suppress(KioskdError):
                person = self.people.get(decision.person) if decision.person else None
                name = person.display_name if person else None
            wait_s = self.pipeline.gatekeeper.backoff.wait_s(
                decision.person or DOOR, time.monotonic()
            )
            self.screen.announce(decision.granted, decision.reason, name, wait_s)

    def show(self, image: Image | None) -> None:
        if image is not None:  # A covered camera still sends frames.
            self.is_black = is_black(image)
        if self.screen is None:
            return
        # It lasts until there is light, even if one fault of the camera's ends before the next.
        self._covered = self.is_black and (self._is_down or self._covered)
        session, image = self.controls.session, None if self._covered else image
        faces = () if image is None else self.pipeline.faces
        if session:
            self.screen.show(ScreenState(image, faces, session.prompt, session.enrolment.progress))
        elif self.door.stands_open and not self.pipeline.gatekeeper.claim:
            self.screen.show(ScreenState(image, faces, self.door.lock.portal.mode))
        elif self._lockdown:
            self.screen.show(ScreenState(image, faces, "locked_down"))
        else:
            state = at_the_door(self.pipeline, image, time.monotonic())
            if self._takes_passes and not (state.prompt or state.faces):
                state = replace(state, prompt="face_or_pass")
            self.screen.show(replace(state, covered=self.is_black))

    def report(self, camera_ok: bool) -> None:
        with suppress(KioskdError):  # The status matters most when the database has failed.
            self._lockdown, self._rules = self.policy.lockdown, self.policy.rules.stated
            if self.screen:
                self.screen.language = self.policy.language
                self._takes_passes = self.policy.takes_passes
        self._is_down = not camera_ok
        if not camera_ok:
            self.show(None)
        if self.health.summary != self._summary:
            self._summary = self.health.summary
            systemd.notify(f"STATUS={self._summary}")
        if self.remote:
            if not self.pipeline.faces:  # After enrolments it takes a while to estimate.
                self._stranger_rate = self.gallery.stranger_rate()
            self.remote.set_health(
                messages.Health(
                    faults=dict(self.health.faults),
                    camera_ok=camera_ok,
                    lockdown=self._lockdown,
                    rules=self._rules,
                    shadow=self.door.shadow,
                    door_open=self.door.lock.portal.door_open,
                    portal=self.door.lock.portal.mode,
                    tampered=self.door.lock.portal.tampered,
                    unlocked=self.door.pins.unlocked,
                    stranger_rate=self._stranger_rate,
                )
            )
