"""People as they are typed, or as a spreadsheet has respelt them: `007` as `7`, `ada` as `Ada`."""

import unicodedata
from collections import defaultdict

from kioskd.access.people import MAX_TYPED_CHARS
from kioskd.errors import KioskdError
from kioskd.store.people import People

NAMED_MATCHES = 5


def loosely(person_id: str) -> str:
    words = unicodedata.normalize("NFKC", person_id[:MAX_TYPED_CHARS]).casefold().split()
    return " ".join(words).removesuffix(".0").lstrip("0")


def searchable(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return " ".join(text.lower().split())
    letters = unicodedata.normalize("NFKD", text[:MAX_TYPED_CHARS]).casefold()
    return " ".join("".join(each for each in letters if not unicodedata.combining(each)).split())


def has_words(text: str, typed: str) -> bool:
    plain = searchable(text)
    return all(word in plain for word in searchable(typed).split())


class Names:
    """Everyone known, those removed too."""

    def __init__(self, people: People) -> None:
        sql = "SELECT id, coalesce(json_extract(record, '$.name'), '') FROM people ORDER BY id"
        self._names: dict[str, str] = dict(people.db.run(sql))
        self._spelt: dict[str, list[str]] = defaultdict(list)
        for person_id in self._names:
            self._spelt[loosely(person_id)].append(person_id)

    def spelt_like(self, person_id: str) -> list[str]:
        """That id if it is known, and otherwise any that it may be a respelling of."""
        exact = unicodedata.normalize("NFC", person_id[:MAX_TYPED_CHARS])
        return [exact] if exact in self._names else self._spelt.get(loosely(person_id), [])

    def refuse_respelt(self, person_id: str) -> None:
        """Taken for a newcomer's, such an id would bring back someone removed or suspended."""
        known = self.spelt_like(person_id)
        if known and known != [unicodedata.normalize("NFC", person_id[:MAX_TYPED_CHARS])]:
            sentence = (
                f"There has been a {known[0]!r}. Spell it so, or `enroll` a different person."
            )
            raise KioskdError("respelt_id", sentence)

    def containing(self, text: str) -> list[str]:
        """Those with each of its words somewhere in their id or name."""
        return [id_ for id_, name in self._names.items() if has_words(f"{id_} {name}", text)]

    def only(self, text: str) -> str:
        """The one person with that id or whole name."""
        wanted = searchable(text)
        found = self.spelt_like(text) or [
            id_
            for id_, name in self._names.items()
            if wanted in (searchable(name), searchable(id_))
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise KioskdError("ambiguous_person", f"{text!r} could be {self._listed(found)}.")
        near = self.containing(text)
        hint = f" Did you mean {self._listed(near)}?" if near else ""
        raise KioskdError("unknown_person", f"Nobody is enrolled as {text!r}.{hint}")

    def _listed(self, ids: list[str]) -> str:
        shown = [f"{id_!r} ({name})" if (name := self._names[id_]) else repr(id_) for id_ in ids]
        more = [f"{len(ids) - NAMED_MATCHES} others"] if ids[NAMED_MATCHES:] else []
        return " or ".join(shown[:NAMED_MATCHES] + more)


def find_person(people: People, text: str) -> str:
    """The id that `text` stands for. An exact one costs a single look-up."""
    return text if people.stamp(text).version else Names(people).only(text)
