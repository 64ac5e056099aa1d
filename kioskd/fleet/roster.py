"""The site's people, groups and doors, kept at the desk."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.fleet.groups import Group, built_in
from kioskd.fleet.log import Log
from kioskd.fleet.settings import load_fleet_settings
from kioskd.store.clock import Clock
from kioskd.store.database import Database
from kioskd.store.holders import Holders
from kioskd.store.people import Faces, People
from kioskd.store.schema import PEOPLE_TABLES

ROSTER_NAME = "roster.db"
MIGRATIONS = [
    PEOPLE_TABLES
    + """
CREATE TABLE doors (name TEXT PRIMARY KEY, owed_lockdown INTEGER NOT NULL DEFAULT 0);
CREATE TABLE groups (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,             -- In order of collection
    door TEXT NOT NULL,
    number INTEGER NOT NULL,            -- Counts one door's events, across its trails
    time TEXT NOT NULL,
    person TEXT,
    event TEXT NOT NULL,
    UNIQUE (door, number)
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_person ON events (person, time) WHERE person IS NOT NULL;
CREATE TABLE gaps (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE);
"""
]


class Roster:
    def __init__(self, folder: Path) -> None:
        self.settings = load_fleet_settings(folder)
        self.db = Database(folder / ROSTER_NAME, MIGRATIONS)
        self.clock = Clock(self.db)
        self.people = People(self.db)
        self.holders = Holders(self.people)
        self.log = Log(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def doors(self) -> list[str]:
        return [name for (name,) in self.db.run("SELECT name FROM doors ORDER BY name")]

    def require_doors(self, names: Sequence[str]) -> None:
        if unknown := set(names) - set(self.doors()):
            sentence = f"No door is called {unknown.pop()!r}. See `kioskd fleet status`."
            raise KioskdError("unknown_door", sentence)

    def add_door(self, name: str) -> None:
        self.db.run("INSERT OR IGNORE INTO doors (name) VALUES (?)", name)

    def remove_door(self, name: str) -> None:
        self.db.run("DELETE FROM doors WHERE name = ?", name)

    def owe_lockdown(self, doors: Sequence[str], owed: bool) -> None:
        """A door that misses a lockdown gets it at its next sync."""
        with self.db.transaction():
            for door in doors:
                self.db.run("UPDATE doors SET owed_lockdown = ? WHERE name = ?", owed, door)

    def is_owed_lockdown(self, door: str) -> bool:
        return bool(self.db.value("SELECT owed_lockdown FROM doors WHERE name = ?", door))

    def groups(self) -> dict[str, Group]:
        """Those that the administrator has made; `built_in` has the rest."""
        rows = self.db.run("SELECT name, record FROM groups ORDER BY name")
        return {name: Group.model_validate_json(record) for name, record in rows}

    def set_group(self, group: Group) -> None:
        """Its members get new versions, since what each door must hold of them changes."""
        if group.name in built_in([]) or group.name.startswith("door:"):
            raise KioskdError("bad_group", f"{group.name!r} is built in, and cannot be changed.")
        self.require_doors(group.doors or ())
        with self.db.transaction():
            self.db.run("REPLACE INTO groups VALUES (?, ?)", group.name, group.model_dump_json())
            for person in self._members(group.name):
                self.people.put(person, self.people.next_version(person.id))

    def remove_group(self, name: str) -> None:
        with self.db.transaction():
            if not self.db.run("DELETE FROM groups WHERE name = ? RETURNING name", name):
                raise KioskdError("unknown_group", f"No group is called {name!r}.")
            for person in self._members(name):
                rest = [group for group in person.groups if group != name]
                self.people.put(person.changed(groups=rest), self.people.next_version(person.id))

    def put(self, person: Person, faces: Faces | None, version: int | None = None) -> None:
        """Without `faces`, they keep those that they have."""
        with self.db.transaction():
            before = self.people.get(person.id)
            joined = set(person.groups) - set(before.groups if before else ())
            sql = "SELECT name FROM groups UNION ALL SELECT 'door:' || name FROM doors"
            if unknown := joined - {name for (name,) in self.db.run(sql)} - set(built_in([])):
                sentence = f"No group is called {unknown.pop()!r}. See `kioskd fleet groups`."
                raise KioskdError("unknown_group", sentence)
            self.holders.refuse_shared(person)
            self.people.put(person, version or self.people.next_version(person.id), faces)

    def revoke(self, person_id: str) -> None:
        with self.db.transaction():
            held = self.people.holding(person_id)
            if held.present or not held.version:
                self.people.remove(person_id, self.people.next_version(person_id))

    def _members(self, group: str) -> list[Person]:
        return [person for person in self.people if group in person.groups]
