"""The samples that a door has kept of its own. They never leave it, and go with the person."""

from collections.abc import Sequence

from kioskd.store.people import Faces, People

# What they were learned under. A new card or PIN may mean that a thief had the old one.
_BASIS = """SELECT json_array(faces, card, pin, json_extract(record, '$.unlearned_at'))
    FROM people WHERE id = ?1 AND record IS NOT NULL"""


class Learned:
    def __init__(self, people: People) -> None:
        self._db = people.db

    def owners(self) -> set[str]:
        return {person_id for (person_id,) in self._db.run("SELECT DISTINCT person FROM learned")}

    def of(self, person_id: str) -> Faces:
        sql = "SELECT jpeg, model, vector FROM learned WHERE person = ? ORDER BY position"
        rows = self._db.run(sql, person_id)
        return Faces([r[0] for r in rows], rows[0][1], [r[2] for r in rows]) if rows else Faces()

    def replace(
        self, person_id: str, crops: Sequence[bytes], model: str, vectors: Sequence[bytes]
    ) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM learned WHERE person = ?", person_id)
            if basis := self._db.value(_BASIS, person_id):  # Unless they have just been removed.
                for position, (crop, vector) in enumerate(zip(crops, vectors, strict=True)):
                    row = person_id, position, crop, model, vector, basis
                    self._db.run("INSERT INTO learned VALUES (?, ?, ?, ?, ?, ?)", *row)

    def drop_if_outdated(self, person_id: str) -> None:
        """Call it in the transaction that changes or removes the person."""
        sql = f"DELETE FROM learned WHERE person = ?1 AND basis IS NOT ({_BASIS}) RETURNING 1"
        if self._db.run(sql, person_id):
            self._db.scrub_after_commit()
