"""The doors' audit trails, collected at the desk, with a `gap` entry where events are missing."""

import heapq
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

from pydantic import TypeAdapter

from kioskd.errors import KioskdError
from kioskd.fleet.alarms import SiteAlarms
from kioskd.fleet.search import Search
from kioskd.store.audit import READ_PAGE, Event
from kioskd.store.database import Database
from kioskd.store.passages import Passage, Passages
from kioskd.store.retention import mark_used

KEPT_EVENTS_A_DOOR = 1_000_000
MAX_EVENT_CHARS = 8000
EVERYTHING = Search()
Place = tuple[str, int]  # An event's time and id, which is the order of the log
LAST_PLACE: Place = ("\uffff", 0)


class Position(NamedTuple):
    """The last event collected from a door."""

    trail: str | None = None
    seq: int = 0
    time: str | None = None
    number: int = 0


class Page(NamedTuple):
    events: list[Event]  # The newest first
    older: str | None  # Where the next page begins


class Log:
    def __init__(self, db: Database, alarms: SiteAlarms, passages: Passages) -> None:
        self._db, self._alarms, self._passages = db, alarms, passages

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
                    gap = Event(time=event["time"], kind="gap", detail=missing)
                    self._db.run("INSERT INTO gaps VALUES (?)", self._insert(door, number, gap))
                    number += 1
                self._insert(door, number, event)
                if event.get("decision") == "grant" and (person := event.get("person")):
                    mark_used(self._db, person)
                    self._note_passage(door, event)
                if event.get("alarm"):
                    self._alarms.take_event(door, event)
                after = Position(event["trail"], event["seq"], event["time"], number)
            sql = "DELETE FROM events WHERE door = ? AND number <= ?"
            self._db.run(sql, door, after.number - KEPT_EVENTS_A_DOOR)

    def knows(self, person: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM events WHERE person = ? LIMIT 1", person))

    def gaps(self) -> list[Event]:
        sql = "SELECT events.event FROM gaps CROSS JOIN events ON id = gaps.event"
        return [json.loads(event) for (event,) in self._db.run(sql)]

    def page(self, search: Search = EVERYTHING, limit: int = 50, before: str | None = None) -> Page:
        number, _, moment = (before or "").partition(" ")
        if before and not (number.isascii() and number.isdecimal() and len(number) < 18):
            raise KioskdError("bad_search", "That is not a place in the log.")
        last = (moment, int(number)) if before else LAST_PLACE
        places = self._places(search, ("", 0), last, limit + 1, newest_first=True)
        older = "{1} {0}".format(*places[limit - 1]) if places[limit:] else None
        return Page(self._events(places[:limit]), older)

    def newest(self, limit: int | None, search: Search = EVERYTHING) -> Iterator[Event]:
        """The last `limit` events by their doors' clocks, or all of them, oldest first."""
        after: Place = ("", 0)
        if limit is not None:
            places = self._places(search, after, LAST_PLACE, limit + 1, newest_first=True)
            after = places[limit] if places[limit:] else after
        while places := self._places(search, after, LAST_PLACE, READ_PAGE):
            yield from self._events(places)
            after = places[-1]

    def between(self, after_id: int, last_id: int, search: Search = EVERYTHING) -> list[Event]:
        """Those collected in that span."""
        span = "id > ? AND id <= ? AND time >= ? AND time < ?"
        bounds = after_id, last_id, search.since or "", search.until or LAST_PLACE[0]
        rows = [
            row
            for query in search.queries()
            for row in self._db.run(
                f"SELECT id, event FROM events NOT INDEXED WHERE {query.condition} AND {span}",
                *query.values,
                *bounds,
            )
        ]
        return [json.loads(event) for _, event in sorted(rows)]

    def _places(
        self, search: Search, after: Place, before: Place, limit: int, newest_first: bool = False
    ) -> list[Place]:
        after = max(after, (search.since or "", 0))
        before = min(before, (search.until, 0)) if search.until else before
        order = "DESC" if newest_first else "ASC"
        runs = [
            self._db.run(
                f"""SELECT time, id FROM events INDEXED BY {query.by_index} WHERE {query.condition}
                AND (time, id) > (?, ?) AND (time, id) < (?, ?)
                ORDER BY time {order}, id {order} LIMIT ?""",
                *(*query.values, *after, *before, limit),
            )
            for query in search.queries()
        ]
        return list(islice(heapq.merge(*runs, reverse=newest_first), limit))

    def _events(self, places: Sequence[Place]) -> list[Event]:
        sql = "SELECT event FROM json_each(?) CROSS JOIN events ON events.id = value ORDER BY key"
        rows = self._db.run(sql, json.dumps([id_ for _, id_ in places]))
        return [self._db.decoded(event) for (event,) in rows]

    def _note_passage(self, door: str, event: Event) -> None:
        """A door whose clock is ahead must not have the last word for ever."""
        if event.get("direction") and not event.get("shadow"):
            with suppress(ValueError, OverflowError):
                at_s = min(datetime.fromisoformat(event["time"]).timestamp(), time.time())
                row = event["person"], event.get("zone"), event["direction"] == "in", at_s, door
                self._passages.note(_passage().validate_python(row))

    def _insert(self, door: str, number: int, event: Event) -> int:
        sql = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
        text = json.dumps(event | {"door": door})
        if len(text) > MAX_EVENT_CHARS:  # No door may fill the desk's disk.
            essentials = {key: event[key] for key in ("trail", "seq", "time")}
            text = json.dumps(essentials | {"door": door, "kind": "oversized"})
        return self._db.value(sql, door, number, event["time"], event.get("person"), text)


@cache
def _passage() -> TypeAdapter[Passage]:
    return TypeAdapter(Passage)


def _missing(after: Position, event: Event) -> str | None:
    if after.trail and (event["trail"] != after.trail or event["seq"] <= after.seq):
        return f"The door's database was replaced. Any events after {after.seq} in it are lost."
    if event["seq"] > after.seq + 1:
        return f"Events {after.seq + 1} to {event['seq'] - 1} were dropped before being collected."
    return None
