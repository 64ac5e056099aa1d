"""Who holds a card or a PIN."""

from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.store.people import People

_BY_CARD = "SELECT id FROM people WHERE card = ?"
_BY_PIN = "SELECT id FROM people WHERE pin = ?1 OR duress_pin = ?1"
_BY_PIN_NEEDED = "SELECT id FROM people WHERE (pin = ?1 AND card IS NULL) OR duress_pin = ?1"


class Holders:
    """A card or PIN that two people hold names neither."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._db = people.db

    @property
    def salt(self) -> str:
        """For the PINs that are set here."""
        return self._db.note("pin_salt")

    def pin_salts(self) -> list[str]:
        """A typed PIN is hashed with each: the roster's, and this door's if PINs were set at it."""
        sql = """SELECT substr(pin, 1, 32) FROM people WHERE pin IS NOT NULL
            UNION SELECT substr(duress_pin, 1, 32) FROM people WHERE duress_pin IS NOT NULL"""
        return [salt for (salt,) in self._db.run(sql)]

    def of_card(self, digest: str) -> Person | None:
        return self._only(self._ids(_BY_CARD, [digest]))

    def of_pin(self, digests: list[str]) -> Person | None:
        return self._only(self._ids(_BY_PIN, digests))

    def refuse_shared(self, person: Person) -> None:
        if others := self._ids(_BY_CARD, [person.card]) - {person.id}:
            raise KioskdError("card_taken", f"That card already belongs to {others.pop()!r}.")
        # Among thousands of people some choose the same PIN, and their cards tell them apart.
        pin_clashes = self._ids(_BY_PIN_NEEDED if person.card else _BY_PIN, [person.pin])
        if (pin_clashes | self._ids(_BY_PIN, [person.duress_pin])) - {person.id}:
            # Naming the holder would give away their PIN.
            raise KioskdError("pin_taken", "That PIN cannot be used; choose another.")

    def _ids(self, sql: str, digests: list[str] | list[str | None]) -> set[str]:
        return {id_ for digest in digests if digest for (id_,) in self._db.run(sql, digest)}

    def _only(self, ids: set[str]) -> Person | None:
        return self._people.get(ids.pop()) if len(ids) == 1 else None
