"""Brings one door to its share. Nothing is remembered between syncs: the door says what it holds,
so one that was off, replaced or interrupted needs no special case.
"""

import asyncio
import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kioskd.errors import KioskdError
from kioskd.fleet.handover import hand_over
from kioskd.fleet.link import Link
from kioskd.fleet.plan import Plan, make_plan
from kioskd.fleet.roster import Roster
from kioskd.fleet.shares import Shares
from kioskd.mqtt.commands import MAX_PUTS, MAX_REMOVALS, CheckIn, Compare, Record, Sync
from kioskd.mqtt.messages import Applied, Comparison
from kioskd.store.digest import bucket_of
from kioskd.store.people import Holding

BATCH_CROP_BYTES = 400_000
BATCHES_IN_FLIGHT = 16  # Over all doors, which bounds the desk's and the broker's memory.
NAMED_PROBLEMS = 3


class Findings(NamedTuple):
    plan: Plan
    clock_ahead_s: float
    needs_check_in: bool


class Syncer:
    def __init__(self, roster: Roster, link: Link) -> None:
        self._roster, self._link = roster, link
        self._batches = asyncio.Semaphore(BATCHES_IN_FLIGHT)

    async def sync(self, door: str, shares: Shares, prune: bool = False) -> None:
        """Returns only if the door has confirmed it all."""
        problems = await hand_over(self._roster, self._link, door)
        if not (shares.only and await self._revoked_outright(door, shares.only)):
            problems += await self._reconcile(door, shares, prune)
        if problems:
            more = [f"{len(problems) - NAMED_PROBLEMS} more"] if problems[NAMED_PROBLEMS:] else []
            raise KioskdError("not_in_sync", "; ".join(problems[:NAMED_PROBLEMS] + more))

    async def holding(self, door: str, person_id: str) -> Holding:
        asked = {bucket_of(person_id): ""}  # No digest is empty, so the door lists the bucket.
        found = await self._link.fetch(door, Compare(buckets=asked), Comparison)
        return found.held.get(person_id, Holding())

    async def compare(self, door: str, shares: Shares, prune: bool = False) -> Findings:
        if shares.only:
            held = {shares.only: await self.holding(door, shares.only)}
            plan = make_plan(shares.wanted(door, [bucket_of(shares.only)]), held)
            return Findings(plan, 0, False)
        asked = {bucket: f"{digest:x}" for bucket, digest in enumerate(shares.buckets(door))}
        differing: set[int] = set()
        held = {}
        while asked:
            found = await self._link.fetch(door, Compare(buckets=asked), Comparison)
            differing |= asked.keys() & found.differing
            held |= found.held
            rest = {bucket: asked[bucket] for bucket in asked.keys() & found.unchecked}
            if rest == asked:
                raise KioskdError("bad_reply", "The door compared nothing.")
            asked = rest
        plan = make_plan(shares.wanted(door, differing), held, prune)
        return Findings(plan, found.time_s - time.time(), found.needs_check_in)

    async def _revoked_outright(self, door: str, person_id: str) -> bool:
        """In one round trip, unless the door has a later version.

        Even a door that never held them gets the tombstone: another sync may be sending them.
        """
        known = self._roster.people.holding(person_id)
        if known.present or not known.version:
            return False
        command = Sync(remove={person_id: known.version})
        return not (await self._link.fetch(door, command, Applied)).refused

    async def _reconcile(self, door: str, shares: Shares, prune: bool) -> list[str]:
        plan, _, needs_check_in = await self.compare(door, shares, prune)
        not_removed = await self._remove(door, shares, plan)
        not_put = await self._put(door, shares, plan)
        if needs_check_in and not not_removed:
            await self._link.ask(door, CheckIn())
        refusals = [f"{who}: {why}" for who, why in (not_removed | not_put).items()]
        conflicts = filter(shares.is_current, plan.conflicts)
        return refusals + [f"{who} {plan.conflicts[who]}" for who in conflicts]

    async def _remove(self, door: str, shares: Shares, plan: Plan) -> dict[str, str]:
        refused: dict[str, str] = {}
        removals = iter(plan.removals.items())
        while batch := dict(islice(removals, MAX_REMOVALS)):
            remove: dict[str, int] = {}
            withdraw: dict[str, int] = {}
            for person_id, version in batch.items():
                # Otherwise what the door holds may be a later enrolment, by another process.
                if shares.is_current(person_id):
                    elsewhere = self._roster.people.holding(person_id).present
                    (withdraw if elsewhere else remove)[person_id] = version
                else:
                    refused[person_id] = "changed in the roster meanwhile; sync again"
            command = Sync(remove=remove, withdraw=withdraw)
            refused |= (await self._link.fetch(door, command, Applied)).refused
        return refused

    async def _put(self, door: str, shares: Shares, plan: Plan) -> dict[str, str]:
        refused: dict[str, str] = {}
        records = self._records(door, shares, plan)
        for _ in plan.puts:
            async with self._batches:
                if not (put := _next_batch(records)):
                    break
                refused |= (await self._link.fetch(door, Sync(put=put), Applied)).refused
        return refused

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
