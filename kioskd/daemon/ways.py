"""Which way each person at the door is going, and whether they are already there."""

from collections.abc import Callable
from typing import NamedTuple

from kioskd.access.cards import Card
from kioskd.access.portal import Portal
from kioskd.access.routine import Routine, Way
from kioskd.hardware.reader import ReaderSettings
from kioskd.store.passages import Passage
from kioskd.store.state import Store


class Presented(NamedTuple):
    reader: ReaderSettings | None = None
    card: Card | None = None


class Ways:
    def __init__(self, store: Store) -> None:
        self._store = store
        # By whom it named, until their decision. None is for what named nobody.
        self.presented: dict[str | None, Presented] = {}
        self.portal: Callable[[], Portal | None] = lambda: None
        self._last_grant: tuple[str | None, int] | None = None  # with the door's openings by then
        self._routine = Routine()

    def follow(self, routine: Routine) -> None:
        """Kept here, so that a denial for a failed disk still has its way."""
        self._routine = routine

    def at(self, reader: ReaderSettings | None) -> Way:
        """A reader's own settings come before the door's."""
        routine = self._routine
        if reader is None:
            return Way(routine.direction, routine.zone)
        return Way(reader.direction or routine.direction, reader.zone or routine.zone, reader.name)

    def of(self, person_id: str | None) -> Way:
        return self.at(self.presented.get(person_id, Presented()).reader)

    def is_behind_camera(self, reader: ReaderSettings | None) -> bool:
        """Whether it is on the inner side of a door whose camera looks out."""
        return (self.at(None).direction, self.at(reader).direction) == ("in", "out")

    def passback(self, person_id: str) -> str | None:
        """What to do about it, `report` or `deny`, if they come in twice without leaving."""
        way, action = self.of(person_id), self._routine.anti_passback
        if action == "off" or way.direction == "out" or self._is_still_outside(person_id):
            return None
        inside = self._store.passages.is_inside(person_id, way.zone, self._store.clock.wall())
        return action if inside else None

    def note_grant(self, person_id: str | None) -> None:
        portal = self.portal()
        is_shut = portal and portal.door_open is False
        self._last_grant = (person_id, portal.openings) if portal and is_shut else None

    def note_passage(self, person_id: str, way: Way, at_s: float) -> None:
        if self._routine.anti_passback != "off":
            self._store.passages.note(Passage(person_id, way.zone, way.direction == "in", at_s))

    def _is_still_outside(self, person_id: str) -> bool:
        """Whoever let the lock close again without opening the door may try again."""
        portal = self.portal()
        return bool(portal and self._last_grant == (person_id, portal.openings))
