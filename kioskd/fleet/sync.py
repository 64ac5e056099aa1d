"""Brings one door to its share. Nothing is remembered between syncs: the door says what it holds,
so one that was off, replaced or interrupted needs no special case.
"""

import asyncio
import time
from collections.abc import Iterator
from itertools import islice

from kioskd.errors import KioskdError
from kioskd.fleet.link import Link
from kioskd.fleet.plan import Plan, make_plan
from kioskd.fleet.roster import Roster
from kioskd.fleet.shares import Shares
from kioskd.mqtt.commands import (
    MAX_PUTS,
    MAX_REMOVALS,
    Command,
    Compare,
    Record,
    SetKeys,
    Sync,
    TrustClock,
)
from kioskd.mqtt.keys import SigningKey
from kioskd.mqtt.messages import Applied, Comparison
from kioskd.store.digest import bucket_of
from kioskd.store.people import Holding

BATCH_CROP_BYTES = 400_000
BATCHES_IN_FLIGHT = 16  # Over all doors, which bounds the desk's and the broker's memory.
NAMED_PROBLEMS = 3


class Syncer:
    def __init__(self, roster: Roster, link: Link) -> None:
        self._roster, self._link = roster, link
        self._batches = asyncio.Semaphore(BATCHES_IN_FLIGHT)

    async def sync(self, door: str, shares: Shares, prune: bool = False) -> None:
        """Returns only if the door has confirmed it all."""
        await self.prepare(door)
        plan, _ = await self.compare(door, shares, prune, syncing=not shares.only)
        problems = dict(plan.conflicts)
        removals = iter(plan.removals.items())
        while batch := dict(islice(removals, MAX_REMOVALS)):
            problems |= (await self._link.fetch(door, Sync(remove=batch), Applied)).refused
        records = self._records(door, shares, plan)
        for _ in plan.puts:
            async with self._batches:
                if not (put := _next_batch(records)):
                    break
                problems |= (await self._link.fetch(door, Sync(put=put), Applied)).refused
        if problems:
            named = [f"{who} {why}" for who, why in islice(problems.items(), NAMED_PROBLEMS)]
            more = len(problems) - len(named)
            raise KioskdError("not_in_sync", "; ".join(named) + (f"; {more} more" if more else ""))

    async def compare(
        self, door: str, shares: Shares, prune: bool = False, syncing: bool = False
    ) -> tuple[Plan, float]:
        """What must change, and how many seconds the door's clock is ahead of the desk's."""
        if shares.only:
            asked = {bucket_of(shares.only): ""}  # No digest is empty, so the door lists it.
        else:
            asked = {bucket: f"{digest:x}" for bucket, digest in enumerate(shares.buckets(door))}
        differing: set[int] = set()
        held: dict[str, Holding] = {}
        while asked:
            found = await self._link.fetch(
                door, Compare(buckets=asked, syncing=syncing), Comparison
            )
            differing |= asked.keys() & found.differing
            held |= found.held
            rest = {bucket: asked[bucket] for bucket in asked.keys() & found.unchecked}
            if rest == asked:
                raise KioskdError("bad_reply", "The door compared nothing.")
            asked = rest
        ahead_s = found.time_s - time.time()
        if not shares.only:
            return make_plan(shares.wanted(door, differing), held, prune), ahead_s
        return self._plan_for_one(door, shares, shares.only, held), ahead_s

    async def prepare(self, door: str) -> None:
        """Mend what would make the door refuse a sync: a clock in doubt, or keys since retired."""
        status, keyring = self._link.require_online(door), self._link.keyring
        stale_keys = (status.keys_version or 0) < keyring.trusted.version
        vouch = status.clock_ok is False and not self._roster.clock.now().doubt
        for key in (keyring.signer, *(keyring.retired() if stale_keys else ())):
            try:
                if vouch:
                    await self._unless("clock_unsure", door, TrustClock(time_s=time.time()), key)
                if stale_keys:
                    await self._unless("stale_version", door, SetKeys(trusted=keyring.trusted), key)
                return
            except KioskdError as error:
                if error.code not in ("unknown_key", "not_allowed"):
                    raise

    async def _unless(self, code: str, door: str, command: Command, key: SigningKey) -> None:
        try:
            await self._link.ask(door, command, key)
        except KioskdError as error:
            if error.code != code:
                raise

    def _plan_for_one(
        self, door: str, shares: Shares, person_id: str, held: dict[str, Holding]
    ) -> Plan:
        have = held.get(person_id, Holding())
        plan = make_plan(shares.wanted(door, [bucket_of(person_id)]), {person_id: have})
        known = self._roster.people.holding(person_id)
        if not known.present and have.version < known.version:
            # A tombstone even where they never were: another sync may be sending them right now.
            plan.removals[person_id] = known.version
        return plan

    def _records(self, door: str, shares: Shares, plan: Plan) -> Iterator[Record]:
        """Changes to people whom the door has, such as a suspension, go before new faces."""
        for person_id, held_faces in sorted(plan.puts.items(), key=lambda put: not put[1]):
            if record := shares.record(door, person_id, held_faces):
                yield record


def _next_batch(records: Iterator[Record]) -> list[Record]:
    batch, size = [], 0
    for record in islice(records, MAX_PUTS):
        batch.append(record)
        size += sum(map(len, record.crops or ()))
        if size >= BATCH_CROP_BYTES:
            break
    return batch
