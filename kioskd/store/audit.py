"""The audit trail: every event, numbered without gaps. It is also the outbox for the broker."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, Required, TypedDict, Unpack, cast

from kioskd.access.events import Decision, DoorEvent
from kioskd.store.clock import Clock, iso_time
from kioskd.store.database import Database
from kioskd.store.notes import TRAIL
from kioskd.store.retention import mark_used

KEPT_EVENTS = 200_000  # About 45 MB, or a year of a busy door.
# A query left open, as by `log | less`, would keep removed faces in the write-ahead log.
READ_PAGE = 2000

ChangeKind = Literal[
    "enrolled",
    "updated",
    "removed",
    "exported",
    "captured",
    "restored",
    "lockdown_on",
    "lockdown_off",
    "unlock_ordered",
    "verify_ordered",
    "rules_changed",
    "keys_changed",
    "clock_trusted",
    "routine_changed",
    "alarm_acknowledged",
]


class Circumstances(TypedDict, total=False):
    direction: str
    zone: str
    reader: str
    alarm: str  # Its id
    detail: str | None


class Event(Circumstances, total=False):
    """An entry as it is stored and sent. It stays a mapping, so that it keeps the fields that a
    newer door adds, and so that a million are read in seconds.
    """

    trail: str
    seq: int
    time: Required[str]
    kind: Required[str]
    person: str | None
    # Of a Decision
    decision: Literal["grant", "deny"]
    reason: str
    method: str
    other_faces: int
    shadow: bool
    quality: dict[str, float] | None
    nearest: str | None
    margin: float | None
    # Of a Change
    by: str
    actor: str | None
    # Added at the desk
    door: str
    name: str | None
    local_time: str


@dataclass(frozen=True)
class Change:
    """Something done to the door, `by` a signing key's name, `(local)` or `(retention)`."""

    kind: ChangeKind
    by: str
    person: str | None = None
    actor: str | None = None  # The administrator who used that key


class AuditTrail:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        # A replacement door counts from 1 again, in a trail with another name.
        self.trail: str = db.read(TRAIL)

    @property
    def last_seq(self) -> int:
        return self._db.value("SELECT coalesce(max(seq), 0) FROM events")

    def record(
        self,
        happening: Decision | DoorEvent | Change,
        shadow: bool = False,
        at_s: float | None = None,
        **more: Unpack[Circumstances],
    ) -> Event:
        """On disk when this returns, or when the transaction around it ends."""
        with self._db.transaction():
            seq, now = self.last_seq + 1, self._clock.remember()
            time = iso_time(now.wall_s if at_s is None else at_s)
            event: dict[str, Any] = {"trail": self.trail, "seq": seq, "time": time}
            if isinstance(happening, Decision):
                event |= {"kind": "access", "decision": happening.decision, "shadow": shadow}
                if happening.granted and happening.person:
                    mark_used(self._db, happening.person)
            event |= asdict(happening) | more
            event |= event.pop("explanation", None) or {}
            sql = "INSERT INTO events VALUES (?, ?, ?)"
            self._db.run(sql, seq, happening.person, json.dumps(event))
            self._db.run("DELETE FROM events WHERE seq <= ?", seq - KEPT_EVENTS)
        return cast(Event, event)

    def after(self, seq: int, limit: int, person: str | None = None) -> list[Event]:
        sql = f"SELECT event FROM events WHERE {_whose(person)} AND seq > ?2 ORDER BY seq LIMIT ?3"
        return [self._db.decoded(event) for (event,) in self._db.run(sql, person, seq, limit)]

    def newest(self, limit: int | None, person: str | None = None) -> Iterator[Event]:
        """The last `limit` events, or all of them, oldest first."""
        sql = f"SELECT seq FROM events WHERE {_whose(person)} ORDER BY seq DESC LIMIT 1 OFFSET ?2"
        seq = 0 if limit is None else self._db.value(sql, person, limit) or 0
        while page := self.after(seq, READ_PAGE, person):
            yield from page
            seq = page[-1]["seq"]


def _whose(person: str | None) -> str:
    return "person = ?1" if person else "?1 IS NULL"
