"""The roster's people, searched a page at a time."""

import time
from collections import Counter
from typing import NamedTuple

from kioskd.access.people import Person
from kioskd.access.rules import instant_s
from kioskd.fleet.roster import Roster
from kioskd.store.names import searchable

PAGE = 50


class DirectoryEntry(NamedTuple):
    words: str  # Their name and id, by which they are sorted and found
    person: Person
    faces: str  # The crops' digest


class Found(NamedTuple):
    people: list[DirectoryEntry]
    total: int


def state_of(person: Person, now_s: float | None = None) -> str:
    now_s = now_s or time.time()
    if person.suspended:
        return "suspended"
    if person.valid_until and instant_s(person.valid_until, None) < now_s:
        return "ended"
    if person.valid_from and instant_s(person.valid_from, None) > now_s:
        return "not started"
    return "active" if person.groups else "no door"


class Directory:
    """It keeps everyone in memory, and reads only those who have changed, in any process."""

    def __init__(self, roster: Roster) -> None:
        self._people = roster.people
        self._change = 0
        self._by_id: dict[str, DirectoryEntry] = {}
        self._sorted: list[DirectoryEntry] = []

    def everyone(self) -> list[DirectoryEntry]:
        changed, self._change = self._people.changed_since(self._change)
        for person_id, stamp in changed.items():
            if person := self._people.get(person_id):
                words = searchable(f"{person.name or ''} {person_id}")
                self._by_id[person_id] = DirectoryEntry(words, person, stamp.faces)
            else:
                self._by_id.pop(person_id, None)
        if changed:
            self._sorted = sorted(self._by_id.values(), key=lambda each: each.words)
        return self._sorted

    def search(self, typed: str = "", group: str = "", state: str = "", start: int = 0) -> Found:
        found, now_s = self.everyone(), time.time()
        for word in set(searchable(typed).split()):
            found = [each for each in found if word in each.words]
        if group:
            found = [each for each in found if group in each.person.groups]
        if state == "no face":
            found = [each for each in found if not each.faces]
        elif state:
            found = [each for each in found if state_of(each.person, now_s) == state]
        return Found(found[start : start + PAGE], len(found))

    def group_sizes(self) -> Counter[str]:
        return Counter(group for each in self.everyone() for group in each.person.groups)
