"""All that the pages share, and the work that goes on between requests."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from kioskd.console.notices import Notices
from kioskd.errors import KioskdError
from kioskd.fleet.accounts import Accounts
from kioskd.fleet.desk import Desk
from kioskd.fleet.directory import Directory
from kioskd.fleet.overview import Overview
from kioskd.fleet.passwords import Passwords
from kioskd.fleet.recognition_health import RecognitionHealth
from kioskd.fleet.watch import Watch

if TYPE_CHECKING:
    from kioskd.console.pages.importing import Import

POLL_S = 0.05  # It is how changes by the command line, in another process, are noticed too.
RETRY_S = 5
log = logging.getLogger("kioskd.console")


class Console:
    def __init__(self, desk: Desk, say: Callable[[str], None]) -> None:
        self.desk, self.roster, self.say = desk, desk.roster, say
        self.accounts = Accounts(desk.roster)
        self.passwords = Passwords(self.accounts)
        self.overview = Overview(desk, Watch(desk, say))
        self.directory = Directory(desk.roster)
        self.health = RecognitionHealth(desk, self.directory)
        self.notices = Notices()
        self.imports: dict[str, Import] = {}  # By account
        self.troubles: dict[str, str] = {}  # Work that has stopped, and why
        self.revision = 0
        self.stopping = False
        self._changed = asyncio.Event()
        self._seen: object = None
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self) -> None:
        self.directory.everyone()
        self.spawn(self._repeat("Syncing", self._keep_in_sync, RETRY_S))
        self.spawn(self._repeat("Following the doors", self._notice_changes, POLL_S))
        self.spawn(self._repeat("Comparing the doors", self._compare_doors, POLL_S))
        self.spawn(self._repeat("Counting events", self._count_events, RETRY_S))
        self.spawn(self._repeat("Checking enrolments", self.health.look_at_faces, RETRY_S))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.accounts.close()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """It goes on when the browser that asked for it has gone."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @property
    def broker_fault(self) -> str | None:
        connection = self.desk.link.connection
        return None if connection.connected else connection.fault or "It does not answer."

    def changed(self) -> None:
        """Tell every open page."""
        self.revision += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def next_change(self, after: int, patience_s: float) -> None:
        if after == self.revision and not self.stopping:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), patience_s)

    async def _keep_in_sync(self) -> None:
        # A new one each time: one that has failed believes that it is still tending its doors.
        self.overview.watch = Watch(self.desk, self.say)
        await self.overview.watch.run()

    async def _notice_changes(self) -> None:
        seen = (
            self.roster.db.revision,
            self.broker_fault,
            dict(self.desk.statuses),
            dict(self.overview.watch.problems),
            dict(self.troubles),
        )
        if seen != self._seen:
            self._seen = seen
            if self.health.counted:
                await self.health.count_events()
            self.changed()

    async def _compare_doors(self) -> None:
        if await self.overview.catch_up():
            self.changed()

    async def _count_events(self) -> None:
        if not self.health.counted:
            await self.health.count_events()
            self.changed()

    async def _repeat(self, what: str, work: Callable[[], Awaitable[None]], pause_s: float) -> None:
        """A failure shows on every page until the work is tried again."""
        while True:
            try:
                await work()
            except Exception as error:
                if not isinstance(error, KioskdError):
                    log.exception("%s failed.", what)
                self.troubles[what] = str(error)
                self.say(f"{what} failed: {error}")
                await asyncio.sleep(RETRY_S)
                del self.troubles[what]
            else:
                await asyncio.sleep(pause_s)
