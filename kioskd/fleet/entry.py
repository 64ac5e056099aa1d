"""All that the roster knows of one person but their crops. Doors carry it for the desk, sealed."""

from functools import cached_property
from typing import Any

from kioskd.access.limits import STRICTER, reconciled
from kioskd.access.people import Person
from kioskd.config import Section
from kioskd.fleet.history import History, digest_of, merged

ENROLLED = "enrolled"  # The field that an enrolment and a revocation both change.
OWN_FIELDS = ("faces", "by_hand", "former_cards", "actor")


class ByHand(Section):
    """What an administrator has chosen, which no staff list may widen."""

    narrowed: tuple[str, ...] = ()  # Fields
    groups: tuple[str, ...] = ()  # Those that they gave
    # Fields from before this was kept. They count as narrowed until a list agrees with them.
    unknown: tuple[str, ...] = ()


class Entry(Section):
    person: Person | None = None  # None once they are revoked.
    faces: str = ""  # The crops' digest
    by_hand: ByHand = ByHand()
    former_cards: tuple[str, ...] = ()  # Replaced by a staff list, which may not bring them back
    actor: str = ""  # Who last changed it
    # Something has been taken from them, so every door must hear of it, not only their own.
    closed: bool = False
    history: History = {}

    @cached_property
    def digest(self) -> str:
        return digest_of(self)

    @property
    def fields(self) -> dict[str, Any]:
        own = {field: getattr(self, field) for field in OWN_FIELDS}
        return own | {ENROLLED: bool(self.person)} | (dict(self.person) if self.person else {})

    def merge(self, other: "Entry", may_open: bool) -> "Entry":
        if not self.history:
            return other if may_open or not other.person else self
        closed = self.closed or other.closed
        if bool(self.person) != bool(other.person):
            # A revoked person has no fields to weigh, so one side's stand as a whole.
            mine, theirs = ({ENROLLED: bool(entry.person)} for entry in (self, other))
            lives = ({ENROLLED: entry.history.get(ENROLLED, ())} for entry in (self, other))
            values, history = merged(mine, next(lives), theirs, next(lives), _stricter, may_open)
            winner = self if bool(self.person) == values[ENROLLED] else other
            return winner.changed(history=winner.history | history, closed=closed)
        values, history = merged(
            self.fields, self.history, other.fields, other.history, _stricter, may_open
        )
        person = self.person and reconciled(
            self.person, {k: values[k] for k in Person.model_fields}
        )
        own = {field: values[field] for field in OWN_FIELDS}
        return Entry(person=person, closed=closed, history=history, **own)


def _stricter(field: str, mine: Any, theirs: Any) -> Any:
    if field in STRICTER:
        return STRICTER[field](mine, theirs)
    if field == "former_cards":
        return tuple(sorted({*mine, *theirs}))
    if field == "by_hand":
        narrowed = tuple(sorted({*mine.narrowed, *theirs.narrowed}))
        return mine.model_copy(update={"narrowed": narrowed})
    # Some face is stricter than none, with which a card and a PIN would open alone.
    return False if field == ENROLLED else mine or theirs
