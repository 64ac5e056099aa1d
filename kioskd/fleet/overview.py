"""Every door at a glance, from what each last published. No door is asked."""

import asyncio
from typing import NamedTuple

from kioskd.fleet.desk import Desk
from kioskd.fleet.watch import Watch
from kioskd.mqtt.messages import Status

DOORS_A_TURN = 10  # Then the loop serves others.


class DoorTile(NamedTuple):
    door: str
    state: str  # Such as locked, open, locked down or offline
    in_sync: bool  # Its own signature covers the roster as it is now.
    problems: list[str]
    status: Status

    @property
    def needs_attention(self) -> bool:
        return bool(self.problems) or self.state in ("offline", "fire release", "open in lockdown")


class Overview:
    def __init__(self, desk: Desk, watch: Watch) -> None:
        self._desk, self.watch = desk, watch
        self._wanted: dict[str, tuple[str, str]] = {}
        self._wanted_at: object = None

    async def catch_up(self) -> bool:
        """Work out what each door should hold, which is too slow to do for a page."""
        if (moment := self._moment()) == self._wanted_at:
            return False
        wanted, digests = self._desk.wanted, {}
        for number, door in enumerate(self._desk.roster.doors()):
            digests[door] = wanted.digest(door), wanted.state(door).digest
            if not number % DOORS_A_TURN:
                await asyncio.sleep(0)
        self._wanted, self._wanted_at = digests, moment
        return True

    def tiles(self, doors: list[str]) -> list[DoorTile]:
        site, link = self._desk.roster.site, self._desk.link
        wanted = self._wanted if self._wanted_at == self._moment() else {}
        found = []
        for door in doors:
            status = link.statuses.get(door) or Status(online=False)
            problem = self.watch.problems.get(door) if status.online else None
            holds = status.online and (status.digest, status.state) == wanted.get(door)
            problems = [*filter(None, [problem]), *status.faults.values()]
            if site.is_locked(door) and not status.lockdown:
                problems.insert(0, "The lockdown has not reached it.")
            in_sync = holds and not problem and link.is_signing(door)
            found.append(DoorTile(door, _state(status), in_sync, problems, status))
        return found

    def _moment(self) -> object:
        roster = self._desk.roster
        return roster.people.last_change, roster.site.digest, roster.trail.last_id


def _state(status: Status) -> str:
    if not status.online:
        return "offline"
    if status.portal in ("fire_release", "standing_open"):
        return status.portal.replace("_", " ")
    if status.door_open:
        return "open in lockdown" if status.lockdown else "open"
    return "locked down" if status.lockdown else "unlocked" if status.unlocked else "locked"
