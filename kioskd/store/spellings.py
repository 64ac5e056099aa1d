"""Ids that a spreadsheet or a file system has respelt: `007` as `7`, `ada` as `Ada`.

Taken for a newcomer's, such an id would bring back someone removed, or miss their suspension.
"""

import unicodedata

from kioskd.errors import KioskdError
from kioskd.store.people import People


def loosely(person_id: str) -> str:
    words = unicodedata.normalize("NFKC", person_id).casefold().split()
    return " ".join(words).removesuffix(".0").lstrip("0")


class Spellings:
    def __init__(self, people: People) -> None:
        self._ids = people.changed_since(0)[0].keys()
        self._known = {loosely(person_id): person_id for person_id in self._ids}

    def refuse_respelt(self, person_id: str) -> None:
        known = self._known.get(loosely(person_id))
        if known and unicodedata.normalize("NFC", person_id) not in self._ids:
            sentence = f"There has been a {known!r}. Spell it so, or `enroll` a different person."
            raise KioskdError("respelt_id", sentence)
