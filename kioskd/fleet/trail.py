"""The desk's own audit trail: who changed what, from what to what."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from kioskd.store.clock import iso_time
from kioskd.store.database import Database

SECRET_FIELDS = ("card", "pin", "duress_pin", "qr")  # Digests, which each door gets in its own form
PERSONAL_FIELDS = ("name", "consent")
Differences = dict[str, tuple[Any, Any]]  # By field: from what, to what.


class TrailEntry(NamedTuple):
    time: str
    actor: str
    kind: str  # person, group, door and so on
    subject: str
    changes: Differences

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}: {describe(self.changes)}"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Differences:
    """Cards and PINs show only as set or changed."""
    found = {}
    for field in dict.fromkeys([*before, *after]):
        old, new = before.get(field), after.get(field)
        if old != new and (old or new or field == "doors"):
            if field in (*SECRET_FIELDS, "panel_card"):
                old, new = old and "set", new and ("another" if old else "set")
            found[field] = to_jsonable_python(old), to_jsonable_python(new)
    return found


def describe(changes: Differences) -> str:
    return "; ".join(f"{key} {_shown(old)} → {_shown(new)}" for key, (old, new) in changes.items())


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    return "none" if value in (None, "") else str(value)


class Trail:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def last_id(self) -> int:
        return self._db.value("SELECT coalesce(max(id), 0) FROM trail")

    def record(self, actor: str, kind: str, subject: str, changes: Differences) -> None:
        """Call it in the transaction that makes the change."""
        if changes:
            row = iso_time(time.time()), actor, kind, subject, json.dumps(changes)
            self._db.run("INSERT INTO trail VALUES (NULL, ?, ?, ?, ?, ?)", *row)

    def forget_details(self, person_id: str) -> None:
        """That their name changed stays on record, but not what it was."""
        for field in PERSONAL_FIELDS:
            self._db.run(
                """UPDATE trail SET changes = json_replace(changes, ?, json('[null, "(erased)"]'))
                WHERE kind = 'person' AND subject = ?""",
                f"$.{field}",
                person_id,
            )

    def newest(
        self, limit: int | None = None, person: str | None = None, after_id: int = 0
    ) -> list[TrailEntry]:
        """Oldest first."""
        whose = "kind = 'person' AND subject = ?" if person else "? IS NULL"
        sql = f"""SELECT time, actor, kind, subject, changes FROM trail
            WHERE {whose} AND id > ? ORDER BY id DESC LIMIT ?"""
        rows = self._db.run(sql, person, after_id, -1 if limit is None else limit)
        return [TrailEntry._make((*row[:4], json.loads(row[4]))) for row in reversed(rows)]


class TrailPage(NamedTuple):
    entries: list[TrailEntry]  # Newest first
    older: int | None  # Give it back as `before`.


def trail_page(
    db: Database,
    limit: int,
    before: int | None = None,
    subject: tuple[str, str] | None = None,
    since: str | None = None,
    until: str | None = None,
) -> TrailPage:
    """`subject` is a kind and a name, such as ("door", "lobby")."""
    conditions = {
        "id < ?": before,
        "kind = ?": subject and subject[0],
        "subject = ?": subject and subject[1],
        "time >= ?": since,
        "time <= ?": until,
    }
    given = {condition: value for condition, value in conditions.items() if value}
    sql = f"""SELECT time, actor, kind, subject, changes, id FROM trail
        WHERE {" AND ".join(given) or "true"} ORDER BY id DESC LIMIT ?"""
    rows = db.run(sql, *given.values(), limit + 1)
    entries = [TrailEntry._make((*row[:4], json.loads(row[4]))) for row in rows[:limit]]
    return TrailPage(entries, rows[limit - 1][5] if rows[limit:] else None)
