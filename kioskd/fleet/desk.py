"""The administrator's desk: the roster and the broker, behind plain blocking calls."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from kioskd.errors import KioskdError
from kioskd.fleet.collect import collect
from kioskd.fleet.keyring import Keyring
from kioskd.fleet.link import Link, Result
from kioskd.fleet.proof import Proof, at_each
from kioskd.fleet.roster import Roster
from kioskd.fleet.shares import Shares
from kioskd.fleet.sync import Syncer
from kioskd.mqtt.commands import Command, List, Lockdown
from kioskd.mqtt.messages import Listed, Reply, Status
from kioskd.store.retention import unused_people

NEWS_POLL_S = 0.25
MAX_PAGES = 4000  # A million people.
OLD_KEYS = "its keys are not the desk's; run `fleet sync`"


class Desk:
    """It opens with the broker down too: the roster still changes, and every door is unconfirmed.

    Where a call takes `doors`, none means all.
    """

    def __init__(self, folder: Path) -> None:
        self.roster = Roster(folder)
        self.link = Link(self.roster.settings.mqtt, Keyring(folder))
        self.syncer = Syncer(self.roster, self.link)
        self.statuses = self.link.statuses
        self._news: dict[str, str | None] = {}
        self._runner = asyncio.Runner()
        self.run = self._runner.run

    def __enter__(self) -> Self:
        self.roster.clock.remember()
        self.run(self.link.start())
        return self

    def __exit__(self, *_: object) -> None:
        self.link.stop()
        self._runner.close()
        self.roster.db.close()

    def deliver(self, person_id: str) -> Proof[None]:
        """Bring every door to the roster's record of one person, or to their absence."""
        job = partial(self.syncer.sync, shares=Shares(self.roster, only=person_id))
        return self.run(at_each(self.roster.doors(), job))

    def revoke(self, person_id: str) -> Proof[None]:
        """An id that nobody knows is refused: every door would confirm a misspelt name as gone."""
        if not self.roster.people.holding(person_id).version:
            job = partial(self.syncer.holding, person_id=person_id)
            holdings = self.run(at_each(self.roster.doors(), job)).confirmed.values()
            if not any(holding.present for holding in holdings):
                self.roster.people.require(person_id)
        self.roster.revoke(person_id)
        return self.deliver(person_id)

    def lock_down(self, on: bool, doors: Sequence[str] = ()) -> Proof[Reply]:
        if not on:
            self.roster.owe_lockdown(self._chosen(doors), False)
        proof = self.tell(Lockdown(on=on), doors)
        self.roster.owe_lockdown(list(proof.failed), on)
        return proof

    def sync(self, doors: Sequence[str] = (), prune: bool = False) -> Proof[None]:
        job = partial(self.syncer.sync, shares=Shares(self.roster), prune=prune)
        return self.run(at_each(self._chosen(doors), job))

    def survey(self) -> list[dict[str, Any]]:
        """Each door's status, with the differences and the clock that it reports when asked."""
        doors = self.roster.doors()
        proof = self.run(at_each(doors, partial(self.syncer.compare, shares=Shares(self.roster))))
        rows, keys = [], self.link.keyring.trusted.digest
        for door in doors:
            status = self.statuses.get(door, Status(online=False))
            found = proof.confirmed.get(door)
            asked = {
                "last_event": status.last_event or self.roster.log.position(door).time,
                "differences": len(found.plan) if found else None,
                "clock_ahead_s": round(found.clock_ahead_s, 1) if found else None,
                "problem": proof.failed.get(door) or (OLD_KEYS if status.keys != keys else None),
            }
            rows.append({"door": door} | status.model_dump() | asked)
        return rows

    def people_at(self, door: str) -> list[dict[str, Any]]:
        pages = [self.fetch(door, List(), Listed)]
        while (after := pages[-1].next) and len(pages) < MAX_PAGES:
            pages.append(self.fetch(door, List(after=after), Listed))
        return [person.model_dump(mode="json") for page in pages for person in page.people]

    def collect_news(self) -> None:
        """Wait a moment, then collect from the doors whose status tells of a new event."""
        self.run(asyncio.sleep(NEWS_POLL_S))
        news = {door: status.last_event for door, status in self.statuses.items() if status.online}
        doors = [door for door in self.roster.doors() if news.get(door) != self._news.get(door)]
        if doors:
            self._news |= {door: news.get(door) for door in self.collect(doors).confirmed}

    def collect(self, doors: Sequence[str] = ()) -> Proof[None]:
        job = partial(collect, self.link, self.roster.log)
        return self.run(at_each(self._chosen(doors), job))

    def tell(self, command: Command, doors: Sequence[str] = ()) -> Proof[Reply]:
        return self.run(at_each(self._chosen(doors), partial(self.link.ask, command=command)))

    def ask(self, door: str, command: Command) -> Reply:
        with self._at(door):
            return self.run(self.link.ask(door, command))

    def fetch(self, door: str, command: Command, result: type[Result]) -> Result:
        with self._at(door):
            return self.run(self.link.fetch(door, command, result))

    def wait_online(self, doors: Sequence[str], timeout_s: float, online: bool = True) -> bool:
        """Whether all those doors came online, or with `online=False` went offline, in time."""
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s:
            self.run(asyncio.sleep(0.02))
            up = {door for door, status in self.statuses.items() if status.online}
            if all((door in up) == online for door in doors):
                return True
        return False

    def forget_unused(self) -> list[str]:
        """Revoke those whom no door has let in for the set time, with a sentence for each.

        Collect every trail first: a door that is away may have seen them.
        """
        limit_days = self.roster.settings.forget_after_days
        unused = unused_people(self.roster.db, time.time(), limit_days) if limit_days else []
        for person_id in unused:
            self.roster.revoke(person_id)
        return [f"Revoked {person_id}: not let in for {limit_days} days." for person_id in unused]

    @contextmanager
    def _at(self, door: str) -> Iterator[None]:
        self.roster.require_doors([door])
        try:
            yield
        except KioskdError as error:
            raise KioskdError(error.code, f"{door}: {error}") from error

    def _chosen(self, doors: Sequence[str]) -> list[str]:
        self.roster.require_doors(doors)
        return list(dict.fromkeys(doors)) or self.roster.doors()
