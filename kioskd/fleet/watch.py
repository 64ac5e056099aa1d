"""Keeps doors in sync and their trails collected. Each has a task, so none holds up another."""

import asyncio
import time
from collections.abc import Callable

from kioskd.errors import KioskdError
from kioskd.fleet.collect import collect
from kioskd.fleet.desk import Desk
from kioskd.fleet.shares import Shares
from kioskd.store.digest import overall

ROSTER_POLL_S = 0.5
RESYNC_S = 60  # Even when all looks well: it is how a door knows that the desk is there.
PAUSE_S = 0.2  # Between rounds at one door, however often its status changes.


class Watch:
    def __init__(self, desk: Desk, say: Callable[[str], None]) -> None:
        self._desk, self._say = desk, say
        self._shares = Shares(desk.roster)
        self._nudges: dict[str, asyncio.Event] = {}
        self._collected: set[str] = set()
        self._state: object = None

    async def run(self) -> None:
        self._desk.link.on_status = self._nudge
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    self._follow_roster(tasks)
                    await asyncio.sleep(ROSTER_POLL_S)
        except* KioskdError as errors:
            raise errors.exceptions[0] from None

    def _follow_roster(self, tasks: asyncio.TaskGroup) -> None:
        roster, keys = self._desk.roster, self._desk.link.keyring.trusted
        doors = roster.doors()
        state = roster.people.last_change, doors, keys.version, time.monotonic() // RESYNC_S
        if state != self._state:
            roster.clock.remember()
            self._state, self._shares = state, Shares(roster)
            for door in self._nudges.keys() - set(doors):
                self._nudges.pop(door).set()
            for door in set(doors) - self._nudges.keys():
                self._nudges[door] = asyncio.Event()
                tasks.create_task(self._tend(door, self._nudges[door]))
            for door in doors:
                self._nudge(door)
            if doors and self._collected.issuperset(doors):
                for sentence in self._desk.forget_unused():
                    self._say(sentence)

    def _nudge(self, door: str) -> None:
        if door in self._nudges:
            self._nudges[door].set()

    async def _tend(self, door: str, nudge: asyncio.Event) -> None:
        said, synced_to = "", None
        while await nudge.wait() and self._nudges.get(door) is nudge:
            nudge.clear()
            news, shares = "in sync", self._shares
            try:
                if shares is not synced_to or not self._looks_in_sync(door):
                    synced_to = None
                    await self._desk.syncer.sync(door, shares)
                    synced_to = shares
            except KioskdError as error:
                news = str(error)
            try:
                await collect(self._desk.link, self._desk.roster.log, door)
                self._collected.add(door)
            except KioskdError as error:
                self._collected.discard(door)
                news = str(error)
            if news != said:
                said = news
                self._say(f"{door}: {news}")
            await asyncio.sleep(PAUSE_S)

    def _looks_in_sync(self, door: str) -> bool:
        status = self._desk.link.require_online(door)
        wanted = overall(self._shares.buckets(door)), self._desk.link.keyring.trusted.digest, True
        owed_lockdown = self._desk.roster.is_owed_lockdown(door)
        return (status.digest, status.keys, status.clock_ok) == wanted and not owed_lockdown
