"""The door's half of a sync: say what differs, apply the roster's records, hand over the trail."""

from functools import partial

from kioskd.access.people import faces_digest
from kioskd.daemon.remote.contact import Contact
from kioskd.daemon.remote.outcomes import Done, Outcome, Slow
from kioskd.errors import KioskdError
from kioskd.mqtt.commands import EVENTS_PAGE, Audit, CheckIn, Compare, Record, Sync
from kioskd.mqtt.messages import Comparison
from kioskd.store.database import STORAGE_CODES
from kioskd.store.digest import Digest
from kioskd.store.people import Faces, Holding
from kioskd.store.state import Store
from kioskd.store.templates import Templates, faces_from

HOLDINGS_PAGE = 1000


class SyncCommands:
    def __init__(self, door: str, store: Store, templates: Templates, contact: Contact) -> None:
        self._door, self._store, self._matcher = door, store, templates.matcher
        self._contact = contact
        self._digest, self._change = Digest(), 0

    @property
    def digest(self) -> Digest:
        changed, self._change = self._store.people.changed_since(self._change)
        for person_id, held in changed.items():
            self._digest.note(person_id, held.version if held.present else None)
        return self._digest

    def compare(self, command: Compare, _by: str) -> Done:
        own, differing, unchecked = self.digest.buckets, [], []
        held: dict[str, Holding] = {}
        for bucket, wanted in command.buckets.items():
            if len(held) >= HOLDINGS_PAGE:
                unchecked.append(bucket)
            elif wanted != f"{own[bucket]:x}":
                differing.append(bucket)
                held |= self._store.people.holdings_in(bucket)
        comparison = Comparison.model_construct(
            differing=differing,
            held=held,
            unchecked=unchecked,
            time_s=self._store.clock.wall(),
            needs_check_in=self._contact.needed,
        )
        return Done(f"{len(differing)} buckets differ.", comparison.model_dump())

    def sync(self, command: Sync, by: str) -> Outcome:
        """Without crops it is done at once, so a removal never waits behind an enrolment."""
        if not any(record.crops for record in command.put):
            return self._apply(command, by, self._embed(command))
        return Slow(partial(self._embed, command), partial(self._apply, command, by))

    def check_in(self, _command: CheckIn, _by: str) -> Done:
        self._contact.made()
        return Done("Checked in.")

    def audit(self, command: Audit, _by: str) -> Done:
        trail = self._store.audit
        continues = command.trail in (None, trail.trail) and command.after <= trail.last_seq
        page = trail.after(command.after if continues else 0, EVENTS_PAGE)
        events = [{"door": self._door} | event for event in page]
        return Done(f"{len(events)} events.", {"events": events})

    def _embed(self, command: Sync) -> list[Faces | KioskdError | None]:
        return [self._faces(record) for record in command.put]

    def _faces(self, record: Record) -> Faces | KioskdError | None:
        if record.crops is None:
            return None
        try:
            return faces_from(self._matcher, record.crops)
        except KioskdError as error:
            return error

    def _apply(self, command: Sync, by: str, faces: list[Faces | KioskdError | None]) -> Done:
        steps = [
            (person_id, partial(self._store.remove, person_id, by, version, withdrawn))
            for leaving, withdrawn in ((command.remove, False), (command.withdraw, True))
            for person_id, version in leaving.items()
        ] + [
            (record.person.id, partial(self._put, record, embedded, by))
            for record, embedded in zip(command.put, faces, strict=True)
        ]
        refused = {}
        for person_id, step in steps:
            try:
                step()
            except KioskdError as error:
                if error.code in STORAGE_CODES:
                    raise
                refused[person_id] = str(error)
        return Done(f"Applied {len(steps) - len(refused)} of {len(steps)}.", {"refused": refused})

    def _put(self, record: Record, faces: Faces | KioskdError | None, by: str) -> None:
        held = self._store.people.holding(record.person.id)
        if held.present and (held.version, held.faces) == (record.version, record.faces):
            return
        self._store.people.check_newer(record.person.id, record.version)
        if isinstance(faces, KioskdError):
            raise faces
        if record.faces != (held.faces if faces is None else faces_digest(faces.crops)):
            raise KioskdError("needs_faces", "This door does not have those crops.")
        self._store.put(record.person, faces, by, record.version)
