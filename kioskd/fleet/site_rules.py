"""All that the desk decides apart from its people: groups, doors, holidays, cards and keys."""

import hashlib
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any

from kioskd.access.door_rules import DoorRules
from kioskd.access.people import Name
from kioskd.access.routine import Routine
from kioskd.access.schedule import Schedule, shared_hours
from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.fleet.calendars import Calendar
from kioskd.fleet.history import ORIGIN, History, digest_of, merged
from kioskd.mqtt.topics import DoorName
from kioskd.store.keys import TrustedKey, TrustedKeys

ALL_DOORS = "all-doors"
EVERY_DOOR = "*"  # Under `lockdowns`, for doors that are added later.
TABLES = (
    "groups",
    "doors",
    "rules",
    "routines",
    "holidays",
    "lockdowns",
    "cards",
    "keys",
    "shut_out",
)
NO_ROUTINE = Routine()
Hours = tuple[str, ...]


class Group(Section):
    name: Name
    doors: tuple[DoorName, ...] | None = None  # None is every door, those added later too.
    schedule: Schedule = ()

    def includes(self, door: str) -> bool:
        return self.doors is None or door in self.doors

    def stricter(self, other: "Group") -> "Group":
        hours = shared_hours(self.schedule, other.schedule)
        doors = other.doors if self.doors is None else tuple(filter(other.includes, self.doors))
        return Group(name=self.name, doors=() if hours is None else doors, schedule=hours or ())


class DoorIdentity(Section):
    """From its certificate."""

    key: str = ""
    serial: str = ""


class BlockedCard(Section):
    person: str | None = None  # Whose it was
    reported: bool = False  # Named as lost, and not merely taken from its holder.


def door_group(door: str) -> str:
    """The built-in group that opens just this door, at any time."""
    return f"door:{door}"


class SiteRules(Section):
    groups: dict[str, Group] = {}
    doors: dict[str, DoorIdentity] = {}
    rules: dict[str, DoorRules] = {}
    routines: dict[str, Routine] = {}
    holidays: dict[str, Calendar] = {}
    lockdowns: dict[str, bool] = {}
    cards: dict[str, BlockedCard] = {}
    keys: dict[str, TrustedKey] = {}
    shut_out: dict[str, str] = {}
    keys_version: int = 0
    history: History = {}

    @cached_property
    def digest(self) -> str:
        return digest_of(self)

    @cached_property
    def trusted(self) -> TrustedKeys:
        return TrustedKeys(version=self.keys_version, keys=self.keys)

    @cached_property
    def holiday_dates(self) -> tuple[date, ...]:
        return tuple(sorted({day for calendar in self.holidays.values() for day in calendar.days}))

    @cached_property
    def all_groups(self) -> dict[str, Group]:
        own = [Group(name=door_group(door), doors=(door,)) for door in self.doors]
        return {group.name: group for group in (Group(name=ALL_DOORS), *own)} | self.groups

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Every value, under `table/key`."""
        return {
            f"{table}/{key}": value
            for table in TABLES
            for key, value in getattr(self, table).items()
        }

    @classmethod
    def of(cls, fields: dict[str, Any], history: History, keys_version: int) -> "SiteRules":
        tables: dict[str, Any] = {table: {} for table in TABLES}
        for field, value in fields.items():
            table, _, key = field.partition("/")
            if value is not None:
                tables[table][key] = value
        doors = tables["doors"].items()
        tables["doors"] = {name: it for name, it in doors if it.serial not in tables["shut_out"]}
        return cls(**tables, history=history, keys_version=keys_version)

    def require_doors(self, names: Iterable[str]) -> None:
        if unknown := set(names) - self.doors.keys():
            sentence = f"No door is called {unknown.pop()!r}. See `kioskd.fleet.survey`."
            raise KioskdError("unknown_door", sentence)

    def group_named(self, name: str) -> str:
        """The group's own spelling, whatever the case of `name`."""
        if name in self.all_groups:
            return name
        alike = [known for known in self.all_groups if known.casefold() == name.casefold()]
        if len(alike) != 1:
            sentence = f"No group is called {name[:80]!r}. See `kioskd fleet groups`."
            raise KioskdError("unknown_group", sentence)
        return alike[0]

    def routine_at(self, door: str) -> Routine:
        return self.routines.get(door, NO_ROUTINE)

    def is_locked(self, door: str) -> bool:
        return self.lockdowns.get(door, self.lockdowns.get(EVERY_DOOR, False))

    def lockdown_id(self, door: str) -> str:
        changes = [self.history.get(f"lockdowns/{key}") for key in (door, EVERY_DOOR)]
        return hashlib.sha256(repr(changes).encode()).hexdigest()[:16] if any(changes) else ""

    def hours_at(self, door: str, groups: Iterable[str]) -> Hours | None:
        """The hours that any of these groups gives. Empty is any time; None is never."""
        known = (self.all_groups[name] for name in groups if name in self.all_groups)
        schedules = [group.schedule for group in known if group.includes(door)]
        if not schedules:
            return None
        if not all(schedules):
            return ()
        return tuple(dict.fromkeys(window for schedule in schedules for window in schedule))

    def access(self, groups: Iterable[str]) -> dict[str, Hours]:
        groups = list(groups)
        found = {door: self.hours_at(door, groups) for door in sorted(self.doors)}
        return {door: hours for door, hours in found.items() if hours is not None}

    def gives_no_more(self, group: str, than: Iterable[str]) -> bool:
        had, everywhere = self.access(than), self.all_groups[group].doors is None
        if everywhere and all(
            self.all_groups[n].doors is not None for n in than if n in self.all_groups
        ):
            return False  # It would give doors that are added later.
        return all(
            door in had and shared_hours(hours, had[door]) == hours
            for door, hours in self.access([group]).items()
        )

    def merge(self, other: "SiteRules", may_open: bool) -> "SiteRules":
        theirs, their_history = other.fields, other.history
        if other.keys_version > self.keys_version:  # Dropped before histories were kept.
            gone = {f"keys/{name}": ORIGIN for name in self.keys if name not in other.keys}
            their_history = gone | their_history
        fields, history = merged(
            self.fields, self.history, theirs, their_history, _stricter, may_open
        )
        if not may_open:  # A recovered desk has made its own.
            own = ("doors/", "keys/")
            fields = {field: value for field, value in fields.items() if not field.startswith(own)}
            fields |= {
                field: value for field, value in self.fields.items() if field.startswith(own)
            }
        result = SiteRules.of(fields, history, 0)
        later = other if may_open and other.keys_version > self.keys_version else self
        keys, version = result.keys, later.keys_version + 1
        if not any(key.role == "admin" for key in keys.values()):
            keys = self.keys
        if keys == later.keys and (
            self.keys == other.keys or self.keys_version != other.keys_version
        ):
            keys, version = later.keys, later.keys_version
        return result.changed(keys=keys, keys_version=version)


def _stricter(field: str, mine: Any, theirs: Any) -> Any:
    table = field.partition("/")[0]
    if table == "routines" and not (mine and theirs):
        return (mine or theirs).stricter(NO_ROUTINE)
    if table in ("groups", "rules", "routines", "holidays") and mine and theirs:
        return mine.stricter(theirs)
    if table == "doors" and mine and theirs:
        return mine
    # A group, a door or a key opens by being there. The rest close.
    return None if table in ("groups", "doors", "keys") else mine or theirs
