"""Brings each row into the roster, on its own. A refused row still applies what it restricts."""

import os
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kioskd.access.credentials import Digests, card_digests, digest_secrets
from kioskd.access.limits import within
from kioskd.access.people import Details, Person, declines_consent
from kioskd.access.rules import instant_s
from kioskd.errors import KioskdError
from kioskd.fleet.bulk.album import AnyAlbum
from kioskd.fleet.bulk.cells import (
    Reading,
    Row,
    bad_row,
    details_in,
    limits_in,
    may_have_left,
    name_in,
    secrets_in,
)
from kioskd.fleet.bulk.widening import without_widening
from kioskd.fleet.edits import Editor
from kioskd.fleet.trail import Differences
from kioskd.store.changes import PersonChange
from kioskd.store.database import STORAGE_CODES
from kioskd.store.names import Names, loosely
from kioskd.store.people import Faces
from kioskd.validation import checked

if TYPE_CHECKING:
    from kioskd.store.enrolling import Enrolment
    from kioskd.store.templates import Templates


class Hashed(NamedTuple):
    fields: Digests
    card_spellings: list[str]


class RowResult(NamedTuple):
    row: Row
    result: Literal["enrolled", "updated", "unchanged", "refused"]
    changes: Differences
    remarks: Sequence[str] = ()
    still_in: Sequence[str] = ()  # Those whom the row may mark as gone, and who can still enter


@dataclass
class Importer:
    editor: Editor
    album: AnyAlbum[Any]
    reading: Reading = field(default_factory=Reading)
    consent: str | None = None  # for new people, where the sheet is silent
    trust_list: bool = False  # with limits whose origin the roster does not know

    def __post_init__(self) -> None:
        self._roster = self.editor.roster

    def run(self, rows: Sequence[Row]) -> Generator[RowResult, None, None]:
        """Cards and PINs are slow to hash on purpose, so every core works ahead on them."""
        hashers, salt = ThreadPoolExecutor(os.cpu_count()), self._roster.credentials.salt
        try:
            digests = [hashers.submit(_digests, row, salt) for row in rows]
            yield from self._results(rows, digests)
        finally:
            hashers.shutdown(cancel_futures=True)

    def _results(self, rows: Sequence[Row], digests: list[Future[Hashed]]) -> Iterator[RowResult]:
        names = Names(self._roster.people)
        mentions = Counter(loosely(row.cells["id"]) for row in rows)
        for row, hashing in zip(rows, digests, strict=True):
            try:
                if row.misaligned:
                    raise bad_row("It has more cells than there are headings. Check its commas.")
                if not row.cells["id"]:
                    raise bad_row("It has no id.")
                if mentions[loosely(row.cells["id"])] > 1:
                    raise bad_row("This id is on more than one line.")
                names.refuse_respelt(row.cells["id"])
                yield self._bring_in(row, hashing)
            except KioskdError as error:
                if error.code in STORAGE_CODES:
                    raise
                yield self._restrict(row, names, str(error))

    @cached_property
    def _templates(self) -> "Templates":
        from kioskd.store.templates import Templates

        return Templates(self._roster.people)

    def _bring_in(self, row: Row, hashing: Future[Hashed]) -> RowResult:
        roster, person_id = self._roster, checked(Person, {"id": row.cells["id"]}, "bad_row").id
        listed: dict[str, Any] = details_in(row.cells, self.reading) | hashing.result().fields
        spellings = hashing.result().card_spellings
        if "groups" in listed:
            listed["groups"] = [roster.site.group_named(name) for name in listed["groups"]]
        enrolment = self._faces_for(person_id, row, listed.get("consent"))

        # Read only now, so that a revocation made during the slow work above is not undone.
        with roster.db.transaction():
            roster.people.refuse_if_removed(person_id)
            entry = roster.entry(person_id)
            if before := entry.person:
                # The same card, in whichever spelling it is held or blocked.
                for spelling in spellings:
                    if (
                        spelling in (before.card, *entry.former_cards)
                        or spelling in roster.site.cards
                    ):
                        listed["card"] = spelling
                fields, remarks = without_widening(roster.site, entry, listed, self.trust_list)
                agreed = {key for key in row.cells if key in listed or not getattr(before, key, 1)}
                self.editor.trust_list(person_id, agreed - remarks.keys())
            else:
                fields, remarks = {"consent": self.consent} | listed, {}
                if not (enrolment or (fields.get("card") and fields.get("pin"))):
                    raise bad_row(_why_no_way_in(row, fields))
            faces = (
                enrolment.faces if enrolment and not entry.faces else None if before else Faces()
            )
            changes = self._change(
                PersonChange(person_id, fields, card_spellings=spellings, faces=faces)
            )
        said = [*remarks.values(), *(enrolment.remarks if enrolment else ())]
        return RowResult(
            row, "enrolled" if not before else "updated" if changes else "unchanged", changes, said
        )

    def _restrict(self, row: Row, names: Names, why: str) -> RowResult:
        roster, changes, still_in = self._roster, {}, []
        limits = limits_in(row, self.reading)
        consent = (
            {"consent": row.cells["consent"][:100]}
            if not row.misaligned and declines_consent(row.cells.get("consent"))
            else {}
        )
        known = names.spelt_like(row.cells["id"]) if row.cells["id"] else []
        for person_id in known:
            with roster.db.transaction():
                if not (person := roster.people.get(person_id)):
                    continue
                if known[1:] == []:  # Among several it could be anyone, so they are only named.
                    narrowed = within(person, self._usable(limits, person))
                    fields = {
                        key: value for key, value in narrowed if value != getattr(person, key)
                    }
                    changes = self._change(PersonChange(person_id, fields | consent))
                    person = roster.people.require(person_id)
                if may_have_left(row, self.reading) and _can_enter(person):
                    still_in.append(person_id)
        if not known and may_have_left(row, self.reading):
            with suppress(KioskdError):  # The row's id may be what is wrong with it.
                found = roster.people.get(names.only(name_in(row.cells) or "?"))
                still_in += [found.id] if found and _can_enter(found) else []
        return RowResult(row, "refused", changes, [why], still_in)

    def _usable(self, limits: dict[str, Any], person: Person) -> dict[str, Any]:
        usable = {}
        for key, value in limits.items():
            with suppress(KioskdError):
                usable[key] = getattr(checked(Details, {key: value}, "bad_row"), key)
        if "groups" in limits:
            named = {name.casefold() for name in limits["groups"]}
            usable["groups"] = [name for name in person.groups if name.casefold() in named]
        return usable

    def _change(self, change: PersonChange) -> Differences:
        before, trail = self._roster.people.get(change.person), self._roster.trail
        if before and change.faces is None and before.changed(**change.fields) == before:
            return {}
        last_id = trail.last_id
        self.editor.change_person(change, by_hand=False)
        entries = trail.newest(person=change.person, after_id=last_id)
        return {key: change for entry in entries for key, change in entry.changes.items()}

    def _faces_for(self, person_id: str, row: Row, consent: str | None) -> "Enrolment | None":
        """People who have a face keep it, so tomorrow's list costs no face work."""
        entry = self._roster.entry(person_id)
        consents = consent, entry.person.consent if entry.person else consent or self.consent
        if entry.faces or any(map(declines_consent, consents)):
            return None
        if not (photos := self.album.photos_of(person_id, row.cells.get("photo", ""))):
            return None
        return self.album.enrol(self._templates, person_id, photos)


def _digests(row: Row, salt: str) -> Hashed:
    secrets = secrets_in(row.cells)
    spellings = card_digests(card) if (card := secrets.pop("card", None)) else []
    fields = digest_secrets(secrets, salt)
    return Hashed(fields | {"card": spellings[0]} if spellings else fields, spellings)


def _why_no_way_in(row: Row, fields: dict[str, Any]) -> str:
    if declines_consent(fields["consent"]):
        return f"Their consent is {fields['consent'][:40]!r}, so they need a card and a PIN."
    return f"No photo or folder is called {row.cells.get('photo') or row.cells['id']!r}."


def _can_enter(person: Person) -> bool:
    ended = person.valid_until and instant_s(person.valid_until, None) < time.time()
    return bool(person.groups) and not (person.suspended or ended)
