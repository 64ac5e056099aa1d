"""Brings one door to what the roster wants of it: its state, then removals, changes and newcomers.

The door says what it holds, so one that was off, replaced or interrupted needs no special case.
Each write names the row that it replaces, so nothing that the desk has not seen is written over.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from kioskd.access.people import MAX_VERSION
from kioskd.errors import KioskdError
from kioskd.fleet.link import Link
from kioskd.fleet.plan import REMOVED, Plan, Want, make_plan
from kioskd.fleet.roster import Roster
from kioskd.fleet.survey import Survey, Surveyor
from kioskd.fleet.wanted import Wanted
from kioskd.mqtt import commands
from kioskd.mqtt.commands import MAX_PUTS, MAX_REMOVALS, Sync
from kioskd.mqtt.messages import Applied, Report
from kioskd.mqtt.records import Record, Voucher
from kioskd.store.people import Stamp

BATCH_CROP_BYTES = 400_000
BATCHES_IN_FLIGHT = 16  # Over all doors, which bounds the desk's and the broker's memory.
NAMED_PROBLEMS = 3
ATTEMPTS = 7
# Two boards with one name throw each other off the broker every second. So a connection that has
# lasted longer than this is the only one.
SETTLE_S = 2.5
OTHER_KEYS = "trusts other keys than this desk lists; see docs/security.md"
NO_CROPS = "their newest samples are at no door that has answered (`fleet enroll --replace`)"


@dataclass
class Round:
    """One pass at one door."""

    door: str
    found: Survey
    actor: str | None
    problems: list[str] = field(default_factory=list)
    left_open: bool = False  # Something that closes did not arrive.
    moved: bool = False  # A row changed between the desk's reading and its writing.

    def stamp(self, person_id: str) -> Stamp:
        return self.found.held.get(person_id, Stamp())


class Syncer:
    def __init__(self, roster: Roster, link: Link, wanted: Wanted, surveyor: Surveyor) -> None:
        self._roster, self._link, self._wanted, self._surveyor = roster, link, wanted, surveyor
        self._batches = asyncio.Semaphore(BATCHES_IN_FLIGHT)

    async def sync(
        self,
        door: str,
        actor: str | None = None,
        prune: bool = False,
        on_heard: Callable[[str], None] = lambda door: None,
        before_newcomers: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Returns only if the door's own signature covers all its people and its state."""
        for number in range(ATTEMPTS):
            # Mostly only the last change is missing. If more is, the door's digest says so.
            quick = not (number or self._roster.recovery) and self._link.is_signing(door)
            try:
                await self._mend_clock(door)
                quick &= bool(self._link.require_online(door).people)  # A blank one needs it all.
                attempt = Round(door, await self._surveyor.survey(door, quick=quick), actor)
                if not quick:
                    on_heard(door)
                await self._deliver(attempt, prune, None if quick else before_newcomers)
            except KioskdError as error:
                if error.code == "went_offline":
                    await asyncio.sleep(SETTLE_S)
                self.refuse_twins(door)
                if error.code not in ("moved", "went_offline"):
                    raise
                continue
            report = attempt.found.report
            if quick and not (report and self.matches(door, report)):
                continue
            if report and report.connected_s < SETTLE_S and not self._twins(door):
                await asyncio.sleep(SETTLE_S - max(report.connected_s, 0))
                continue
            self.refuse_twins(door)
            if (attempt.problems and not attempt.moved) or not report:
                await self._check_in(attempt)
                raise KioskdError("not_in_sync", _summary(attempt.problems))
            if self.matches(door, report):
                return await self._check_in(attempt)
        raise KioskdError("not_in_sync", "it or the roster kept changing; sync again")

    def matches(self, door: str, report: Report) -> bool:
        wanted = self._wanted.digest(door), self._wanted.state(door).digest
        return (report.digest, report.state) == wanted

    def plan(self, door: str, found: Survey, prune: bool = False) -> Plan:
        wanted = self._wanted.in_buckets(door, found.buckets)
        if not found.report:  # It takes no labels, so only versions can be compared.
            same = {
                id_
                for id_, want in wanted.items()
                if _looks_same(want, found.held.get(id_, Stamp()))
            }
            wanted = {id_: want for id_, want in wanted.items() if id_ not in same}
            held = {id_: stamp for id_, stamp in found.held.items() if id_ not in same}
            return make_plan(wanted, held, prune, closings_only=True)
        plan = make_plan(wanted, found.held, prune, closings_only=bool(self._roster.recovery))
        plan.conflicts |= dict.fromkeys(self._wanted.removed_at(door), REMOVED)
        return plan

    def differences(self, door: str, found: Survey) -> int:
        plan = self.plan(door, found)
        people = [*plan.removals, *plan.changes, *plan.additions, *plan.waiting, *plan.conflicts]
        if not found.report:  # Nobody is told of a tombstone that a door with no labels lacks.
            return sum(
                found.held.get(id_, Stamp()).present or id_ in plan.waiting for id_ in people
            )
        return len(people) + (found.report.state != self._wanted.state(door).digest)

    def refuse_twins(self, door: str) -> None:
        if twins := self._twins(door):
            raise KioskdError(
                "twins",
                f"two boards answer to this name, {' and '.join(twins)}. Switch one off, then "
                f"run `fleet add-door {door}`",
            )

    def awaited(self) -> str | None:
        if not (recovery := self._roster.recovery):
            return None
        doors = ", ".join(recovery.awaited(self._roster.doors())[:10])
        return (
            f"this desk was restored, and opens nothing until it has heard from {doors} "
            "(`fleet sync --without DOOR`)"
        )

    def _twins(self, door: str) -> tuple[str, ...]:
        if seen := self._link.twins.pop(door, None):
            self._roster.memories.update(door, twins=seen)
        return self._roster.memories.of(door).twins

    async def _mend_clock(self, door: str) -> None:
        if self._link.require_online(door).clock_ok is False and not self._roster.clock.now().doubt:
            with suppress(KioskdError):  # Its status goes on saying why.
                await self._link.ask(door, commands.TrustClock(time_s=time.time()))

    async def _deliver(
        self, attempt: Round, prune: bool, before_newcomers: Callable[[], Awaitable[None]] | None
    ) -> None:
        door, found = attempt.door, attempt.found
        if not found.report:
            attempt.problems.append(self._link.why_unsigned(door))
        try:
            await (self._set_state(attempt, found.report) if found.report else self._tell(attempt))
            has_state = True
        except KioskdError as error:  # That must not keep the removals from being sent.
            if error.code in ("moved", "went_offline", "no_reply"):
                raise
            attempt.problems.append(f"its state is not set: {error}")
            has_state, attempt.left_open = False, True
        plan = self.plan(door, found, prune)
        await self._remove(attempt, plan.removals)
        refused = await self._put(attempt, plan.changes) if has_state else plan.changes
        # A record that it cannot take must not leave the old one, which may allow more.
        await self._remove(attempt, [id_ for id_ in refused if self._is_too_open(attempt, id_)])
        if has_state and plan.additions:
            if before_newcomers:
                await before_newcomers()
            await self._put(attempt, plan.additions)
        attempt.problems += [f"{who} {why}" for who, why in plan.conflicts.items()]
        if awaited := self.awaited():
            attempt.problems.insert(0, awaited)
            attempt.left_open = True

    async def _set_state(self, attempt: Round, report: Report) -> None:
        state = self._wanted.state(attempt.door)
        if self._roster.recovery:
            rules = state.rules.stricter(report.rules.beyond(state.rules))
            locked, routine = state.lockdown or report.lockdown, state.routine
            state = state.changed(
                lockdown=locked, rules=rules, routine=routine.stricter(report.routine)
            )
        if report.state != state.digest:
            memo = self._wanted.site_memo()
            command = commands.SetState(
                state=state, memo=memo, board=report.board, expect=report.state
            )
            report = await self._send(attempt, command) or report
        if state.keys and report.keys != state.keys.digest:
            attempt.problems.append(OTHER_KEYS)

    async def _tell(self, attempt: Round) -> None:
        """A door that keeps no state for the desk still takes a lockdown and a list of keys."""
        door, site = attempt.door, self._roster.site
        status = self._link.require_online(door)
        if status.keys != site.trusted.digest and not self._roster.recovery:
            try:
                await self._link.ask(door, commands.SetKeys(trusted=site.trusted))
            except KioskdError as error:
                attempt.problems.append(OTHER_KEYS if error.code == "stale_version" else str(error))
        if site.is_locked(door) and not status.lockdown:
            await self._link.ask(door, commands.Lockdown(on=True))

    def _is_too_open(self, attempt: Round, person_id: str) -> bool:
        want, have = self._wanted.of(attempt.door, person_id), attempt.stamp(person_id)
        return have.version < want.narrowed_at or have.version > want.version or have.edited

    async def _remove(self, attempt: Round, ids: list[str]) -> None:
        rest, report = iter(ids), attempt.found.report
        while batch := list(islice(rest, MAX_REMOVALS)):
            fields: dict[str, dict[str, object]] = {"remove": {}, "withdraw": {}}
            vouchers = {}
            for person_id in batch:
                want, have = self._wanted.of(attempt.door, person_id), attempt.stamp(person_id)
                kind = "remove" if want.revoked or not want.version else "withdraw"
                fields[kind][person_id] = min(max(want.version, have.version, 1), MAX_VERSION)
                if report:
                    vouchers[person_id] = self._wanted.voucher(person_id, want, have.change)
            signed = {"vouchers": vouchers, "board": report.board} if report else {}
            if await self._apply(attempt, Sync.model_validate(fields | signed)):
                attempt.left_open = True

    async def _put(self, attempt: Round, ids: list[str]) -> list[str]:
        """Returns those that the door did not take."""
        unsent: list[str] = []
        records = self._records(attempt, ids, unsent)
        limit_bytes = min(BATCH_CROP_BYTES, self._link.connection.max_payload_bytes // 4)
        while ids and (report := attempt.found.report):
            async with self._batches:
                with self._roster.db.reading():
                    batch = _next_batch(records, limit_bytes)
                    state = self._wanted.state(attempt.door).digest
                if not batch:
                    break
                vouchers = {record.person.id: voucher for record, voucher in batch}
                put = [record for record, _ in batch]
                command = Sync(put=put, vouchers=vouchers, board=report.board, state=state)
                unsent += await self._apply(attempt, command)
        return unsent

    def _records(
        self, attempt: Round, ids: list[str], unsent: list[str]
    ) -> Iterator[tuple[Record, Voucher]]:
        """Read at the last moment, so that someone revoked during a long sync is not sent."""
        door = attempt.door
        understood = set(self._link.require_online(door).understands)
        for person_id in ids:
            want, have = self._wanted.of(door, person_id), attempt.stamp(person_id)
            if not want.present:
                continue
            record = self._wanted.record(door, person_id, have.faces if have.present else "")
            fields = record.person.model_fields_set
            if unknown := [name for name in fields if f"person.{name}" not in understood]:
                attempt.problems.append(f"{person_id}: it does not know {unknown[0]}; upgrade it")
            elif record.crops == [] and record.faces:
                attempt.problems.append(f"{person_id}: {NO_CROPS}")
            else:
                yield record, self._wanted.voucher(person_id, want, have.change)
                continue
            unsent.append(person_id)

    async def _apply(self, attempt: Round, command: Sync) -> list[str]:
        answer = await self._link.ask(attempt.door, command, attempt.actor)
        self._follow(attempt, self._surveyor.report_in(attempt.door, answer))
        applied = self._link.result(attempt.door, answer, Applied)
        attempt.problems += [f"{who}: {why[:200]}" for who, why in applied.refused.items()]
        if applied.moved:  # Mostly by another sync of the same roster, which leaves it right.
            attempt.moved = True
        return list(applied.refused)

    async def _send(self, attempt: Round, command: commands.SetState) -> Report | None:
        answer = await self._link.ask(attempt.door, command, attempt.actor)
        self._follow(attempt, report := self._surveyor.report_in(attempt.door, answer))
        return report

    def _follow(self, attempt: Round, report: Report | None) -> None:
        if before := attempt.found.report:
            if not report or report.run != before.run:
                raise KioskdError("moved", "Another process answered.")
            attempt.found.report = report

    async def _check_in(self, attempt: Round) -> None:
        """It may go on granting only once everything that closes has arrived."""
        report = attempt.found.report
        needed = report.needs_check_in if report else attempt.found.needs_check_in
        if needed and not attempt.left_open and self._link.is_admin:
            command = commands.CheckIn(board=report.board) if report else commands.CheckIn()
            await self._link.ask(attempt.door, command)


def _looks_same(want: Want, have: Stamp) -> bool:
    if not want.present:
        return not have.present and (not want.revoked or have.version > 0)
    return have.present and (have.version, have.faces) == (want.version, want.faces)


def _next_batch(
    records: Iterator[tuple[Record, Voucher]], limit_bytes: int
) -> list[tuple[Record, Voucher]]:
    batch, size = [], 0
    for record, voucher in islice(records, MAX_PUTS):
        batch.append((record, voucher))
        size += sum(map(len, [*(record.crops or ()), *record.vectors]))
        if size >= limit_bytes:
            break
    return batch


def _summary(problems: list[str]) -> str:
    more = [f"{len(problems) - NAMED_PROBLEMS} more"] if problems[NAMED_PROBLEMS:] else []
    return "; ".join(problems[:NAMED_PROBLEMS] + more)
