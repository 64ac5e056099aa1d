"""The doors' audit trails, collected at the desk, with a `gap` entry where events are missing."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kioskd.store.audit import READ_PAGE, Event
from kioskd.store.database import Database
from kioskd.store.retention import mark_used

KEPT_EVENTS_A_DOOR = 1_000_000
MAX_EVENT_CHARS = 8000


class Position(NamedTuple):
    """The last event collected from a door."""

    trail: str | None = None
    seq: int = 0
    time: str | None = None
    number: int = 0


class Log:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def last_id(self) -> int:
        return self._db.value("SELECT coalesce(max(id), 0) FROM events")

    def position(self, door: str) -> Position:
        sql = "SELECT event, number FROM events WHERE door = ? ORDER BY number DESC LIMIT 1"
        for text, number in self._db.run(sql, door):
            event = json.loads(text)
            return Position(event["trail"], event["seq"], event["time"], number)
        return Position()

    def add(self, door: str, after: Position, events: Sequence[Event]) -> None:
        """They are filed under the door that was asked, whatever door they name."""
        with self._db.transaction():
            if self.position(door) != after:
                return  # Another process has just collected them.
            for event in events:
                number = after.number + 1
                if missing := _missing(after, event):
                    gap = {"time": event["time"], "kind": "gap", "detail": missing}
                    self._db.run("INSERT INTO gaps VALUES (?)", self._insert(door, number, gap))
                    number += 1
                self._insert(door, number, event)
                if event.get("decision") == "grant" and event.get("person"):
                    mark_used(self._db, event["person"])
                after = Position(event["trail"], event["seq"], event["time"], number)
            sql = "DELETE FROM events WHERE door = ? AND number <= ?"
            self._db.run(sql, door, after.number - KEPT_EVENTS_A_DOOR)

    def knows(self, person: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM events WHERE person = ? LIMIT 1", person))

    def gaps(self) -> list[Event]:
        sql = "SELECT events.event FROM gaps CROSS JOIN events ON id = gaps.event"
        return [json.loads(event) for (event,) in self._db.run(sql)]

    def newest(
        self, limit: int | None, person: str | None = None, doors: Sequence[str] = ()
    ) -> Iterator[Event]:
        """The last `limit` events by their doors' clocks, or all of them, oldest first."""
        chosen, values = _choosing(person, doors)
        after = ("", 0)
        if limit is not None:
            sql = f"SELECT time, id FROM events WHERE {chosen} ORDER BY time DESC, id DESC"
            after = next(iter(self._db.run(f"{sql} LIMIT 1 OFFSET ?", *values, limit)), after)
        sql = f"""SELECT time, id, event FROM events WHERE {chosen} AND (time, id) > (?, ?)
            ORDER BY time, id LIMIT {READ_PAGE}"""
        while page := self._db.run(sql, *values, *after):
            yield from (self._db.decoded(event) for _, _, event in page)
            after = page[-1][:2]

    def between(
        self, after_id: int, last_id: int, person: str | None = None, doors: Sequence[str] = ()
    ) -> list[Event]:
        chosen, values = _choosing(person, doors)
        sql = f"SELECT event FROM events WHERE {chosen} AND id > ? AND id <= ? ORDER BY id"
        return [json.loads(event) for (event,) in self._db.run(sql, *values, after_id, last_id)]

    def _insert(self, door: str, number: int, event: Event) -> int:
        sql = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
        text = json.dumps(event | {"door": door})
        if len(text) > MAX_EVENT_CHARS:  # No door may fill the desk's disk.
            essentials = {key: event[key] for key in ("trail", "seq", "time")}
            text = json.dumps(essentials | {"door": door, "kind": "oversized"})
        return self._db.value(sql, door, number, event["time"], event.get("person"), text)


def _choosing(person: str | None, doors: Sequence[str]) -> tuple[str, list[object]]:
    conditions = {
        "person = ?": person,
        # The plus keeps SQLite on the index by time, or each page would sort the door's events.
        "+door IN (SELECT value FROM json_each(?))": doors and json.dumps(doors),
    }
    given = {condition: value for condition, value in conditions.items() if value}
    return " AND ".join(given) or "true", list(given.values())


def _missing(after: Position, event: Event) -> str | None:
    if after.trail and (event["trail"] != after.trail or event["seq"] <= after.seq):
        return f"The door's database was replaced. Any events after {after.seq} in it are lost."
    if event["seq"] > after.seq + 1:
        return f"Events {after.seq + 1} to {event['seq'] - 1} were dropped before being collected."
    return None
