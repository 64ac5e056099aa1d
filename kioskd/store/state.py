"""A door's state folder."""

import time
from collections.abc import Callable, Collection
from datetime import tzinfo
from pathlib import Path
from typing import Self

from kioskd.access.alarms import Alarm
from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.store.audit import AuditTrail, Change
from kioskd.store.changes import PersonChange, apply_change
from kioskd.store.clock import Clock
from kioskd.store.credentials import Credentials
from kioskd.store.database import Database
from kioskd.store.door_state import DOOR_STATE, OPEN_ALARMS, DoorState
from kioskd.store.learned import Learned
from kioskd.store.passages import Passages
from kioskd.store.people import Faces, People
from kioskd.store.retention import PASS_ENDED, ended_visitors, unused_people
from kioskd.store.schema import DOOR_MIGRATIONS

KEPT_REPLIES = 10_000  # Beyond their expiry too, in case the clock is later set back.
DATABASE_NAME = "kioskd.db"
LOCAL = "(local)"  # No signing key can have this name.


class HandledCommands:
    def __init__(self, db: Database) -> None:
        self._db = db

    def reply_to(self, command_id: str) -> str | None:
        return self._db.value("SELECT reply FROM commands WHERE id = ?", command_id)

    def remember(self, command_id: str, reply: str, expires_s: float, now_s: float) -> None:
        sql = "REPLACE INTO commands (id, expires_s, reply) VALUES (?, ?, ?) RETURNING number"
        number = self._db.value(sql, command_id, expires_s, reply)
        sql = "DELETE FROM commands WHERE number <= ? AND expires_s < ?"
        self._db.run(sql, number - KEPT_REPLIES, now_s)


class Store:
    """Use each Store from one thread. Other processes may open the same folder meanwhile."""

    def __init__(
        self,
        folder: Path,
        create: bool = False,
        read_only: bool = False,
        wall: Callable[[], float] = time.time,
        backup: bool = False,
    ) -> None:
        """With `backup`, `folder` is a file made by `kioskd backup`, which stays as it is."""
        path = folder if backup else folder / DATABASE_NAME
        if not create and not path.exists():
            sentence = f"{folder} is not a door's state folder. `kioskd enroll` creates one."
            raise KioskdError("no_state", sentence)
        self.db = Database(path, DOOR_MIGRATIONS, read_only, backup)
        self.clock = Clock(self.db, wall)
        self.people = People(self.db)
        self.credentials = Credentials(self.people)
        self.learned = Learned(self.people)
        self.audit = AuditTrail(self.db, self.clock)
        self.passages = Passages(self.db)
        self.commands = HandledCommands(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @property
    def state(self) -> DoorState:
        return self.db.read(DOOR_STATE)

    def order_lockdown(self, on: bool, by: str, actor: str | None = None) -> None:
        """Straight at the door. The desk hears of it at its next sync."""
        with self.db.transaction():
            state = self.state.changed(lockdown=on, ordered_by=by)
            if on:  # Lifting it must not throw the door open.
                state = state.changed(routine=state.routine.changed(hold_open_until=None))
            self.db.write(DOOR_STATE, state)
            self.audit.record(Change("lockdown_on" if on else "lockdown_off", by, actor=actor))

    def acknowledge(self, ids: Collection[str], by: str, actor: str) -> list[Alarm]:
        """Returns those of them that were open."""
        with self.db.transaction():
            alarms = self.db.read(OPEN_ALARMS)
            self.db.write(OPEN_ALARMS, tuple(alarm for alarm in alarms if alarm.id not in ids))
            for alarm in (named := [alarm for alarm in alarms if alarm.id in ids]):
                change = Change("alarm_acknowledged", by, actor=actor)
                self.audit.record(change, alarm=alarm.id, detail=alarm.kind)
        return named

    def change(self, change: PersonChange, by: str, actor: str | None = None) -> None:
        with self.db.transaction():
            known = apply_change(self.people, change).before
            self.learned.drop_if_outdated(change.person)
            self.audit.record(Change("updated" if known else "enrolled", by, change.person, actor))

    def put(
        self,
        person: Person,
        faces: Faces | None,
        by: str,
        version: int | None = None,
        actor: str | None = None,
    ) -> None:
        """A whole record, whose order the caller has checked. Without `faces`, theirs stay."""
        with self.db.transaction():
            known = self.people.stamp(person.id).present
            self.people.put(person, version or self.people.version_for(person.id), faces)
            self.learned.drop_if_outdated(person.id)
            self.audit.record(Change("updated" if known else "enrolled", by, person.id, actor))

    def remove(
        self,
        person_id: str,
        by: str,
        version: int | None = None,
        withdrawn: bool = False,
        actor: str | None = None,
    ) -> None:
        """Someone who is not here still gets a tombstone: their enrolment may be on its way."""
        with self.db.transaction():
            held = self.people.stamp(person_id)
            if not held.present and version and version <= held.version:
                return
            version = self.people.version_for(person_id, version, removal=True)
            self.people.remove(person_id, version, withdrawn)
            self.learned.drop_if_outdated(person_id)
            if held.present:
                self.passages.forget(person_id)
                self.db.run("DELETE FROM memos WHERE person = ?", person_id)
                self.audit.record(Change("removed", by, person_id, actor))

    def forget_unused(self, limit_days: int) -> None:
        """Remove those not let in for that many days. Call it at least daily."""
        for person_id in unused_people(self.db, self.clock.wall(), limit_days):
            self.remove(person_id, "(retention)")

    def erase_ended_visitors(self, zone: tzinfo | None) -> None:
        """As withdrawn, so that a pass which the desk has extended meanwhile still arrives."""
        for person_id in ended_visitors(self.db, self.clock.now(), zone):
            self.remove(person_id, PASS_ENDED, withdrawn=True)
