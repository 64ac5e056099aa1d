"""Who is inside, as far as the doors have said."""

from typing import NamedTuple

from kioskd.errors import KioskdError
from kioskd.fleet.roster import Roster
from kioskd.store.clock import iso_time


class Inside(NamedTuple):
    person: str
    name: str | None
    zone: str
    door: str
    since: str


class Muster(NamedTuple):
    inside: list[Inside]
    unheard: dict[str, str]  # door: why
    uncounted: list[str]  # Doors that stand open, and so see nobody pass

    @property
    def sentences(self) -> list[str]:
        return [
            f"{len({each.person for each in self.inside})} inside.",
            *(f"Not heard from {door}: {why}" for door, why in sorted(self.unheard.items())),
            *(f"{door} stands open, and counts nobody." for door in self.uncounted),
        ]


def people_inside(roster: Roster, zone: str | None) -> list[Inside]:
    """Nobody drops off with time: at a fire, one name too many is the lesser harm."""
    zones = roster.passages.zones()
    if zone and zone not in zones:  # A misspelt one must not read as empty.
        sentence = f"Nobody has passed into {zone[:70]!r}. The zones are: {', '.join(zones)}."
        raise KioskdError("unknown_zone", sentence)
    passages = [each for each in roster.passages.inside() if zone in (None, each.zone)]
    names = roster.names.of_all(each.person for each in passages)
    inside = (
        Inside(each.person, names.get(each.person), each.zone, each.door, iso_time(each.time_s))
        for each in passages
    )
    return sorted(inside, key=lambda each: (each.zone, (each.name or each.person).casefold()))
