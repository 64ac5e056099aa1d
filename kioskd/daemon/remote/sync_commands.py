"""The door's half of a sync: say what differs, apply the roster's records, hand over the trail."""

from functools import partial

from kioskd.access.people import faces_digest
from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.dispatcher import Done, Slow, Step
from kioskd.daemon.remote.reports import Reports
from kioskd.errors import KioskdError
from kioskd.match.matcher import Matcher
from kioskd.mqtt.commands import EVENTS_PAGE, Audit, CheckIn, Compare, Recall, Sync
from kioskd.mqtt.envelope import Signed
from kioskd.mqtt.messages import Applied, AuditEvent, Comparison, Recalled, Trail
from kioskd.mqtt.records import Held, Labelled, Record, SentPerson, Voucher
from kioskd.store.database import STORAGE_CODES
from kioskd.store.notes import SITE_MEMO
from kioskd.store.people import Faces, Stamp
from kioskd.store.state import Store
from kioskd.store.templates import faces_from, is_template

STAMPS_PAGE = 1000
Embedded = Faces | KioskdError | None


class SyncCommands:
    def __init__(
        self, door: str, store: Store, matcher: Matcher, policy: Policy, reports: Reports
    ) -> None:
        self._door, self._store, self._people = door, store, store.people
        self._matcher, self._policy, self._reports = matcher, policy, reports

    def compare(self, command: Compare, _signed: Signed) -> Done:
        own, differing, unchecked = self._reports.digest.buckets, [], []
        stamps: dict[str, Stamp] = {}
        for bucket, wanted in command.buckets.items():
            if len(stamps) >= STAMPS_PAGE:
                unchecked.append(bucket)
            elif wanted != f"{own[bucket]:x}":
                differing.append(bucket)
                stamps |= self._people.stamps_in(bucket)
        comparison = Comparison.model_construct(
            differing=differing,
            held={id_: Held(s.version, s.present, s.faces, s.since) for id_, s in stamps.items()},
            labels={id_: Labelled(s.label, s.edited, s.change) for id_, s in stamps.items()},
            unchecked=unchecked,
            time_s=self._store.clock.wall(),
            needs_check_in=self._policy.needs_check_in,
        )
        return Done(f"{len(differing)} buckets differ.", comparison)

    def recall(self, command: Recall, _signed: Signed) -> Done:
        people = filter(None, map(self._people.get, command.people))
        recalled = Recalled(
            site=self._store.db.read(SITE_MEMO) if command.site else "",
            memos={person_id: self._people.memo(person_id) for person_id in command.people},
            people={person.id: SentPerson.of(person) for person in people},
        )
        return Done(f"{len(recalled.memos)} memos.", recalled)

    def sync(self, command: Sync, signed: Signed) -> Step:
        """Without crops it is done at once, so a removal never waits behind an enrolment."""
        if not any(record.crops for record in command.put):
            return self._apply(command, signed, self._embed(command))
        return Slow(partial(self._embed, command), partial(self._apply, command, signed))

    def check_in(self, command: CheckIn, _signed: Signed) -> Done:
        self._require_board(command.board)
        self._policy.check_in()
        return Done("Checked in.")

    def audit(self, command: Audit, _signed: Signed) -> Done:
        trail = self._store.audit
        continues = command.trail in (None, trail.trail) and command.after <= trail.last_seq
        page = trail.after(command.after if continues else 0, EVENTS_PAGE)
        events = [AuditEvent.of(self._door, event) for event in page]
        return Done(f"{len(events)} events.", Trail.model_construct(events=events))

    def _embed(self, command: Sync) -> list[Embedded]:
        return [self._faces(record) for record in command.put]

    def _faces(self, record: Record) -> Embedded:
        if record.crops is None:
            return None
        if is_template(self._matcher, sent := Faces(record.crops, record.model, record.vectors)):
            return sent
        try:
            return faces_from(self._matcher, record.crops)
        except KioskdError as error:
            return error

    def _require_board(self, board: str | None) -> None:
        if board not in (None, self._reports.board):
            raise KioskdError("moved", "This is not the board that the desk compared.")

    def _apply(self, command: Sync, signed: Signed, faces: list[Embedded]) -> Done:
        self._require_board(command.board)
        if command.put and command.state not in (None, self._store.state.digest):
            raise KioskdError("moved", "The door's state is not the one that these records need.")
        steps = [
            (person_id, partial(self._remove, person_id, version, withdrawn))
            for leaving, withdrawn in ((command.remove, False), (command.withdraw, True))
            for person_id, version in leaving.items()
        ] + [
            (record.person.id, partial(self._put, record, embedded))
            for record, embedded in zip(command.put, faces, strict=True)
        ]
        refused, moved = {}, []
        for person_id, step in steps:
            voucher = command.vouchers.get(person_id)
            if voucher and voucher.expect != self._people.stamp(person_id).change:
                moved.append(person_id)
                continue
            try:
                step(signed.signer, voucher)
            except KioskdError as error:
                if error.code in STORAGE_CODES:
                    raise
                refused[person_id] = str(error)
                continue
            if voucher:
                self._people.set_label(person_id, voucher.label, voucher.memo)
        sentence = f"Applied {len(steps) - len(refused) - len(moved)} of {len(steps)}."
        return Done(sentence, Applied(refused=refused, moved=moved))

    def _remove(
        self, person_id: str, version: int, withdrawn: bool, by: str, voucher: Voucher | None
    ) -> None:
        if voucher:  # It has seen what the door holds, so clocks have no say.
            version = max(version, self._people.stamp(person_id).version)
        self._store.remove(person_id, by, version, withdrawn, voucher.actor if voucher else None)

    def _put(self, record: Record, faces: Embedded, by: str, voucher: Voucher | None) -> None:
        person, held = record.person.person(), self._people.stamp(record.person.id)
        if not voucher:
            if held.present and (held.version, held.faces) == (record.version, record.faces):
                return
            self._people.version_for(person.id, record.version)
        if isinstance(faces, KioskdError):
            raise faces
        if record.faces != (held.faces if faces is None else faces_digest(faces.crops)):
            raise KioskdError("needs_faces", "This door does not have those crops.")
        version = max(record.version, held.version)
        self._store.put(person, faces, by, version, voucher.actor if voucher else None)
