"""The desk's work at all its doors at once: syncing, surveying, telling and collecting."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Self

from kioskd.errors import KioskdError
from kioskd.fleet.confirmations import Confirmations, OnDoor, at_each
from kioskd.fleet.edits import Editor
from kioskd.fleet.learning import Learner
from kioskd.fleet.link import Answer, Link, Result
from kioskd.fleet.roster import RECOVERY, Roster
from kioskd.fleet.survey import DoorStatus, Surveyor
from kioskd.fleet.sync import OTHER_KEYS, Syncer
from kioskd.fleet.wanted import Wanted
from kioskd.mqtt.commands import (
    EVENTS_PAGE,
    PASSAGES_PAGE,
    Acknowledge,
    Audit,
    Command,
    NotePassages,
)
from kioskd.mqtt.messages import Status, Trail
from kioskd.store.audit import KEPT_EVENTS
from kioskd.store.retention import PASS_ENDED, ended_visitors

ROUNDS = 4  # What one door teaches must reach those that had already answered.
HEARING_S = 2  # How long one slow door may keep the others waiting for its news.
RECONNECT_S = 30  # By now, every door has found a broker that was restarted.
STRAY = "has a certificate, but is not in the roster (`fleet add-door`, or `fleet revoke-door`)"


class Doors:
    """`actor` names whoever asks, and where a call takes `doors`, none means all.

    `say` is told whatever the roster learns from a door.
    """

    def __init__(self, folder: Path, say: Callable[[str], None] = lambda _: None) -> None:
        self.roster = Roster(folder)
        self.link = Link(self.roster)
        self.statuses = self.link.statuses
        self.wanted = Wanted(self.roster)
        self._learner = Learner(self.roster, say)
        self.surveyor = Surveyor(self.roster, self.link, self.wanted, self._learner)
        self.syncer = Syncer(self.roster, self.link, self.wanted, self.surveyor)
        self._heard: dict[str, Status | None] = {}
        self._passages_sent: dict[str, tuple[str | None, int]] = {}  # To which run, and how far
        self._connecting: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        self.roster.clock.remember()
        self._connecting = asyncio.create_task(self.link.start())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._connecting:
            self._connecting.cancel()
        self.link.stop()
        self.roster.db.close()

    async def connected(self) -> None:
        """Or known to be out of reach. Nothing that closes waits for this before it is saved."""
        assert self._connecting
        await asyncio.shield(self._connecting)

    async def sync(
        self,
        actor: str,
        doors: Sequence[str] = (),
        prune: bool = False,
        without: Sequence[str] = (),
        on_door: OnDoor | None = None,
    ) -> Confirmations:
        await self.connected()
        if without:
            self._go_without(actor, without)
        if self.roster.recovery:
            await self.listen()
        self.tidy()
        for _ in range(ROUNDS):
            lessons = self._learner.lessons
            chosen = [door for door in self.chosen(doors) if door in self.roster.site.doors]
            job = partial(self._sync_after_hearing(chosen), actor=actor, prune=prune)
            confirmations = await at_each(chosen, job, on_door)
            if await self.catch_up() or lessons != self._learner.lessons:
                continue
            strays = [] if doors else self._strays()
            confirmations.failed |= dict.fromkeys(strays, STRAY)
            return confirmations
        return Confirmations(failed=dict.fromkeys(self.chosen(doors), "kept changing; sync again"))

    def tidy(self) -> None:
        """Make the changes that the passing of time calls for."""
        roster, now = self.roster, self.roster.clock.now()
        if now.doubt or roster.recovery:  # A restored desk may not know that a pass was extended.
            return
        for person_id in ended_visitors(roster.db, now, None):
            Editor(roster, PASS_ENDED).revoke(person_id)
        roster.names.erase_old(now.wall_s)
        if roster.site.holidays and self.link.is_admin:
            Editor(roster, "(new year)").renew_holidays(date.today().year)

    async def listen(self, only: str | None = None) -> None:
        """Learn from every door that answers: about everyone, or the site and one person."""
        await self.connected()
        heard: set[str] = set()
        while doors := [door for door in self.roster.doors() if door not in heard]:
            # Memos first: they explain what a door without them can only show.
            doors = [door for door in doors if self.link.is_signing(door)] or doors
            heard |= set(doors)
            asking = at_each(doors, partial(self.surveyor.survey, only=only))
            with suppress(TimeoutError):
                await asyncio.wait_for(asking, None if only is None else HEARING_S)
        await self.catch_up()

    async def catch_up(self) -> bool:
        """End a recovery that every door has answered, and fetch crops that memos have named."""
        self._learner.finish_recovery()
        lacking = before = self.surveyor.lacking_crops()
        for door in self.roster.doors() if lacking and self.link.is_admin else ():
            with suppress(KioskdError):
                await self.surveyor.fetch_crops(door, lacking)
            lacking = self.surveyor.lacking_crops()
        return lacking != before

    async def survey(self) -> list[DoorStatus]:
        """Each door's status, with the differences and the clock that it reports when asked."""
        await self.connected()
        findings = {}

        async def ask(door: str) -> None:
            findings[door] = await self.surveyor.survey(door)
            self.syncer.refuse_twins(door)

        for _ in range(ROUNDS):
            lessons = self._learner.lessons
            failed = (await at_each(self.roster.doors(), ask)).failed
            await self.catch_up()
            if lessons == self._learner.lessons:
                break
        rows = []
        self.hear_alarms()
        for door in self.roster.doors():
            asked: dict[str, Any] = {"problem": failed.get(door)}
            if found := findings.get(door):
                problem = self.syncer.awaited() if found.report else self.link.why_unsigned(door)
                if found.report and found.report.keys != self.roster.site.trusted.digest:
                    problem = problem or f"{OTHER_KEYS}, or run `fleet sync`"
                asked = {
                    "problem": failed.get(door) or problem,
                    "differences": self.syncer.differences(door, found),
                    "clock_ahead_s": round(found.time_s - found.asked_s, 1),
                }
            rows.append(self.status_of(door).model_copy(update=asked))
        return rows

    def status_of(self, door: str) -> DoorStatus:
        """From what it last published, without asking it."""
        status = self.statuses.get(door, Status(online=False))
        known = {
            "last_event": status.last_event or self.roster.log.position(door).time,
            "signed": self.link.is_signing(door),
            "needs_upgrade": bool(status.version and not status.understands),
            "wanted_rules": self.roster.rules_at(door).stated,
            "wanted_lockdown": self.roster.site.is_locked(door),
            "routine": self.roster.site.routine_at(door),
            "alarms": [alarm._asdict() for alarm in self.roster.alarms.open_at(door)],
        }
        return DoorStatus.model_validate({"door": door} | vars(status) | known)

    def hear_alarms(self) -> None:
        """Take in what the doors' statuses say, and which have gone silent."""
        roster, connected_s = self.roster, self.link.connection.connected_s
        for door in roster.doors() if self.link.connection.connected else ():
            status = self.statuses.get(door)
            if status is None and connected_s < RECONNECT_S:
                continue
            if door in self._heard and self._heard[door] is status:
                continue
            memory, silence = roster.memories.of(door), ""
            if not status.online if status else memory.board:
                silence = self.link.signature_on_status(door) or "unsigned"
            if silence != memory.silence:
                with roster.db.transaction():
                    if silence and silence != roster.memories.of(door).silence:
                        roster.alarms.raise_silence(door)
                    roster.memories.update(door, silence=silence)
            for alarm in status.alarms if status and self.link.is_signing(door) else ():
                roster.alarms.take(door, alarm)
            self._heard[door] = status

    def doors_with_news(self) -> list[str]:
        """Those online, whose last event has not been collected."""
        return [
            door
            for door in self.roster.doors()
            if (status := self.statuses.get(door))
            and status.online
            and status.last_event != self.roster.log.position(door).time
        ]

    async def pass_on(self, door: str) -> None:
        """What is no part of a door's state: acknowledgements, and passages at other doors."""
        status, roster = self.link.require_online(door), self.roster
        if (
            not self.link.is_signing(door)
            or roster.site.keys[self.link.signer.name].role == "enroller"
        ):
            return
        for alarm in roster.alarms.at(door, [alarm.id for alarm in status.alarms]):
            if alarm.acknowledged_by:
                await self.link.ask(door, Acknowledge(alarms=[alarm.id], by=alarm.acknowledged_by))
        if roster.site.routine_at(door).anti_passback != "off":
            (run, sent), latest = (
                self._passages_sent.get(door, (None, 0)),
                roster.passages.last_change,
            )
            news = roster.passages.news(sent if run == status.run else 0, time.time())
            for start in range(0, len(news), PASSAGES_PAGE):
                await self.link.ask(
                    door, NotePassages(passages=news[start : start + PASSAGES_PAGE])
                )
            self._passages_sent[door] = status.run, latest

    async def doors_with_other_keys(self) -> dict[str, str]:
        async def check(door: str) -> None:
            report = (await self.surveyor.survey(door, only="")).report
            if not report or report.keys != self.roster.site.trusted.digest:
                raise KioskdError(
                    "bad_keys", OTHER_KEYS if report else self.link.why_unsigned(door)
                )

        return (await at_each(self.roster.doors(), check)).failed

    async def collect(self, doors: Sequence[str] = ()) -> Confirmations:
        """From each door itself, so that nothing depends on what the broker kept."""
        await self.connected()
        return await at_each(self.chosen(doors), self.collect_from)

    async def collect_from(self, door: str) -> None:
        log = self.roster.log
        for _ in range(KEPT_EVENTS // EVENTS_PAGE + 1):  # No honest door has more.
            position = log.position(door)
            answer = await self.link.ask(door, Audit(after=position.seq, trail=position.trail))
            if not answer.signed and self.roster.memories.of(door).board:
                raise KioskdError("unsigned", self.link.why_unsigned(door))
            if events := self.link.result(door, answer, Trail).events:
                log.add(door, position, [event.as_stored() for event in events])
            if len(events) < EVENTS_PAGE:
                return

    async def tell(self, actor: str, command: Command, doors: Sequence[str] = ()) -> Confirmations:
        async def job(door: str) -> None:
            if not (await self.link.ask(door, command, actor)).signed:
                raise KioskdError(
                    "unsigned", f"says that it obeyed, but {self.link.why_unsigned(door)}"
                )
            self.syncer.refuse_twins(door)

        await self.connected()
        return await at_each(self.chosen(doors), job)

    async def ask(self, actor: str, door: str, command: Command) -> Answer:
        await self.connected()
        with self._at(door):
            return await self.link.ask(door, command, actor)

    async def fetch(self, actor: str, door: str, command: Command, kind: type[Result]) -> Result:
        answer = await self.ask(actor, door, command)
        with self._at(door):
            return self.link.result(door, answer, kind)

    async def people_at(self, door: str) -> list[dict[str, Any]]:
        await self.connected()
        with self._at(door):
            return [each.model_dump(mode="json") for each in await self.surveyor.people_at(door)]

    async def wait_online(
        self, doors: Sequence[str], timeout_s: float, online: bool = True
    ) -> bool:
        """Whether all those doors came online, or with `online=False` went offline, in time."""
        deadline_s = time.monotonic() + timeout_s
        while time.monotonic() < deadline_s:
            await asyncio.sleep(0.02)
            up = {door for door, status in self.statuses.items() if status.online}
            if all((door in up) == online for door in doors):
                return True
        return False

    def _sync_after_hearing(self, doors: Sequence[str]) -> Callable[..., Awaitable[None]]:
        """A blank door is filled only once the others have said who has been revoked."""
        unheard, all_heard = set(doors), asyncio.Event()

        def heard(door: str) -> None:
            unheard.discard(door)
            if not unheard:
                all_heard.set()

        async def wait_for_others() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(all_heard.wait(), HEARING_S)

        async def sync(door: str, **options: Any) -> None:
            try:
                await self.syncer.sync(
                    door, on_heard=heard, before_newcomers=wait_for_others, **options
                )
                await self.pass_on(door)
            finally:
                heard(door)

        return sync

    def _go_without(self, actor: str, doors: Sequence[str]) -> None:
        self.roster.site.require_doors(doors)
        with self.roster.db.transaction():
            if recovery := self.roster.recovery:
                without = (*recovery.without, *doors)
                self.roster.db.write(RECOVERY, recovery.model_copy(update={"without": without}))
                for door in doors:
                    self.roster.trail.record(actor, "door", door, {"awaited": (True, False)})

    async def is_at_a_door(self, person_id: str) -> bool:
        async def holds(door: str) -> None:
            if not (await self.surveyor.stamp_of(door, person_id)).present:
                raise KioskdError("unknown_person", "not there")

        await self.connected()
        return bool((await at_each(self.roster.doors(), holds)).confirmed)

    def _strays(self) -> list[str]:
        site = self.roster.site
        certified = {path.stem for path in self.roster.folder.glob("doors/*.crt")}
        return sorted(certified - site.doors.keys() - set(site.shut_out.values()))

    @contextmanager
    def _at(self, door: str) -> Iterator[None]:
        self.roster.site.require_doors([door])
        try:
            yield
        except KioskdError as error:
            raise KioskdError(error.code, f"{door}: {error}") from error

    def chosen(self, doors: Sequence[str]) -> list[str]:
        self.roster.site.require_doors(doors)
        return list(dict.fromkeys(doors)) or self.roster.doors()
