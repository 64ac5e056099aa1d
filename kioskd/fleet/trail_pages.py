"""The desk's own trail, searched a page at a time."""

import json
from typing import NamedTuple

from kioskd.fleet.roster import Roster
from kioskd.fleet.trail import TrailEntry


class TrailPage(NamedTuple):
    entries: list[TrailEntry]  # Newest first
    older: int | None  # Give it back as `before`.


def trail_page(
    roster: Roster,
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
    rows = roster.db.run(sql, *given.values(), limit + 1)
    entries = [TrailEntry._make((*row[:4], json.loads(row[4]))) for row in rows[:limit]]
    return TrailPage(entries, rows[limit - 1][5] if rows[limit:] else None)
