"""Every door's alarms, kept at the desk so that none is lost with its door."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from kioskd.access.alarms import MAX_OPEN_ALARMS, SENTENCES, SILENT, Alarm
from kioskd.errors import KioskdError
from kioskd.fleet.trail import Trail
from kioskd.store.audit import Event
from kioskd.store.clock import iso_time
from kioskd.store.database import Database

KEPT_OF_A_KIND = 500  # At each door, so that none can fill the desk's disk.


class SiteAlarm(NamedTuple):
    id: str
    door: str
    kind: str
    time: str
    repeats: int
    person: str | None
    detail: str | None
    acknowledged_by: str | None
    acknowledged_at: str | None

    @property
    def sentence(self) -> str:
        notes = [self.person, self.detail, self.repeats and f"{self.repeats + 1} times"]
        more = ", ".join(str(note) for note in notes if note)
        return f"{self.door}: {SENTENCES.get(self.kind, self.kind)}{f' ({more})' if more else ''}"


class SiteAlarms:
    def __init__(self, db: Database, trail: Trail) -> None:
        self._db, self._trail = db, trail

    @property
    def revision(self) -> tuple[int, int, int]:
        """Differs once one has been raised, repeated or acknowledged."""
        sql = """SELECT (SELECT max(number) FROM alarms), count(*), total(repeats) FROM alarms
            WHERE acknowledged_by IS NULL"""
        return self._db.run(sql)[0]

    def newest(self, everything: bool = False, limit: int = -1) -> list[SiteAlarm]:
        return self._where("true" if everything else "acknowledged_by IS NULL", limit=limit)

    def open_at(self, door: str) -> list[SiteAlarm]:
        return self._where("door = ? AND acknowledged_by IS NULL", door, limit=MAX_OPEN_ALARMS)

    def at(self, door: str, ids: Sequence[str]) -> list[SiteAlarm]:
        return [each for id_ in ids for each in self._where("id = ? AND door = ?", id_, door)]

    def take(self, door: str, alarm: Alarm) -> None:
        known = self.at(door, [alarm.id])
        if known and known[0].repeats >= alarm.repeats:
            return
        with self._db.transaction():
            self._db.run(
                """INSERT INTO alarms (id, door, kind, time, repeats, person, detail)
                VALUES (?, ?, ?, ?, ?5, ?, ?) ON CONFLICT DO UPDATE SET repeats = ?5""",
                *(alarm.id, door, alarm.kind, alarm.time),
                *(alarm.repeats, alarm.person, alarm.detail),
            )
            self._db.run(
                """DELETE FROM alarms WHERE number IN (SELECT number FROM alarms
                WHERE door = ? AND kind = ? ORDER BY number DESC LIMIT -1 OFFSET ?)""",
                *(door, alarm.kind, KEPT_OF_A_KIND),
            )

    def raise_silence(self, door: str) -> None:
        self.take(door, Alarm(id=secrets.token_hex(6), kind=SILENT, time=iso_time(time.time())))

    def take_event(self, door: str, event: Event) -> None:
        """From a door's trail: what was raised, or acknowledged there, while no desk listened."""
        if event["kind"] == "alarm_acknowledged":
            by = str(event.get("actor") or event.get("by"))[:200]
            for alarm in self.at(door, [str(event["alarm"])]):
                self._close(alarm, by, event["time"])
            return
        with suppress(ValidationError):
            self.take(door, Alarm.model_validate(event | {"id": event["alarm"]}))

    def acknowledge(self, actor: str, ids: Sequence[str]) -> list[SiteAlarm]:
        alarms = []
        with self._db.transaction():
            for id_ in ids:
                if not (found := self._where("id = ?", id_.encode(errors="replace").decode())):
                    sentence = f"No alarm is called {id_[:40]!r}. See `kioskd fleet alarms`."
                    raise KioskdError("unknown_alarm", sentence)
                alarms += found
            for alarm in alarms:
                if self._close(alarm, actor, iso_time(time.time())):
                    change = {f"{alarm.kind} {alarm.id}": ("open", "acknowledged")}
                    self._trail.record(actor, "alarm at", alarm.door, dict(change))
        return alarms

    def _close(self, alarm: SiteAlarm, by: str, at: str) -> bool:
        """The first name stands."""
        sql = """UPDATE alarms SET acknowledged_by = ?, acknowledged_at = ?
            WHERE id = ? AND door = ? AND acknowledged_by IS NULL RETURNING 1"""
        return bool(self._db.run(sql, by, at, alarm.id, alarm.door))

    def _where(self, condition: str, *values: object, limit: int = -1) -> list[SiteAlarm]:
        sql = f"""SELECT {", ".join(SiteAlarm._fields)} FROM alarms WHERE {condition}
            ORDER BY time DESC, number DESC LIMIT ?"""
        return list(map(SiteAlarm._make, self._db.run(sql, *values, limit)))
