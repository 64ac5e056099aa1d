"""A door's state folder."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.store.audit import AuditTrail, Change
from kioskd.store.clock import Clock
from kioskd.store.commands import HandledCommands
from kioskd.store.database import Database
from kioskd.store.holders import Holders
from kioskd.store.people import Faces, People
from kioskd.store.retention import unused_people
from kioskd.store.schema import DOOR_MIGRATIONS

DATABASE_NAME = "kioskd.db"
LOCAL = "(local)"  # No signing key can have this name.


class Store:
    """Use each Store from one thread. Other processes may open the same folder meanwhile."""

    def __init__(
        self,
        folder: Path,
        create: bool = False,
        read_only: bool = False,
        wall: Callable[[], float] = time.time,
    ) -> None:
        if not create and not (folder / DATABASE_NAME).exists():
            sentence = f"{folder} is not a door's state folder. `kioskd enroll` creates one."
            raise KioskdError("no_state", sentence)
        self.db = Database(folder / DATABASE_NAME, DOOR_MIGRATIONS, read_only)
        self.clock = Clock(self.db, wall)
        self.people = People(self.db)
        self.holders = Holders(self.people)
        self.audit = AuditTrail(self.db, self.clock)
        self.commands = HandledCommands(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def put(self, person: Person, faces: Faces | None, by: str, version: int | None = None) -> None:
        """Add or change a person, with the audit event. Without `faces` they keep their own."""
        with self.db.transaction():
            known = self.people.holding(person.id).present
            self.people.put(person, version or self.people.next_version(person.id), faces)
            self.audit.record(Change("updated" if known else "enrolled", by, person.id))

    def remove(
        self, person_id: str, by: str, version: int | None = None, withdrawn: bool = False
    ) -> None:
        """Someone who is not here still gets a tombstone: their enrolment may be on its way."""
        with self.db.transaction():
            held = self.people.holding(person_id)
            if not held.present and version and (withdrawn or version <= held.version):
                return
            self.people.remove(person_id, version or self.people.next_version(person_id), withdrawn)
            if held.present:
                self.audit.record(Change("removed", by, person_id))

    def forget_unused(self, limit_days: int) -> None:
        """Remove those not let in for that many days. Call it at least daily."""
        for person_id in unused_people(self.db, self.clock.wall(), limit_days):
            self.remove(person_id, "(retention)")
