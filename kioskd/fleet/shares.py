"""What each door should hold: its share of the roster."""

import json
from collections import defaultdict
from collections.abc import Iterable

from kioskd.fleet.groups import built_in, hours_at
from kioskd.fleet.roster import Roster
from kioskd.mqtt.commands import Record
from kioskd.store.digest import BUCKETS, bucket_of, fingerprint
from kioskd.store.people import Holding

_PEOPLE = """SELECT id, version, faces, since,
    CASE WHEN record IS NOT NULL THEN coalesce(json_extract(record, '$.groups'), '[]') END
    FROM people"""


class Shares:
    """A snapshot of the roster, or of one person in it.

    People with the same groups go to the same doors, so they are digested once, as a cohort.
    """

    def __init__(self, roster: Roster, only: str | None = None) -> None:
        self._roster, self.only = roster, only
        self._groups = built_in(roster.doors()) | roster.groups()
        self._by_bucket: dict[int, list[tuple[str, int, str, int, str | None]]] = defaultdict(list)
        self._cohorts: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        rows = roster.db.run(f"{_PEOPLE} WHERE id = ?", only) if only else roster.db.run(_PEOPLE)
        for person_id, version, faces, since, cohort in rows:
            bucket = bucket_of(person_id)
            self._by_bucket[bucket].append((person_id, version, faces, since, cohort))
            if cohort:
                self._cohorts[cohort][bucket] ^= fingerprint(person_id, version)
        self._versions = {person_id: version for person_id, version, *_ in rows}
        self._cohort_groups = {cohort: set(json.loads(cohort)) for cohort in self._cohorts}

    def buckets(self, door: str) -> list[int]:
        buckets = [0] * BUCKETS
        for cohort in self._cohorts_at(door):
            for bucket, digest in self._cohorts[cohort].items():
                buckets[bucket] ^= digest
        return buckets

    def wanted(self, door: str, buckets: Iterable[int]) -> dict[str, Holding]:
        """Everyone known in those buckets, `present` if this door should hold them."""
        cohorts = self._cohorts_at(door)
        return {
            person_id: Holding(version, cohort in cohorts, faces, since)
            for bucket in buckets
            for person_id, version, faces, since, cohort in self._by_bucket[bucket]
        }

    def is_current(self, person_id: str) -> bool:
        """Whether the roster's record of them is still the one in this snapshot."""
        return self._roster.people.holding(person_id).version == self._versions.get(person_id, 0)

    def record(self, door: str, person_id: str, held_faces: str) -> Record | None:
        """Read at the last moment, so that someone revoked during a long sync is not sent."""
        people = self._roster.people
        holding, person = people.holding(person_id), people.get(person_id)
        if person is None:
            return None
        groups = self._groups | self._roster.groups()
        hours = hours_at(door, (groups[name] for name in person.groups if name in groups))
        if hours is None:
            return None
        return Record(
            person=person.changed(group_schedule=hours),
            version=holding.version,
            faces=holding.faces,
            crops=None if holding.faces == held_faces else people.crops(person_id),
        )

    def _cohorts_at(self, door: str) -> set[str]:
        here = {name for name, group in self._groups.items() if group.includes(door)}
        return {cohort for cohort, groups in self._cohort_groups.items() if groups & here}
