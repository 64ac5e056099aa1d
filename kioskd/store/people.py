"""People and their faces. The door's database and the desk's roster both keep them this way.

Every write carries a version and must exceed the stored one, and a removal leaves its version as a
tombstone. So no repeat or reordering of old writes can bring back someone who was removed.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kioskd.access.people import MAX_SAMPLES, Person, faces_digest, next_version
from kioskd.errors import KioskdError
from kioskd.store.database import Database
from kioskd.store.digest import bucket_of

_NEXT_CHANGE = "(SELECT coalesce(max(change), 0) + 1 FROM people)"


class Faces(NamedTuple):
    """A person's crops, and the float32 vectors that `model` made from those that it can use."""

    crops: Sequence[bytes] = ()
    model: str = ""
    vectors: Sequence[bytes] = ()


class Holding(NamedTuple):
    """What a database holds under one id."""

    version: int = 0
    present: bool = False
    faces: str = ""
    since: int = 0  # The version of their last enrolment, or of their removal.


class People:
    def __init__(self, db: Database) -> None:
        self.db = db

    def __len__(self) -> int:
        return self.db.value("SELECT count(record) FROM people")

    def __iter__(self) -> Iterator[Person]:
        rows = self.db.run("SELECT record FROM people WHERE record IS NOT NULL ORDER BY id")
        return (self._person(record) for (record,) in rows)

    @property
    def last_change(self) -> int:
        return self.db.value("SELECT coalesce(max(change), 0) FROM people")

    def get(self, person_id: str) -> Person | None:
        record = self.db.value("SELECT record FROM people WHERE id = ?", person_id)
        return self._person(record) if record else None

    def require(self, person_id: str) -> Person:
        if person := self.get(person_id):
            return person
        raise KioskdError("unknown_person", f"Nobody is enrolled as {person_id!r}.")

    def refuse_if_removed(self, person_id: str) -> None:
        """For what takes people from a list, a folder or a door, which may be out of date."""
        held = self.holding(person_id)
        if held.version and not held.present:
            raise KioskdError("removed", f"{person_id!r} was removed; only `enroll` undoes that.")

    def holding(self, person_id: str) -> Holding:
        return self._holdings("id = ?", person_id).get(person_id, Holding())

    def holdings_in(self, bucket: int) -> dict[str, Holding]:
        return self._holdings("bucket = ?", bucket)

    def changed_since(self, change: int) -> tuple[dict[str, Holding], int]:
        """Who was written after that change, by any process, and the change to ask from next."""
        latest = self.last_change
        return self._holdings("change > ?", change) if latest > change else {}, latest

    def next_version(self, person_id: str) -> int:
        return next_version(self.holding(person_id).version, time.time())

    def check_newer(self, person_id: str, version: int) -> None:
        held = self.holding(person_id)
        if version <= held.version:
            fate = "is at" if held.present else "was removed at"
            sentence = f"{person_id!r} {fate} version {held.version}; {version} is not newer."
            raise KioskdError("stale_version", sentence)

    def crops(self, person_id: str) -> list[bytes]:
        sql = "SELECT jpeg FROM crops WHERE person = ? ORDER BY position"
        return [jpeg for (jpeg,) in self.db.run(sql, person_id)]

    def faces(self, person_id: str) -> Faces:
        return Faces(self.crops(person_id), *self.template(person_id))

    def template(self, person_id: str) -> tuple[str, Sequence[bytes]]:
        """The model, and its vectors."""
        sql = "SELECT model, samples, vectors FROM templates WHERE person = ?"
        for model, samples, joined in self.db.run(sql, person_id):
            size = len(joined) // samples
            return model, [joined[row * size : (row + 1) * size] for row in range(samples)]
        return "", []

    def summaries(self, after: str = "", limit: int = -1) -> list[dict[str, Any]]:
        """What may be shown of each person, in order of id."""
        sql = """SELECT record, version, (SELECT count(*) FROM crops WHERE person = id) FROM people
            WHERE record IS NOT NULL AND id > ? ORDER BY id LIMIT ?"""
        return [
            self._person(record).summary() | {"samples": samples, "version": version}
            for record, version, samples in self.db.run(sql, after, limit)
        ]

    def put(self, person: Person, version: int, faces: Faces | None = None) -> None:
        """Enrol a person or, without `faces`, change their record and keep their faces."""
        with self.db.transaction():
            self.check_newer(person.id, version)
            if faces is None and not self.holding(person.id).present:
                faces = Faces()
            self._write(person.id, version, person)
            if faces is not None:
                self._replace_faces(person.id, faces, since=version)

    def remove(self, person_id: str, version: int, withdrawn: bool = False) -> None:
        """Someone `withdrawn` has only lost this door, and a change of groups may return it."""
        with self.db.transaction():
            if version != self.holding(person_id).version:  # A removal wins a tie.
                self.check_newer(person_id, version)
            if self.holding(person_id).present:
                self.db.scrub_after_commit()
            self._write(person_id, version, None)
            self._replace_faces(person_id, Faces(), since=0 if withdrawn else version)

    def set_template(self, person_id: str, model: str, vectors: Sequence[bytes]) -> None:
        sql = "REPLACE INTO templates VALUES (?, ?, ?, ?)"
        self.db.run(sql, person_id, model, len(vectors), b"".join(vectors))

    def _person(self, record: str) -> Person:
        return self.db.decoded(record, Person.model_validate_json)

    def _holdings(self, condition: str, value: object) -> dict[str, Holding]:
        sql = f"SELECT id, version, record IS NOT NULL, faces, since FROM people WHERE {condition}"
        rows = self.db.run(sql, value)
        return {id_: Holding(version, bool(held), *rest) for id_, version, held, *rest in rows}

    def _write(self, person_id: str, version: int, person: Person | None) -> None:
        self.db.run(
            f"""INSERT INTO people (id, bucket, version, record, card, pin, duress_pin, change)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, {_NEXT_CHANGE}) ON CONFLICT DO UPDATE SET
            version = ?3, record = ?4, card = ?5, pin = ?6, duress_pin = ?7,
            change = excluded.change""",
            person_id,
            bucket_of(person_id),
            version,
            person and person.model_dump_json(exclude_defaults=True),
            *((person.card, person.pin, person.duress_pin) if person else (None, None, None)),
        )

    def _replace_faces(self, person_id: str, faces: Faces, since: int) -> None:
        if len(faces.crops) > MAX_SAMPLES:
            sentence = f"A person has at most {MAX_SAMPLES} samples; replace the old ones."
            raise KioskdError("too_many_samples", sentence)
        if self.db.run("DELETE FROM crops WHERE person = ? RETURNING 1", person_id):
            self.db.scrub_after_commit()
        self.db.run("DELETE FROM templates WHERE person = ?", person_id)
        for position, jpeg in enumerate(faces.crops):
            self.db.run("INSERT INTO crops VALUES (?, ?, ?)", person_id, position, jpeg)
        if faces.vectors:
            self.set_template(person_id, faces.model, faces.vectors)
        sql = "UPDATE people SET faces = ?, since = ?, idle_days = 0 WHERE id = ?"
        self.db.run(sql, faces_digest(faces.crops), since, person_id)
