"""Who an id is or was. A revoked person's name is kept for auditors, for a stated time."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache

from kioskd.access.moments import local_time
from kioskd.store.audit import Event
from kioskd.store.database import Database
from kioskd.store.names import searchable
from kioskd.store.retention import SECONDS_A_DAY

_NAME = """coalesce((SELECT json_extract(record, '$.name') FROM people WHERE people.id = value),
    (SELECT name FROM former_names WHERE former_names.id = value))"""


class KnownNames:
    def __init__(self, db: Database, kept_days: int) -> None:
        self._db, self.kept_days = db, kept_days

    def of(self, person_id: str) -> str | None:
        return self.of_all([person_id]).get(person_id)

    def of_all(self, ids: Iterable[str]) -> dict[str, str | None]:
        sql = f"SELECT value, {_NAME} FROM json_each(?)"
        return dict(self._db.run(sql, json.dumps(list(ids))))

    def named(self, events: Iterable[Event]) -> Iterator[Event]:
        name_of = lru_cache(None)(self.of)
        for event in events:
            name = name_of(person) if (person := event.get("person")) else None
            yield event | {"name": name, "local_time": local_time(event["time"])}

    def formerly(self, name: str) -> list[str]:
        wanted, rows = searchable(name), self._db.run("SELECT id, name FROM former_names")
        return [person_id for person_id, known in rows if searchable(known) == wanted]

    def keep(self, person_id: str, name: str | None, now_s: float) -> None:
        if name and self.kept_days:
            self._db.run("REPLACE INTO former_names VALUES (?, ?, ?)", person_id, name, now_s)

    def erase(self, person_id: str) -> bool:
        return self._erase("id = ?", person_id)

    def erase_old(self, now_s: float) -> None:
        self._erase("revoked_s < ?", now_s - self.kept_days * SECONDS_A_DAY)

    def _erase(self, condition: str, value: object) -> bool:
        if not self._db.value(f"SELECT 1 FROM former_names WHERE {condition}", value):
            return False
        with self._db.transaction():
            self._db.run(f"DELETE FROM former_names WHERE {condition}", value)
            self._db.scrub_after_commit()
        return True
