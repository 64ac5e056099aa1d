"""People and their faces. The door's database and the desk's roster both keep them this way.

A removal leaves its version as a tombstone, and a command's version must exceed the stored one. So
no repeat or reordering of old commands can bring back someone who was removed.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kioskd.access.people import MAX_SAMPLES, MAX_VERSION, Person, faces_digest, next_version
from kioskd.errors import KioskdError
from kioskd.store.clock import TOLERANCE_S
from kioskd.store.database import Database
from kioskd.store.digest import bucket_of, marked

NEXT_CHANGE = "(SELECT coalesce(max(change), 0) + 1 FROM people)"


class Faces(NamedTuple):
    """A person's crops, and the float32 vectors that `model` made from those that it can use."""

    crops: Sequence[bytes] = ()
    model: str = ""
    vectors: Sequence[bytes] = ()


class Stamp(NamedTuple):
    """What a database holds under one id."""

    version: int = 0
    present: bool = False
    faces: str = ""
    since: int = 0  # The version of their last enrolment, or of their removal.
    label: str = ""  # The desk's name for what it last wrote here.
    edited: bool = False  # Something else has written since.
    change: int = 0  # Rises with each write to the table.

    @property
    def mark(self) -> int | str | None:
        """What it adds to the door's digest."""
        if self.label and not self.edited:
            return marked(self.label, self.present)
        return self.version if self.present else None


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
        held = self.stamp(person_id)
        if held.version and not held.present:
            raise KioskdError("removed", f"{person_id!r} was removed; only `enroll` undoes that.")

    def stamp(self, person_id: str) -> Stamp:
        return self._stamps("id = ?", person_id).get(person_id, Stamp())

    def stamps_in(self, bucket: int) -> dict[str, Stamp]:
        return self._stamps("bucket = ?", bucket)

    def changed_since(self, change: int) -> tuple[dict[str, Stamp], int]:
        """Who was written after that change, by any process, and the change to ask from next."""
        latest = self.last_change
        return self._stamps("change > ?", change) if latest > change else {}, latest

    def renewed_s(self, person_id: str) -> float:
        """When they were last enrolled or removed."""
        return self.db.value("SELECT renewed_s FROM people WHERE id = ?", person_id) or 0

    def version_for(self, person_id: str, given: int | None = None, removal: bool = False) -> int:
        """The version to store next. One that is given must be the newer; a removal wins a tie.

        A stored version that lies in the future came from a wrong clock. Then what counts is when
        it was written here, or no honest command could follow it.
        """
        held, now_s = self.stamp(person_id), time.time()
        if given is None:
            return min(next_version(held.version, now_s), MAX_VERSION)
        if given > held.version or (removal and given == held.version):
            return given
        if held.version > (horizon := (now_s + TOLERANCE_S) * 1000):
            written_s = self.db.value("SELECT written_s FROM people WHERE id = ?", person_id)
            if removal or written_s * 1000 < given <= horizon:
                return min(held.version + 1, MAX_VERSION)
        fate = "is at" if held.present else "was removed at"
        sentence = f"{person_id!r} {fate} version {held.version}; {given} is not newer."
        raise KioskdError("stale_version", sentence)

    def set_label(self, person_id: str, label: str, memo: str | None = None) -> None:
        sql = f"UPDATE people SET label = ?, edited = 0, change = {NEXT_CHANGE} WHERE id = ?"
        self.db.run(sql, label, person_id)
        if memo is not None:
            self.db.run("REPLACE INTO memos VALUES (?, ?)", person_id, memo)

    def memo(self, person_id: str) -> str:
        """What the desk left with a door about them, which only a desk can read."""
        return self.db.value("SELECT memo FROM memos WHERE person = ?", person_id) or ""

    def sample_count(self, person_id: str) -> int:
        return self.db.value("SELECT count(*) FROM crops WHERE person = ?", person_id)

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
            if faces is None and not self.stamp(person.id).present:
                faces = Faces()
            self._write(person.id, version, person)
            if faces is not None:
                self._replace_faces(person.id, faces, since=version)

    def remove(self, person_id: str, version: int, withdrawn: bool = False) -> None:
        """Someone `withdrawn` has only lost this door, and a change of groups may return it."""
        with self.db.transaction():
            if self.stamp(person_id).present:
                self.db.scrub_after_commit()
            self._write(person_id, version, None)
            self._replace_faces(person_id, Faces(), since=0 if withdrawn else version)

    def set_crops(self, person_id: str, crops: Sequence[bytes]) -> None:
        for position, jpeg in enumerate(crops):
            self.db.run("REPLACE INTO crops VALUES (?, ?, ?)", person_id, position, jpeg)

    def set_template(self, person_id: str, model: str, vectors: Sequence[bytes]) -> None:
        sql = "REPLACE INTO templates VALUES (?, ?, ?, ?)"
        self.db.run(sql, person_id, model, len(vectors), b"".join(vectors))

    def _person(self, record: str) -> Person:
        return self.db.decoded(record, Person.model_validate_json)

    def _stamps(self, condition: str, value: object) -> dict[str, Stamp]:
        sql = f"""SELECT id, version, record IS NOT NULL, faces, since, label, edited, change
            FROM people WHERE {condition}"""
        return {
            id_: Stamp(version, bool(held), faces, since, label, bool(edited), change)
            for id_, version, held, faces, since, label, edited, change in self.db.run(sql, value)
        }

    def _write(self, person_id: str, version: int, person: Person | None) -> None:
        self.db.run(
            f"""INSERT INTO people
            (id, bucket, version, record, card, pin, duress_pin, written_s, change)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, {NEXT_CHANGE}) ON CONFLICT DO UPDATE SET
            version = ?3, record = ?4, card = ?5, pin = ?6, duress_pin = ?7, written_s = ?8,
            edited = 1, change = excluded.change""",
            person_id,
            bucket_of(person_id),
            version,
            person and person.model_dump_json(exclude_defaults=True),
            *((person.card, person.pin, person.duress_pin) if person else (None, None, None)),
            time.time(),
        )

    def _replace_faces(self, person_id: str, faces: Faces, since: int) -> None:
        if len(faces.crops) > MAX_SAMPLES:
            sentence = f"A person has at most {MAX_SAMPLES} samples; replace the old ones."
            raise KioskdError("too_many_samples", sentence)
        if self.db.run("DELETE FROM crops WHERE person = ? RETURNING 1", person_id):
            self.db.scrub_after_commit()
        self.db.run("DELETE FROM templates WHERE person = ?", person_id)
        self.set_crops(person_id, faces.crops)
        if faces.vectors:
            self.set_template(person_id, faces.model, faces.vectors)
        sql = "UPDATE people SET faces = ?, since = ?, renewed_s = ?, idle_days = 0 WHERE id = ?"
        self.db.run(sql, faces_digest(faces.crops), since, time.time(), person_id)
