"""Whose a card or a PIN is."""

from collections.abc import Iterable, Sequence

from kioskd.access.credentials import peppered
from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.store.door_state import DOOR_STATE
from kioskd.store.notes import PIN_SALT
from kioskd.store.people import People

_BY_CARD = "SELECT id FROM people WHERE card = ?"
_BY_QR = "SELECT id FROM people WHERE json_extract(record, '$.qr') = ?"
_ANY_QR = "SELECT 1 FROM people WHERE json_extract(record, '$.qr') IS NOT NULL LIMIT 1"
_BY_PIN = "SELECT id FROM people WHERE pin = ?1 OR duress_pin = ?1"
_BY_PIN_NEEDED = "SELECT id FROM people WHERE (pin = ?1 AND card IS NULL) OR duress_pin = ?1"


class Credentials:
    """A card or PIN that two people hold names neither, and so does a blocked card."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._db = people.db

    @property
    def salt(self) -> str:
        """For the PINs that are set here."""
        return self._db.read(PIN_SALT)

    def pin_salts(self) -> list[str]:
        """A typed PIN is hashed with each: the roster's, and this door's if PINs were set at it."""
        sql = """SELECT substr(pin, 1, 32) FROM people WHERE pin IS NOT NULL
            UNION SELECT substr(duress_pin, 1, 32) FROM people WHERE duress_pin IS NOT NULL"""
        return [salt for (salt,) in self._db.run(sql)]

    def as_stored(self, digests: Iterable[str | None]) -> list[str]:
        """Each as it is kept if it was set here, and if it came from the desk."""
        plain, pepper = list(filter(None, digests)), self._db.read(DOOR_STATE).pepper
        return plain + [peppered(digest, pepper) for digest in plain if pepper]

    def is_blocked(self, *card_digests: str | None) -> bool:
        blocked = self._db.read(DOOR_STATE).blocked_cards
        return any(digest in blocked for digest in self.as_stored(card_digests))

    def of_card(self, *digests: str) -> Person | None:
        """Given its spellings. The first that anybody holds decides."""
        held = (ids for digest in digests if (ids := self._ids(_BY_CARD, [digest])))
        return None if self.is_blocked(*digests) else self._only(next(held, set()))

    def of_pin(self, digests: list[str]) -> Person | None:
        return self._only(self._ids(_BY_PIN, digests))

    def of_qr(self, digest: str) -> Person | None:
        return self._only(self._ids(_BY_QR, [digest]))

    def any_qr(self) -> bool:
        return bool(self._db.value(_ANY_QR))

    def refuse_taken(
        self, person: Person, before: Person | None = None, card_spellings: Sequence[str] = ()
    ) -> None:
        """Only what has changed is checked: an old clash must not hold up a suspension."""
        card, pin, duress_pin = (
            None
            if before and getattr(before, key) == getattr(person, key)
            else getattr(person, key)
            for key in ("card", "pin", "duress_pin")
        )
        cards = [card, *card_spellings] if card else []
        if self.is_blocked(*cards):
            raise KioskdError("card_blocked", "That card is on the site's block list.")
        if others := self._ids(_BY_CARD, cards) - {person.id}:
            raise KioskdError("card_taken", f"That card already belongs to {others.pop()!r}.")
        # Among thousands of people some choose the same PIN, and their cards tell them apart.
        pin_clashes = self._ids(_BY_PIN_NEEDED if person.card else _BY_PIN, [pin])
        if (pin_clashes | self._ids(_BY_PIN, [duress_pin])) - {person.id}:
            # Naming the holder would give away their PIN.
            raise KioskdError("pin_taken", "That PIN cannot be used; choose another.")

    def _ids(self, sql: str, digests: Iterable[str | None]) -> set[str]:
        return {id_ for digest in self.as_stored(digests) for (id_,) in self._db.run(sql, digest)}

    def _only(self, ids: set[str]) -> Person | None:
        return self._people.get(ids.pop()) if len(ids) == 1 else None
