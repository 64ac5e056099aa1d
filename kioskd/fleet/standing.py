"""Where and when someone, or a group, may enter: what every change ends by showing."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from kioskd.access.people import Person
from kioskd.fleet.roster import Roster
from kioskd.fleet.site_rules import Hours

NAMED_DOORS = 12


class Standing(NamedTuple):
    person: Person
    doors: dict[str, Hours]
    lost: list[str]  # Doors that the change has taken away
    at_doors: dict[str, str]  # What was taken from them at a door itself

    @classmethod
    def of(cls, roster: Roster, person: Person, before: Person | None = None) -> "Standing":
        doors, had = (
            roster.site.access(person.groups),
            roster.site.access(before.groups if before else ()),
        )
        limits = roster.memories.limits(person.id).items()
        at_doors = {door: str(limit) for (door, _), limit in limits if limit}
        return cls(person, doors, sorted(had.keys() - doors.keys()), at_doors)

    @property
    def sentences(self) -> list[str]:
        person = self.person
        who = f"{person.id} ({person.name})" if person.name else person.id
        limits = [f"only {'; '.join(person.schedule)}"] if person.schedule else []
        ends = ("from", person.valid_from), ("until", person.valid_until)
        limits += [f"{word} {moment.isoformat(' ', 'minutes')}" for word, moment in ends if moment]
        verb = "is suspended, and would otherwise have" if person.suspended else "has"
        lines = [f"{who} {verb} {', '.join([describe_access(self.doors), *limits])}."]
        lines += [f"{who} has lost {listed(self.lost)}."] if self.lost else []
        return lines + [
            f"At {door} they are {how}, as was done there." for door, how in self.at_doors.items()
        ]


def describe_access(doors: Mapping[str, Hours]) -> str:
    by_hours = defaultdict(list)
    for door, hours in doors.items():
        by_hours[hours].append(door)
    parts = [
        f"{listed(names)} ({', '.join(hours) or 'any time'})" for hours, names in by_hours.items()
    ]
    return "; ".join(parts) or "no door"


def listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMED_DOORS} more" if names[NAMED_DOORS:] else ""
    return ", ".join(names[:NAMED_DOORS]) + more
