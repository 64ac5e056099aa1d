"""Keeps doors in sync, their trails collected and their alarms delivered.

Each door and each address has a task, so none holds up another.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from kioskd.errors import KioskdError
from kioskd.fleet.desk import Desk
from kioskd.fleet.notifying import Notifier, addresses_of

ROSTER_POLL_S = 0.5
RESYNC_S = 60  # Even when all looks well: it is how a door knows that the desk is there.
GATHER_S = 0.05  # Or hundreds of statuses would each go through every door.
BROKER = "(broker)"  # With it, every door has gone silent.
PAUSE_S = 0.2  # Between rounds at one door, however often its status changes.


class Watch:
    def __init__(self, desk: Desk, say: Callable[[str], None]) -> None:
        self._desk, self._say = desk, say
        self._nudges: dict[str, asyncio.Event] = {}
        self._collected: set[str] = set()
        self._state: object = None
        self._to_pass_on: object = None
        self._status_came = asyncio.Event()
        self.problems: dict[str, str | None] = {}  # By door, after its last round

    async def run(self) -> None:
        self._nudges, self._state = {}, None  # A run that failed tends no door any more.
        self._desk.link.on_status = self._take_status
        roster = self._desk.roster
        notifiers = [Notifier(roster, address, self._say) for address in addresses_of(roster)]
        try:
            async with asyncio.TaskGroup() as tasks:
                for job in (self._follow_alarms(notifiers), *(each.run() for each in notifiers)):
                    tasks.create_task(job)
                await self._desk.listen()
                while True:
                    self._desk.tidy()
                    await self._follow_roster(tasks)
                    self._follow_news()
                    await asyncio.sleep(ROSTER_POLL_S)
        except* KioskdError as errors:
            raise errors.exceptions[0] from None

    async def _follow_roster(self, tasks: asyncio.TaskGroup) -> None:
        roster = self._desk.roster
        doors, minute = roster.doors(), time.monotonic() // RESYNC_S
        state = (
            roster.people.last_change,
            roster.trail.last_id,
            roster.site.digest,
            roster.recovery,
            minute,
        )
        if state == self._state:
            return
        self._state = state
        roster.clock.remember()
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
        if await self._desk.catch_up():
            self._state = None

    async def _follow_alarms(self, notifiers: list[Notifier]) -> None:
        desk, had_broker, revision = self._desk, True, None
        told: set[tuple[str, int]] = set()
        await desk.connected()
        while True:
            self._status_came.clear()
            if had_broker and not desk.link.connection.connected:
                desk.roster.alarms.raise_silence(BROKER)
            had_broker = desk.link.connection.connected
            desk.hear_alarms()
            if revision != (revision := desk.roster.alarms.revision):
                alarms = {(each.id, each.repeats): each for each in desk.roster.alarms.newest()}
                for key in alarms.keys() - told:
                    self._say(f"ALARM {alarms[key].sentence} [{alarms[key].id}]")
                told = set(alarms)
            for notifier in notifiers:
                notifier.wake.set()
            await asyncio.sleep(GATHER_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(ROSTER_POLL_S):
                    await self._status_came.wait()

    def _follow_news(self) -> None:
        """A passage is for a few doors, and calls for no sync."""
        roster = self._desk.roster
        if self._to_pass_on != (latest := roster.passages.last_change):
            self._to_pass_on = latest
            for door, routine in roster.site.routines.items():
                if routine.anti_passback != "off":
                    self._nudge(door)

    def _take_status(self, door: str) -> None:
        self._status_came.set()
        self._nudge(door)

    def _nudge(self, door: str) -> None:
        if door in self._nudges:
            self._nudges[door].set()

    async def _tend(self, door: str, nudge: asyncio.Event) -> None:
        synced_to = None
        while await nudge.wait() and self._nudges.get(door) is nudge:
            nudge.clear()
            problem, state = None, self._state
            try:
                if (state, self._run_at(door)) != synced_to or not self._looks_in_sync(door):
                    synced_to = None
                    await self._desk.syncer.sync(door)
                    synced_to = state, self._run_at(door)
            except KioskdError as error:
                problem = str(error)
            try:
                await self._desk.collect_from(door)
                self._collected.add(door)
                await self._desk.pass_on(door)
            except KioskdError as error:
                self._collected.discard(door)
                problem = problem or str(error)
            if problem != self.problems.get(door, ""):
                self.problems[door] = problem
                self._say(f"{door}: {problem or 'in sync'}")
            await asyncio.sleep(PAUSE_S)

    def _run_at(self, door: str) -> str | None:
        return self._desk.link.require_online(door).run

    def _looks_in_sync(self, door: str) -> bool:
        status, wanted = self._desk.link.require_online(door), self._desk.wanted
        should = wanted.digest(door), wanted.state(door).digest, True
        return (status.digest, status.state, status.clock_ok) == should
