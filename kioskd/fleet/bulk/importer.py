"""Brings each row into the roster, on its own: a refused row changes nothing and stops nothing."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from kioskd.access.credentials import Digests, digest_secrets
from kioskd.errors import KioskdError
from kioskd.fleet.bulk.album import Album
from kioskd.fleet.bulk.cells import DateOrder, bad_row, details_in, secrets_in
from kioskd.fleet.bulk.sheet import Row
from kioskd.fleet.groups import new_member
from kioskd.fleet.roster import Roster
from kioskd.store.database import STORAGE_CODES
from kioskd.store.enrolling import Enrolment, enrol
from kioskd.store.spellings import Spellings, loosely
from kioskd.store.templates import Templates


class Outcome(NamedTuple):
    row: Row
    result: Literal["enrolled", "updated", "unchanged", "refused"]
    remarks: Sequence[str] = ()


@dataclass
class Importer:
    roster: Roster
    album: Album
    date_order: DateOrder | None
    consent: str | None  # for new people, where the sheet is silent

    def run(self, rows: Sequence[Row]) -> Iterator[Outcome]:
        """Cards and PINs are slow to hash on purpose, so every core works ahead on them."""
        hashers, salt = ThreadPoolExecutor(os.cpu_count()), self.roster.holders.salt
        try:
            digests = [hashers.submit(digest_secrets, secrets_in(row.cells), salt) for row in rows]
            yield from self._outcomes(rows, digests)
        finally:
            hashers.shutdown(cancel_futures=True)

    def _outcomes(self, rows: Sequence[Row], digests: list[Future[Digests]]) -> Iterator[Outcome]:
        spellings = Spellings(self.roster.people)
        mentions = Counter(loosely(row.cells["id"]) for row in rows)
        for row, hashing in zip(rows, digests, strict=True):
            try:
                if row.misaligned:
                    raise bad_row("It has more cells than there are headings. Check its commas.")
                if not row.cells["id"]:
                    raise bad_row("It has no id.")
                if mentions[loosely(row.cells["id"])] > 1:
                    raise bad_row("This id is on more than one line.")
                spellings.refuse_respelt(row.cells["id"])
                yield self._bring_in(row, hashing)
            except KioskdError as error:
                if error.code in STORAGE_CODES:
                    raise
                yield Outcome(row, "refused", [str(error)])

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.roster.people)

    def _bring_in(self, row: Row, hashing: Future[Digests]) -> Outcome:
        blank = new_member(row.cells["id"])
        changes = details_in(row.cells, self.date_order) | hashing.result()
        enrolment = self._faces_for(blank.id, row)

        # Read only now, so that a revocation made during the slow work above is not undone.
        with self.roster.db.transaction():
            before = self.roster.people.get(blank.id)
            held = self.roster.people.holding(blank.id)
            self.roster.people.refuse_if_removed(blank.id)
            person = (before or blank.changed(consent=self.consent)).changed(**changes)
            if not (enrolment or held.faces or (person.card and person.pin)):
                name = row.cells.get("photo") or blank.id
                raise bad_row(f"No photo or folder is called {name!r}.")
            if person == before and not enrolment:
                return Outcome(row, "unchanged")
            self.roster.put(person, enrolment.faces if enrolment else None)
        remarks = enrolment.remarks if enrolment else []
        return Outcome(row, "updated" if before else "enrolled", remarks)

    def _faces_for(self, person_id: str, row: Row) -> Enrolment | None:
        """People who have a face keep it, so tomorrow's list costs no face work."""
        if self.roster.people.holding(person_id).faces:
            return None
        photos = self.album.photos_of(person_id, row.cells.get("photo", ""))
        return enrol(self._templates, person_id, photos) if photos else None
