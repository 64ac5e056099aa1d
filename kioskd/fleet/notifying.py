"""Sends each open alarm by e-mail and webhook, at least once to each address."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from kioskd.access.moments import local_time
from kioskd.errors import KioskdError
from kioskd.fleet.alarms import SiteAlarm
from kioskd.fleet.roster import Roster

if TYPE_CHECKING:
    pass

RETRY_S = 30
MAX_IN_A_MESSAGE = 50
_WAITING = """SELECT number, door, id FROM alarms WHERE acknowledged_by IS NULL AND NOT EXISTS (
    SELECT 1 FROM deliveries WHERE alarm = number AND address = ?1
    AND (retry_s IS NULL OR retry_s BETWEEN ?2 AND ?2 + ?3)) ORDER BY number LIMIT ?4"""


class Address:
    def __init__(self, number: int, url: str) -> None:
        from apprise import Apprise

        # The URL holds a password, so neither a message nor the roster may.
        self.name = f"alarms.send_to[{number}]"
        self.key = hashlib.sha256(url.encode()).hexdigest()[:8]
        self._service: Apprise = Apprise()
        if not self._service.add(url):
            sentence = f"{self.name} is not an address like mailtos://... or jsons://..."
            raise KioskdError("bad_settings", f"{sentence} See docs/building.md.")

    async def send(self, title: str, body: str) -> bool:
        sent = await asyncio.to_thread(self._service.notify, body, title, "failure", "text")
        return bool(sent)


def addresses_of(roster: Roster) -> list[Address]:
    urls = roster.settings.alarms.send_to
    return [Address(number, url.get_secret_value()) for number, url in enumerate(urls)]


class Notifier:
    """For one address, so that a slow one holds up no other."""

    def __init__(self, roster: Roster, address: Address, say: Callable[[str], None]) -> None:
        self._roster, self._db, self._address, self._say = roster, roster.db, address, say
        self.wake = asyncio.Event()

    async def run(self) -> None:
        while await self.wake.wait():
            self.wake.clear()
            while waiting := self._claim():
                await self._deliver(waiting)

    def _claim(self) -> dict[int, SiteAlarm]:
        """Marked first, so that a second watcher of this roster does not send them too."""
        key, now_s = self._address.key, time.time()
        query = _WAITING, key, now_s, RETRY_S, MAX_IN_A_MESSAGE
        if not self._db.run(*query):
            return {}
        with self._db.transaction():
            rows = self._db.run(*query)
            for number, _, _ in rows:
                sql = "REPLACE INTO deliveries VALUES (?, ?, ?)"
                self._db.run(sql, number, key, now_s + RETRY_S)
            return {number: self._roster.alarms.at(door, [id_])[0] for number, door, id_ in rows}

    async def _deliver(self, waiting: dict[int, SiteAlarm]) -> None:
        """Those that came together go together: a power cut is one message."""
        first, *rest = alarms = list(waiting.values())
        title = f"kioskd alarm: {first.kind} at {first.door}"
        title += f", and {len(rest)} more" if rest else ""
        lines = [f"{local_time(a.time)}  {a.sentence}  [{a.id}]" for a in alarms]
        body = "\n".join([*lines, "", "To close one: kioskd fleet alarms --acknowledge ID"])
        if not await self._address.send(title, body):
            self._say(f"{self._address.name} did not take an alarm. It is tried every {RETRY_S} s.")
            return
        with self._db.transaction():
            for number in waiting:
                sql = "UPDATE deliveries SET retry_s = NULL WHERE alarm = ? AND address = ?"
                self._db.run(sql, number, self._address.key)
