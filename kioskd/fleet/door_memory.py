"""What the desk remembers of each door, so that a replacement board is as strict as the last."""

from typing import Any

from kioskd.access.door_rules import DoorRules
from kioskd.access.limits import within
from kioskd.access.people import Details, Person
from kioskd.config import Section
from kioskd.store.database import Database

KEPT_BOARDS = 20


class DoorMemory(Section):
    boards: dict[str, str] = {}  # The host name of each that has answered to it, the latest last.
    twins: tuple[str, ...] = ()  # Two that both have, which nobody has yet put right.
    own_rules: DoorRules = DoorRules()  # From the latest board's settings file
    silence: str = ""  # Names the outage for which an alarm has been raised
    was_locked: bool = False  # As a door that cannot sign last said

    @property
    def board(self) -> str | None:
        return next(reversed(self.boards), None)


class DoorLimits(Section):
    """What was taken from someone at one door. It stands there until an administrator names it."""

    removed: bool = False
    fields: dict[str, Any] = {}
    write: str = ""  # The board and the write that it was learnt from, so that it is learnt once.

    def __bool__(self) -> bool:
        return self.removed or bool(self.fields)

    def applied_to(self, person: Person) -> Person:
        details = Details(**{k: v for k, v in self.fields.items() if k in Details.model_fields})
        return within(person, {field: getattr(details, field, None) for field in self.fields})

    def __str__(self) -> str:
        return "removed" if self.removed else f"limited ({', '.join(sorted(self.fields))})"


class Recovery(Section):
    """A restored desk opens nothing until each door has told it what was closed since."""

    informed: tuple[str, ...] = ()  # Doors that have answered, with a memory of the site
    blank: tuple[str, ...] = ()  # Replacement boards, which can tell it nothing
    without: tuple[str, ...] = ()  # Those that an administrator has named to go without

    def awaited(self, doors: list[str]) -> list[str]:
        answered = {*self.informed, *self.without, *(self.blank if self.informed else ())}
        return [door for door in doors if door not in answered]


class DoorMemories:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, door: str) -> DoorMemory:
        text = self._db.value("SELECT memory FROM door_memories WHERE door = ?", door)
        return self._db.decoded(text, DoorMemory.model_validate_json) if text else DoorMemory()

    def update(self, door: str, **fields: Any) -> None:
        if (memory := self.of(door)) != memory.model_copy(update=fields):  # Mostly it is not.
            with self._db.transaction():
                text = self.of(door).model_copy(update=fields).model_dump_json()
                self._db.run("REPLACE INTO door_memories VALUES (?, ?)", door, text)

    def limits(self, person: str | None = None) -> dict[tuple[str, str], DoorLimits]:
        """By door and person."""
        whose = "person = ?" if person else "? IS NULL"
        sql = f"SELECT door, person, limits FROM door_limits WHERE {whose}"
        return {
            (door, who): self._db.decoded(text, DoorLimits.model_validate_json)
            for door, who, text in self._db.run(sql, person)
        }

    def set_limits(self, door: str, person: str, limits: DoorLimits) -> None:
        sql = "REPLACE INTO door_limits VALUES (?, ?, ?)"
        self._db.run(sql, door, person, limits.model_dump_json())

    def forget_limits(self, person: str) -> None:
        self._db.run("DELETE FROM door_limits WHERE person = ?", person)
