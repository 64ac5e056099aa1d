"""Acts on decisions, always in this order: record, lock, publish."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from kioskd.access.backoff import Backoff
from kioskd.access.contact import DoorContact
from kioskd.access.events import Decision, DoorEvent, Reason
from kioskd.errors import KioskdError
from kioskd.hardware.pins import Pins
from kioskd.store.audit import Event
from kioskd.store.notes import FAILURES
from kioskd.store.state import Store

log = logging.getLogger(__name__)

MAX_UNRECORDED = 1000


class Door:
    def __init__(self, store: Store, backoff: Backoff, pins: Pins, shadow: bool) -> None:
        self._store = store
        self._backoff = backoff
        self.shadow = shadow
        self._contact = DoorContact(
            bool(pins.door_open), pins.settings.held_open_s, time.monotonic()
        )
        self._unrecorded: deque[Decision | DoorEvent] = deque(maxlen=MAX_UNRECORDED)
        self.pins = pins
        self.storage_fault: str | None = None
        # Told of each decision that took effect, with its event unless that could not be recorded.
        self.listeners: list[Callable[[Decision, Event | None], None]] = []

    def conclude(self, *decisions: Decision) -> None:
        for decision in decisions:
            self._conclude(decision)

    def unlock_remotely(self) -> None:
        if self._record(DoorEvent("remote_unlock")) is None:
            raise KioskdError(
                "storage_failed", "The unlock could not be recorded, so was not made."
            )
        self._unlock()

    def let_out(self) -> None:
        """Nothing keeps a person in: not a lockdown, shadow mode, or a disk that cannot record."""
        self.note(DoorEvent("exit_button"))
        self._unlock()

    def moved(self, is_open: bool, at_s: float) -> None:
        self.note(*self._contact.moved(is_open, at_s))

    def tick(self, now_s: float) -> None:
        self.note(*self._contact.tick(now_s))
        self._save_failures()

    def note(self, *events: Decision | DoorEvent) -> None:
        """What cannot be recorded now waits in memory. Trying again is how the disk is probed."""
        self._unrecorded += events
        while self._unrecorded and self._record(self._unrecorded[0]):
            self._unrecorded.popleft()

    def _conclude(self, decision: Decision) -> None:
        event = self._record(decision)
        if event is None:
            if decision.granted:
                decision = replace(decision, reason=Reason.STORAGE_FAILED)
            self._unrecorded.append(decision)
        # The name stays in the audit trail, whose keeping the site controls.
        log.info("%s by %s: %s", decision.decision, decision.method, decision.reason)
        if decision.granted:
            self._unlock(in_earnest=not self.shadow)
        if self.shadow:
            return
        self.pins.signal(decision.granted)
        for listener in self.listeners:
            listener(decision, event)

    def _record(self, happening: Decision | DoorEvent) -> Event | None:
        try:
            with self._store.db.transaction():
                # With the decision, so that pulling the plug after a failure does not undo it.
                self._save_failures()
                event = self._store.audit.record(happening, self.shadow)
        except KioskdError as error:
            self.storage_fault = str(error)
            return None
        self.storage_fault = None
        return event

    def _save_failures(self) -> None:
        self._store.db.write(FAILURES, self._backoff.failures)

    def _unlock(self, in_earnest: bool = True) -> None:
        """Even in shadow mode, a door opened after a grant was not forced."""
        self._contact.unlocked(until_s=time.monotonic() + self.pins.settings.pulse_s)
        if in_earnest:
            self.pins.pulse()
