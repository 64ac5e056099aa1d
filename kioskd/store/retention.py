"""Finding the people who no longer come, and the visitors whose passes have ended.

Idle days are counted one at a time, as the date changes, and never worked out from two dates:
a clock that jumps ten years ahead must not erase everybody. Days before someone may first come
do not count.
"""

from datetime import datetime, tzinfo

from kioskd.access.rules import Now, instant_s
from kioskd.store.database import Database
from kioskd.store.notes import DAY_COUNTED

PASS_ENDED = "(pass ended)"
SECONDS_A_DAY = 86_400
_COUNT_A_DAY = """UPDATE people SET idle_days = idle_days + 1 WHERE record IS NOT NULL
    AND coalesce(json_extract(record, '$.valid_from'), '') < datetime(?, 'unixepoch')"""


def mark_used(db: Database, person_id: str) -> None:
    db.run("UPDATE people SET idle_days = 0 WHERE id = ? AND idle_days > 0", person_id)


def unused_people(db: Database, now_s: float, limit_days: int) -> list[str]:
    """Count today, if it is a new day, and name those then past the limit."""
    today = int(now_s // SECONDS_A_DAY)
    if db.read(DAY_COUNTED) != today:
        with db.transaction():
            db.write(DAY_COUNTED, today)
            db.run(_COUNT_A_DAY, now_s)
    sql = "SELECT id FROM people WHERE record IS NOT NULL AND idle_days > ?"
    return [person_id for (person_id,) in db.run(sql, limit_days)]


def ended_visitors(db: Database, now: Now, zone: tzinfo | None) -> list[str]:
    sql = """SELECT id, json_extract(record, '$.valid_until') FROM people
        WHERE json_extract(record, '$.visitor')"""
    ends = ((person_id, datetime.fromisoformat(end)) for person_id, end in db.run(sql))
    return [person_id for person_id, end in ends if instant_s(end, zone) < now.passed_s]
