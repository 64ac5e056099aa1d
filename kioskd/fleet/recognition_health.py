"""How well the doors know their people, counted from the log as it grows.

An arrival is a grant by face. It took more than one try if, in the minute before, the same door
refused a face that was theirs or nobody's. Someone who gave up is no arrival: to a door they look
like a stranger, so they count only where the refusal names them or came near them.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from kioskd.access.events import Reason
from kioskd.access.quality import weakness
from kioskd.errors import KioskdError
from kioskd.fleet.desk import Desk
from kioskd.fleet.directory import Directory
from kioskd.fleet.refusals import likely_person
from kioskd.store.audit import Event
from kioskd.store.clock import iso_time

WEEKS, RECENT_WEEKS = 12, 4
RETRY_S = 60
EVENTS_A_TURN, PEOPLE_A_TURN = 500, 25  # Then the loop serves others.
MIN_REFUSALS = 3  # Anyone has a bad day.
FACE_REFUSALS = frozenset(
    {
        *(Reason.UNKNOWN_FACE, Reason.CLOSE_CALL, Reason.NO_CLEAR_VIEW, Reason.TOO_BRIEF),
        *(Reason.FACE_COVERED, Reason.FACE_UNUSABLE, Reason.NO_SIGN_OF_LIFE, Reason.HELD_PICTURE),
        *(Reason.NOT_IN_INFRARED, Reason.CHALLENGE_FAILED, Reason.LIVENESS_UNSURE),
    }
)


class Rate(NamedTuple):
    of: Any  # A door, an hour or a week's Monday
    arrivals: int
    retried: int

    @property
    def first_try(self) -> float | None:
        return 1 - self.retried / self.arrivals if self.arrivals else None


class Struggler(NamedTuple):
    person: str
    refusals: int
    arrivals: int


@dataclass
class Week:
    """Keyed by ("door", name), ("hour", number), ("person", id) and "all"."""

    arrivals: Counter[Hashable] = field(default_factory=Counter)
    retried: Counter[Hashable] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)  # By person


class RecognitionHealth:
    def __init__(self, desk: Desk, directory: Directory) -> None:
        self._desk, self._directory = desk, directory
        self._weeks: dict[date, Week] = defaultdict(Week)
        self._days: dict[date, Counter[tuple[str, int, bool]]] = defaultdict(Counter)
        self._last_refusal: dict[str, tuple[float, str | None]] = {}
        self._faults: dict[str, tuple[str, str | None]] = {}  # By person: their crops, and fault
        self._counted_id = 0
        self._looked_at: object = None
        self.counted = self.looked = False  # Whether the first pass of each is done

    async def count_events(self) -> None:
        db, oldest = self._desk.roster.db, _monday(date.today()) - timedelta(weeks=WEEKS - 1)
        since, last_id = iso_time(time.mktime(oldest.timetuple())), self._desk.roster.log.last_id
        sql = "SELECT event FROM events WHERE id > ? AND id <= ? AND +time >= ? ORDER BY id"
        while self._counted_id < last_id:
            until_id, today = min(self._counted_id + EVENTS_A_TURN, last_id), date.today()
            for (text,) in db.run(sql, self._counted_id, until_id, since):
                self._count(db.decoded(text), today)
            self._counted_id = until_id
            await asyncio.sleep(0)
        for tallies, first in ((self._weeks, oldest), (self._days, date.today())):
            for day in [day for day in tallies if day < first]:
                del tallies[day]
        self.counted = True

    async def look_at_faces(self) -> None:
        people = self._desk.roster.people
        if (change := people.last_change) == self._looked_at:
            return
        due = [
            (each.person.id, each.faces)
            for each in self._directory.everyone()
            if each.faces and each.faces != self._faults.get(each.person.id, ("",))[0]
        ]
        for start in range(0, len(due), PEOPLE_A_TURN):
            batch = {known: people.crops(known[0]) for known in due[start : start + PEOPLE_A_TURN]}
            faults = await asyncio.to_thread(list, map(_fault_of, batch.values()))
            for (person_id, faces), fault in zip(batch, faults, strict=True):
                self._faults[person_id] = faces, fault
        self._looked_at, self.looked = change, True

    def today(self, doors: Iterable[str], granted: bool) -> list[int]:
        """For each hour."""
        hours, chosen = [0] * 24, set(doors)
        for (door, hour, was_granted), count in self._days[date.today()].items():
            if was_granted == granted and door in chosen:
                hours[hour] += count
        return hours

    def by_week(self) -> list[Rate]:
        weeks = ((monday, self._weeks[monday]) for monday in _mondays(WEEKS))
        return [Rate(monday, week.arrivals["all"], week.retried["all"]) for monday, week in weeks]

    def overall(self) -> Rate:
        return self._recent(None, "all")

    def by_hour(self) -> list[Rate]:
        return [self._recent(hour, ("hour", hour)) for hour in range(24)]

    def by_door(self) -> list[Rate]:
        """The worst first."""
        rates = (self._recent(door, ("door", door)) for door in self._desk.roster.doors())
        return sorted((rate for rate in rates if rate.arrivals), key=lambda r: r.first_try or 0)

    def strugglers(self, limit: int) -> list[Struggler]:
        refused: Counter[str] = Counter()
        for monday in _mondays(RECENT_WEEKS):
            refused.update(self._weeks[monday].refused)
        found = (
            Struggler(person_id, count, self._recent(None, ("person", person_id)).arrivals)
            for person_id, count in refused.most_common()
            if count >= MIN_REFUSALS and self._desk.roster.people.stamp(person_id).present
        )
        return list(islice(found, limit))

    def weak_enrolments(self) -> dict[str, str]:
        """What is wrong with every one of their faces."""
        known = ((each, self._faults.get(each.person.id)) for each in self._directory.everyone())
        return {each.person.id: it[1] for each, it in known if it and it[1] and it[0] == each.faces}

    def _recent(self, of: object, key: Hashable) -> Rate:
        weeks = [self._weeks[monday] for monday in _mondays(RECENT_WEEKS)]
        return Rate(of, sum(w.arrivals[key] for w in weeks), sum(w.retried[key] for w in weeks))

    def _count(self, event: Event, today: date) -> None:
        if event.get("kind") != "access":
            return
        try:
            at_s = datetime.fromisoformat(event["time"]).timestamp()
            local = datetime.fromtimestamp(at_s)
        except (ValueError, OverflowError):
            return
        door, granted, day = event["door"], event.get("decision") == "grant", local.date()
        if day >= today and not (granted and event.get("direction") == "out"):
            self._days[day][door, local.hour, granted] += 1
        if "face" not in str(event.get("method")):
            return
        week, person = self._weeks[_monday(day)], likely_person(event)
        if granted:
            keys = "all", ("door", door), ("hour", local.hour), ("person", person)
            refused_s, whose = self._last_refusal.pop(door, (0, None))
            retried = 0 <= at_s - refused_s <= RETRY_S and whose in (person, None)
            for key in keys:
                week.arrivals[key] += 1
                if retried:
                    week.retried[key] += 1
        elif str(event.get("reason")) in FACE_REFUSALS:
            self._last_refusal[door] = at_s, person
            if person:
                week.refused[person] += 1


def _fault_of(crops: list[bytes]) -> str | None:
    try:
        return weakness(crops)
    except KioskdError:
        return "unreadable"


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())


def _mondays(count: int) -> list[date]:
    """Oldest first, to this week's."""
    this_week = _monday(date.today())
    return [this_week - timedelta(weeks=back) for back in reversed(range(count))]
