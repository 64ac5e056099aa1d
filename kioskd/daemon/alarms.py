"""The door's open alarms. Raising one waits for nothing: not the disk, the broker or the loop."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from kioskd.access.alarms import MAX_OPEN_OF_A_KIND, SENTENCES, Alarm
from kioskd.access.events import DoorEvent
from kioskd.store.clock import iso_time
from kioskd.store.database import Database
from kioskd.store.door_state import OPEN_ALARMS

log = logging.getLogger(__name__)

SAME_ALARM_S = 300  # A rattling door is one alarm. After this it is news again.
Listener = Callable[[Sequence[Alarm], Alarm | None], None]


class Alarms:
    def __init__(self, set_relay: Callable[[bool], None]) -> None:
        self._listener: Listener = lambda *_: None
        self.muted = False
        self.fault: str | None = None
        self._set_relay = set_relay
        self._stored: dict[str, Alarm] = {}
        self._unsaved: dict[str, Alarm] = {}
        self._raised_s: dict[str, float] = {}
        self._guard = threading.Lock()
        self._teller = ThreadPoolExecutor(1, "alarms")  # Even the journal can block.

    @property
    def open(self) -> tuple[Alarm, ...]:
        with self._guard:
            return _newest(self._stored | self._unsaved)

    def listen(self, listener: Listener) -> None:
        """It is told of all that are open, and of any that has just been raised."""
        self._listener = listener
        for raised_while_starting in self.open:
            listener(self.open, raised_while_starting)

    def raise_for(self, event: DoorEvent, at_s: float) -> Alarm:
        """From any thread."""
        what, now_s = (event.kind, event.person, event.detail), time.monotonic()
        with self._guard:
            known = self._stored | self._unsaved
            self._raised_s = {
                id_: raised_s
                for id_, raised_s in self._raised_s.items()
                if id_ in known and now_s - raised_s < SAME_ALARM_S
            }
            recent = (known[id_] for id_ in self._raised_s)
            if same := next((a for a in recent if (a.kind, a.person, a.detail) == what), None):
                alarm = same.model_copy(update={"repeats": same.repeats + 1})
            else:
                alarm = Alarm(id=secrets.token_hex(6), time=iso_time(at_s), **vars(event))
                self._raised_s[alarm.id] = now_s
            self._unsaved[alarm.id] = alarm
        self._tell_soon(alarm)
        return alarm

    def settle(self, db: Database) -> None:
        """On the loop: save the new ones, and drop those that anyone has acknowledged."""
        with self._guard:
            unsaved = dict(self._unsaved)
        if unsaved:
            with db.transaction():
                db.write(OPEN_ALARMS, _newest({a.id: a for a in db.read(OPEN_ALARMS)} | unsaved))
        stored = {alarm.id: alarm for alarm in db.read(OPEN_ALARMS)}
        with self._guard:
            changed, self._stored = stored != self._stored, stored
            self._unsaved = {id_: a for id_, a in self._unsaved.items() if a != unsaved.get(id_)}
        if changed or self.fault:
            self._tell_soon(None)

    def mute(self, muted: bool) -> None:
        if muted != self.muted:
            self.muted = muted
            self._tell_soon(None)

    def close(self) -> None:
        self._teller.shutdown()

    def _tell_soon(self, raised: Alarm | None) -> None:
        with suppress(RuntimeError):  # The door is stopping.
            self._teller.submit(self._tell, raised)

    def _tell(self, raised: Alarm | None) -> None:
        alarms = self.open
        try:
            self._set_relay(not self.muted and any(alarm.sounds for alarm in alarms))
            self.fault = None
        except OSError as error:
            self.fault = f"The alarm relay cannot be driven: {error.strerror}."
        self._listener(alarms, raised)
        if raised:  # The name stays in the audit trail, whose keeping the site controls.
            log.warning("ALARM %s (%s): %s.", raised.kind, raised.id, SENTENCES[raised.kind])


def _newest(alarms: dict[str, Alarm]) -> tuple[Alarm, ...]:
    """By kind, so that no flood of one can push out another."""
    kinds = {alarm.kind for alarm in alarms.values()}
    of_kind = ([a.id for a in alarms.values() if a.kind == kind] for kind in kinds)
    kept = {id_ for ids in of_kind for id_ in ids[-MAX_OPEN_OF_A_KIND:]}
    return tuple(alarm for alarm in alarms.values() if alarm.id in kept)
