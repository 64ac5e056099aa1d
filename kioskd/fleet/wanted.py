"""What each door should hold, following the roster as it changes."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from kioskd.access.credentials import peppered
from kioskd.access.door_rules import DoorRules
from kioskd.fleet.door_memory import DoorLimits
from kioskd.fleet.memos import PersonMemo
from kioskd.fleet.plan import Want
from kioskd.fleet.roster import Roster
from kioskd.fleet.site_rules import Hours, SiteRules
from kioskd.fleet.trail import SECRET_FIELDS
from kioskd.mqtt.records import Record, SentPerson, Voucher
from kioskd.store.digest import BUCKETS, bucket_of, fingerprint, marked, overall
from kioskd.store.door_state import DoorState

SITE_SUBJECT = ""  # No person has this id.
_CHANGED = """SELECT id, version, faces, since, label, closed, narrowed_at, seen,
    CASE WHEN record IS NOT NULL THEN coalesce(json_extract(record, '$.groups'), '[]') END
    FROM people WHERE change > ? ORDER BY change"""
LATEST = 2


class PersonRow(NamedTuple):
    id: str
    version: int
    faces: str
    since: int
    entry: str
    closed: bool
    narrowed_at: int
    seen: str
    cohort: str | None  # Their groups, as JSON. None once they are revoked.


class Wanted:
    """People with the same groups get the same doors and hours, so they are digested together.

    A record's label is the digest of its entry, then of its hours there, then of any limits there.
    """

    def __init__(self, roster: Roster) -> None:
        self._roster, self._saw_uncommitted = roster, False
        self._forget()

    def _forget(self) -> None:
        self._revision: object = None
        self._change, self._rollbacks = 0, self._roster.db.rollbacks
        self.latest_buckets: deque[int] = deque(maxlen=LATEST)  # Of those who changed last
        self._rows: dict[str, PersonRow] = {}
        self._by_bucket: dict[int, set[str]] = defaultdict(set)
        self._cohorts: dict[str | None, set[str]] = defaultdict(set)
        self._digests: dict[str | None, dict[Hours | None, dict[int, int]]] = defaultdict(dict)
        self._hours: dict[tuple[str, str | None], Hours | None] = {}
        self._states: dict[str, DoorState] = {}
        self._limits: dict[str, dict[str, DoorLimits]] = {}
        self._site, self._secrets = SiteRules(), self._roster.secrets
        self._memo = lru_cache(256)(self._write_memo)  # Every door is sent the same one.

    def refresh(self) -> None:
        """One query when nothing has changed."""
        if (revision := self._roster.db.revision) == self._revision:
            return
        if self._saw_uncommitted and self._rollbacks != self._roster.db.rollbacks:
            self._forget()
        self._revision, roster = revision, self._roster
        self._saw_uncommitted, self._rollbacks = roster.db.in_transaction, roster.db.rollbacks
        latest = roster.people.last_change
        if (site := roster.site) is not self._site or roster.secrets != self._secrets:
            self._hours, self._states = {}, {}
            self._site = site
        if roster.secrets != self._secrets:
            self._digests, self._secrets = defaultdict(dict), roster.secrets
            self._memo.cache_clear()
        for row in map(PersonRow._make, roster.db.run(_CHANGED, self._change)):
            if old := self._rows.get(row.id):
                self._cohorts[old.cohort].discard(row.id)
                self._toggle(old)
            self._rows[row.id] = row
            self._by_bucket[bucket_of(row.id)].add(row.id)
            self._cohorts[row.cohort].add(row.id)
            self._toggle(row)
            self.latest_buckets.append(bucket_of(row.id))
        self._change, self._limits = latest, defaultdict(dict)
        for (door, person_id), limits in roster.memories.limits().items():
            if limits and person_id in self._rows:
                self._limits[door][person_id] = limits

    def state(self, door: str) -> DoorState:
        self.refresh()
        if door not in self._states:
            site, pepper = self._site, self._secrets.pepper(door)
            fields = {
                "site": site.digest,
                "lockdown": site.is_locked(door),
                "lockdown_id": site.lockdown_id(door),
                "keys": site.trusted,
                "rules": DoorRules(**site.rules.get(door, DoorRules()).stated),
                "pepper": pepper,
                "routine": site.routine_at(door),
                "holidays": site.holiday_dates,
                "blocked_cards": tuple(sorted(peppered(card, pepper) for card in site.cards)),
            }
            self._states[door] = DoorState.model_validate({k: v for k, v in fields.items() if v})
        return self._states[door]

    def site_memo(self) -> str:
        """Of the rules from which `state` was last made."""
        return self._memo(SITE_SUBJECT, self._site.digest)[0]

    def buckets(self, door: str) -> list[int]:
        self.refresh()
        buckets = [0] * BUCKETS
        for cohort in self._cohorts:
            for bucket, digest in self._cohort_digests(
                cohort, self._hours_at(door, cohort)
            ).items():
                buckets[bucket] ^= digest
        for person_id in self._limits.get(door, ()):
            row = self._rows[person_id]
            usual = self._want(row, self._hours_at(door, row.cohort))
            buckets[bucket_of(person_id)] ^= _print(row, usual) ^ _print(row, self.of(door, row.id))
        return buckets

    def digest(self, door: str) -> str:
        return overall(self.buckets(door))

    def in_buckets(self, door: str, buckets: Iterable[int]) -> dict[str, Want]:
        self.refresh()
        ids = [person_id for bucket in buckets for person_id in self._by_bucket[bucket]]
        return {id_: self._want_at(door, self._rows[id_]) for id_ in ids}

    def of(self, door: str, person_id: str) -> Want:
        self.refresh()
        return self._want_at(door, self._rows[person_id]) if person_id in self._rows else Want()

    def includes(self, person_id: str, entry: str) -> bool:
        """Whether the roster's entry for them is, or has taken in, the one with that digest."""
        self.refresh()
        return person_id in self._rows and entry in self._rows[person_id].seen.split()

    def removed_at(self, door: str) -> list[str]:
        """Those whom the roster would send there, had they not been removed at the door."""
        self.refresh()
        limits = self._limits.get(door, {})
        rows = [self._rows[person_id] for person_id in limits if limits[person_id].removed]
        return [row.id for row in rows if self._hours_at(door, row.cohort) is not None]

    def voucher(self, person_id: str, want: Want, expect: int) -> Voucher:
        """Call it straight after `of`."""
        if not want.label:
            return Voucher(expect=expect)
        memo, actor = self._memo(person_id, self._rows[person_id].entry)
        return Voucher(expect=expect, label=want.label, memo=memo, actor=actor or None)

    def record(self, door: str, person_id: str, held_faces: str) -> Record:
        """Call it straight after `of`, and in the same read of the roster."""
        people, row = self._roster.people, self._rows[person_id]
        person, pepper = people.require(person_id), self._secrets.pepper(door)
        if limits := self._limits.get(door, {}).get(person_id):
            person = limits.applied_to(person)
        secrets = {
            key: peppered(it, pepper) for key in SECRET_FIELDS if (it := getattr(person, key))
        }
        person = person.model_copy(
            update=secrets | {"group_schedule": self._hours_at(door, row.cohort)}
        )
        faces = {} if row.faces == held_faces else people.faces(person_id)._asdict()
        return Record(person=SentPerson.of(person), version=row.version, faces=row.faces, **faces)

    def _write_memo(self, subject: str, _digest: str) -> tuple[str, str]:
        if subject == SITE_SUBJECT:
            return self._secrets.write(self._site, subject), ""
        entry = self._roster.entry(subject)
        memo = PersonMemo(entry=entry, version=self._rows[subject].version)
        return self._secrets.write(memo, subject), entry.actor

    def _want_at(self, door: str, row: PersonRow) -> Want:
        return self._want(
            row, self._hours_at(door, row.cohort), self._limits.get(door, {}).get(row.id)
        )

    def _want(self, row: PersonRow, hours: Hours | None, limits: DoorLimits | None = None) -> Want:
        present = hours is not None and not (limits and limits.removed)
        label = f"{row.entry}.{_terms(self._secrets.current, hours if present else None)}"
        if present and limits:
            label += f".{_terms(json.dumps(limits.fields, sort_keys=True), None)}"
        label = label if present or row.closed else ""
        return Want(
            row.version,
            present,
            row.faces,
            row.since,
            label,
            row.narrowed_at,
            row.closed,
            row.cohort is None,
        )

    def _hours_at(self, door: str, cohort: str | None) -> Hours | None:
        if (door, cohort) not in self._hours:
            self._hours[door, cohort] = self._site.hours_at(door, json.loads(cohort or "[]"))
        return self._hours[door, cohort]

    def _cohort_digests(self, cohort: str | None, hours: Hours | None) -> dict[int, int]:
        if hours not in self._digests[cohort]:
            digests = self._digests[cohort][hours] = defaultdict(int)
            for row in map(self._rows.__getitem__, self._cohorts[cohort]):
                if hours is not None or row.closed:
                    digests[bucket_of(row.id)] ^= _print(row, self._want(row, hours))
        return self._digests[cohort][hours]

    def _toggle(self, row: PersonRow) -> None:
        for hours, digests in self._digests[row.cohort].items():
            digests[bucket_of(row.id)] ^= _print(row, self._want(row, hours))


@lru_cache(1024)
def _terms(salt: str, hours: Hours | None) -> str:
    return hashlib.sha256(f"{salt} {hours}".encode()).hexdigest()[:12]


def _print(row: PersonRow, want: Want) -> int:
    return fingerprint(row.id, marked(want.label, want.present)) if want.label else 0
