"""Keeps doors in sync and their trails collected. Each has a task, so none holds up another."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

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
        self._collected: dict[str, bool] = {}

    async def run(self) -> None:
        roster, link, seen = self._desk.roster, self._desk.link, None
        link.on_status = lambda door: self._nudges[door].set() if door in self._nudges else None
        async with asyncio.TaskGroup() as tasks:
            while True:
                doors = roster.doors()
                state = roster.people.last_change, doors, link.keyring.trusted.version
                if state != seen:
                    seen, self._shares = state, Shares(roster)
                    for door in self._nudges.keys() - set(doors):
                        self._nudges.pop(door).set()
                    for door in doors:
                        if door not in self._nudges:
                            self._nudges[door] = asyncio.Event()
                            tasks.create_task(self._tend(door, self._nudges[door]))
                        self._nudges[door].set()
                if doors and all(self._collected.get(door) for door in doors):
                    for sentence in self._desk.forget_unused():
                        self._say(sentence)
                await asyncio.sleep(ROSTER_POLL_S)

    async def _tend(self, door: str, nudge: asyncio.Event) -> None:
        news, synced_s = "", -float("inf")
        while self._nudges.get(door) is nudge:
            nudge.clear()
            due = time.monotonic() - synced_s >= RESYNC_S
            problems = []
            try:
                if due or not self._looks_in_sync(door):
                    self._desk.roster.clock.remember()
                    await self._desk.syncer.sync(door, self._shares)
                    synced_s = time.monotonic()
            except KioskdError as error:
                problems.append(str(error))
            try:
                await collect(self._desk.link, self._desk.roster.log, door)
                self._collected[door] = True
            except KioskdError as error:
                self._collected[door] = False
                problems.append(str(error))
            if news != (news := problems[0] if problems else "in sync"):
                self._say(f"{door}: {news}")
            await asyncio.sleep(PAUSE_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(nudge.wait(), RESYNC_S)

    def _looks_in_sync(self, door: str) -> bool:
        status = self._desk.link.require_online(door)
        wanted = overall(self._shares.buckets(door)), self._desk.link.keyring.trusted.version, True
        return (status.digest, status.keys_version, status.clock_ok) == wanted
