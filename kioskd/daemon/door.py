"""Acts on decisions, always in this order: record, lock, publish."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kioskd.access.alarms import SpoofCounter
from kioskd.access.backoff import Backoff
from kioskd.access.cards import Card, read_card
from kioskd.access.events import Decision, DoorEvent, Reason
from kioskd.access.gatekeeper import SPOOFS
from kioskd.access.portal import MAY_STAY_OPEN, Orders
from kioskd.access.routine import Way
from kioskd.daemon.alarms import Alarms
from kioskd.daemon.backlog import Backlog, Happening
from kioskd.daemon.ways import Presented, Ways
from kioskd.errors import KioskdError
from kioskd.hardware.card_bits import to_bits
from kioskd.hardware.lock import PortalDriver
from kioskd.hardware.pins import Pins
from kioskd.hardware.reader import Panel, Reader
from kioskd.store import database
from kioskd.store.audit import Circumstances, Event
from kioskd.store.notes import FAILURES
from kioskd.store.state import Store

log = logging.getLogger(__name__)


@dataclass
class Door:
    store: Store
    backoff: Backoff
    ways: Ways
    pins: Pins
    lock: PortalDriver
    backlog: Backlog
    alarms: Alarms
    panel: Panel | None = None
    readers: Sequence[Reader] = ()
    storage_fault: str | None = None
    # Told of each decision that took effect, with its event unless that could not be recorded.
    listeners: list[Callable[[Decision, Event | None], None]] = field(default_factory=list)
    _held_since_s: float | None = None
    _spoofs: SpoofCounter = field(default_factory=SpoofCounter)

    @property
    def shadow(self) -> bool:
        return self.lock.portal.shadow

    @property
    def stands_open(self) -> bool:
        return self.lock.portal.mode in MAY_STAY_OPEN and self.lock.portal.released

    @property
    def faults(self) -> dict[str, str | None]:
        return {
            "lock": self.lock.fault,
            "pins": self.pins.fault or self.alarms.fault,
            "panel": self.panel.fault if self.panel else None,
            "storage": self.storage_fault,
        } | {reader.settings.part: reader.fault for reader in self.readers}

    def follow(self, orders: Orders, wall_s: float | None, shadow: bool) -> None:
        self.lock.set_shadow(shadow)
        self.alarms.mute(shadow)
        self.lock.follow(orders, wall_s)
        self._show_lock()

    def conclude(self, *decisions: Decision) -> None:
        for decision in decisions:
            self._conclude(decision)

    def unlock_remotely(self) -> None:
        if self._record(Happening(DoorEvent("remote_unlock"), time.time(), {})) is None:
            raise KioskdError(
                "storage_failed", "The unlock could not be recorded, so was not made."
            )
        if not self.lock.admit():
            raise KioskdError("lock_fault", self.lock.fault or "The door is locked down.")

    def note(self, *events: DoorEvent, patiently: bool = False) -> None:
        """What cannot be recorded now waits in memory. Trying again is how the disk is probed."""
        for event in events:
            self.backlog.notice(event)
        waiting = self.backlog.waiting
        if not patiently and self._would_wait():
            return
        while waiting and self._record(waiting[0]):
            waiting.popleft()

    def save(self) -> None:
        if not self._would_wait():
            self.alarms.settle(self.store.db)
            self._save_failures()

    def signal(self, granted: bool, reader_name: str | None) -> None:
        """At that reader, or with none named, at every reader on the camera's side."""
        for reader in self.readers:
            settings = reader.settings
            if settings.name == reader_name or not (
                reader_name or self.ways.is_behind_camera(settings)
            ):
                reader.signal(granted)

    def _would_wait(self) -> bool:
        """A loop that sat behind another writer would be late to hear a duress PIN."""
        if not (self.backlog.waiting and self.store.db.is_held()):
            self._held_since_s = None
            return False
        self._held_since_s = self._held_since_s or time.monotonic()
        if time.monotonic() - self._held_since_s > database.BUSY_TIMEOUT_S:
            self.storage_fault = f"{self.store.db.path} cannot be used: database is locked."
        return True

    def _conclude(self, decision: Decision) -> None:
        way, card = self.ways.of(decision.person), None
        if decision.reason in SPOOFS and self._spoofs.is_repeated(time.monotonic()):
            self.backlog.notice(DoorEvent("repeated_spoofs"))
        if decision.granted and self.panel:
            decision, card = self._for_panel(decision, self.panel)
        decision, event = self._record_decision(decision, way)
        if decision.granted and (failure := self._let_through(decision, way, card)):
            decision, event = self._record_decision(replace(decision, reason=failure), way)
        self.ways.presented.pop(decision.person, None)
        # The name stays in the audit trail, whose keeping the site controls.
        log.info("%s by %s: %s", decision.decision, decision.method, decision.reason)
        if self.shadow:
            return
        if not (decision.granted and self.panel):  # The panel has yet to decide.
            self.pins.signal(decision.granted)
            self.signal(decision.granted, way.reader)
        self._show_lock()
        for listener in self.listeners:
            listener(decision, event)

    def _for_panel(self, decision: Decision, panel: Panel) -> tuple[Decision, Card | None]:
        """The card that they showed, or else the number that is kept for them."""
        card = self.ways.presented.get(decision.person, Presented()).card
        with suppress(KioskdError):
            if not card and (kept := self.store.people.require(decision.person or "").panel_card):
                card = read_card(kept)
            if card:
                to_bits(card, panel.card_bits)
                return decision, card
        return replace(decision, reason=Reason.NO_PANEL_CARD), None

    def _let_through(self, decision: Decision, way: Way, card: Card | None) -> Reason | None:
        """Even in shadow mode the portal is told: a door opened after a grant was not forced."""
        if self.panel and card and not self.shadow:
            try:
                self.panel.send(card)
            except KioskdError:
                return Reason.PANEL_FAULT
            return None
        self.ways.note_grant(decision.person)
        is_staff = False
        with suppress(KioskdError):
            is_staff = not self.store.people.require(decision.person or "").visitor
        admitted = self.lock.admit(counts_as_first_in=is_staff and way.direction == "in")
        return None if admitted else Reason.LOCK_FAULT

    def _record_decision(self, decision: Decision, way: Way) -> tuple[Decision, Event | None]:
        more = Circumstances(direction=way.direction, zone=way.zone)
        if way.reader:
            more["reader"] = way.reader
        happening = Happening(decision, time.time(), more)
        if event := self._record(happening):
            return decision, event
        if decision.granted:
            decision = replace(decision, reason=Reason.STORAGE_FAILED)
        self.backlog.waiting.append(happening._replace(what=decision))
        return decision, None

    def _record(self, happening: Happening) -> Event | None:
        (what, at_s, more), is_passback = happening, False
        try:
            with self.store.db.transaction():
                # With the decision, so that pulling the plug after a failure does not undo it.
                self._save_failures()
                if isinstance(what, Decision) and what.granted and what.person and not self.shadow:
                    is_passback = bool(self.ways.passback(what.person))
                    self.ways.note_passage(what.person, self.ways.of(what.person), at_s)
                event = self.store.audit.record(what, self.shadow, at_s, **more)
                if is_passback:
                    self.store.audit.record(DoorEvent("passback", what.person, more["zone"]))
        except KioskdError as error:
            self.storage_fault = str(error)
            return None
        self.storage_fault = None
        return event

    def _save_failures(self) -> None:
        self.store.db.write(FAILURES, self.backoff.failures)

    def _show_lock(self) -> None:
        for reader in self.readers:
            reader.show_released(self.lock.portal.released)
