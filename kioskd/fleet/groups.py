"""Groups decide which doors hold a person, and at what hours they open."""

from collections.abc import Iterable

from kioskd.access.people import Name, Person, new_person
from kioskd.access.schedule import Schedule
from kioskd.config import Section
from kioskd.mqtt.topics import DoorName

ALL_DOORS = "all-doors"


class Group(Section):
    name: Name
    doors: tuple[DoorName, ...] | None = None  # None is every door, those added later too.
    schedule: Schedule = ()

    def includes(self, door: str) -> bool:
        return self.doors is None or door in self.doors


def new_member(person_id: str) -> Person:
    return new_person(person_id).changed(groups=[ALL_DOORS])


def door_group(door: str) -> str:
    """The built-in group that opens just this door, at any time."""
    return f"door:{door}"


def built_in(doors: Iterable[str]) -> dict[str, Group]:
    groups = [Group(name=door_group(door), doors=(door,)) for door in doors]
    return {group.name: group for group in (Group(name=ALL_DOORS), *groups)}


def hours_at(door: str, groups: Iterable[Group]) -> tuple[str, ...] | None:
    """The hours that any of these groups gives. Empty is any time; None is never."""
    schedules = [group.schedule for group in groups if group.includes(door)]
    if not schedules:
        return None
    if not all(schedules):
        return ()
    return tuple(dict.fromkeys(window for schedule in schedules for window in schedule))
