"""Asks a door what it holds, and learns from it whatever the roster has missed."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from kioskd.access.credentials import peppered
from kioskd.access.people import Details, Person, faces_digest
from kioskd.access.routine import Routine
from kioskd.errors import KioskdError
from kioskd.fleet.door_memory import DoorLimits
from kioskd.fleet.learning import Learner
from kioskd.fleet.link import Answer, Link, board_name
from kioskd.fleet.roster import SEEN_SITES, Roster
from kioskd.fleet.trail import SECRET_FIELDS
from kioskd.fleet.wanted import Wanted
from kioskd.mqtt.commands import PEOPLE_PAGE, Compare, Export, List, Recall
from kioskd.mqtt.messages import Comparison, Exported, Listed, Recalled, Report, Status, Summary
from kioskd.store.digest import BUCKETS, bucket_of
from kioskd.store.people import Stamp

MAX_PAGES = 4000  # A million people.
_LACKING_CROPS = """SELECT id, faces FROM people WHERE faces != '' AND record IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM crops WHERE person = id)"""


@dataclass
class Survey:
    """A door's stamps in the buckets that differ. A door that does not sign has no report."""

    report: Report | None = None
    buckets: set[int] = field(default_factory=set)
    held: dict[str, Stamp] = field(default_factory=dict)
    time_s: float = 0  # By its clock
    asked_s: float = field(default_factory=time.time)
    needs_check_in: bool = False


class Surveyor:
    def __init__(self, roster: Roster, link: Link, wanted: Wanted, learner: Learner) -> None:
        self._roster, self._link, self._wanted, self._learner = roster, link, wanted, learner

    async def survey(self, door: str, only: str | None = None, quick: bool = False) -> Survey:
        """Of everyone, of one id's bucket or, if `quick`, of those that the roster changed last.

        The roster is read after the door, never before.
        """
        status = self._link.require_online(door)
        found = await self._compare(door, only, quick)
        known_to_sign = self._roster.memories.of(door).board
        if report := found.report:
            self._learner.note_board(door, report)
            await self._learn_site(door, report)
            self._learner.take_lockdown(door, report)
        elif known_to_sign:
            return found  # Anyone with the broker could have said it.
        else:
            self._roster.memories.update(door, was_locked=bool(status.lockdown))
        await self._learn_people(door, found)
        if self._roster.recovery:
            last_board = known_to_sign or self._roster.log.position(door).trail
            blank = (
                report
                and last_board not in (None, report.board)
                and not (report.site or found.held)
            )
            if blank or only is None:
                self._learner.note_answer(door, informed=not blank)
        return found

    async def stamp_of(self, door: str, person_id: str) -> Stamp:
        return (await self._compare(door, person_id)).held.get(person_id, Stamp())

    async def people_at(self, door: str) -> list[Summary]:
        pages = [await self._link.fetch(door, List(), Listed)]
        while (after := pages[-1].next) and len(pages) < MAX_PAGES:
            pages.append(await self._link.fetch(door, List(after=after), Listed))
        return [person for page in pages for person in page.people]

    def lacking_crops(self) -> dict[str, str]:
        """Those learnt from a memo, with the digest of the crops that some door should have."""
        return dict(self._roster.db.run(_LACKING_CROPS))

    async def fetch_crops(self, door: str, lacking: dict[str, str]) -> None:
        people = self._roster.people
        for person_id, digest in lacking.items():
            if (
                people.sample_count(person_id)
                or (await self.stamp_of(door, person_id)).faces != digest
            ):
                continue
            with suppress(KioskdError):  # Another door may do better.
                crops = (await self._link.fetch(door, Export(person=person_id), Exported)).crops
                with people.db.transaction():
                    if faces_digest(crops) == digest == people.stamp(person_id).faces:
                        people.set_crops(person_id, crops)

    def report_in(self, door: str, answer: Answer) -> Report | None:
        if not (answer.signed and (report := answer.reply.report)):
            return None
        self._link.saw(door, report.run, board_name(report.host, report.board))
        return report

    async def _compare(self, door: str, only: str | None, quick: bool = False) -> Survey:
        if only is not None:
            asked = {bucket_of(only): ""}  # No digest is empty, so the door lists the bucket.
        elif self._link.is_signing(door):
            digests = self._wanted.buckets(door)
            chosen = (self._wanted.latest_buckets or [0]) if quick else range(BUCKETS)
            asked = {bucket: f"{digests[bucket]:x}" for bucket in chosen}
        else:
            asked = dict.fromkeys(range(BUCKETS), "")
        found = Survey()
        while asked:
            answer = await self._link.ask(door, Compare(buckets=asked))
            page, report = self._link.result(door, answer, Comparison), self.report_in(door, answer)
            if found.report and (not report or report.run != found.report.run):
                raise KioskdError("moved", "It restarted meanwhile.")
            found.report, found.time_s, found.needs_check_in = (
                report,
                page.time_s,
                page.needs_check_in,
            )
            found.buckets |= asked.keys() & page.differing
            for id_, held in page.held.items():
                found.held[id_] = Stamp(*held, *page.labels.get(id_, ("", True, 0)))
            rest = {bucket: asked[bucket] for bucket in asked.keys() & page.unchecked}
            if rest == asked:
                raise KioskdError("bad_reply", "The door compared nothing.")
            asked = rest
        found.held = {id_: s for id_, s in found.held.items() if bucket_of(id_) in found.buckets}
        return found

    async def _learn_site(self, door: str, report: Report) -> None:
        if report.site not in ("", self._roster.site.digest, *self._roster.db.read(SEEN_SITES)):
            recalled = await self._link.fetch(door, Recall(site=True), Recalled)
            self._learner.take_site(door, report.site, recalled.site)

    async def _learn_people(self, door: str, found: Survey) -> None:
        news = [id_ for id_, stamp in found.held.items() if self._is_news(door, id_, stamp, found)]
        if not found.report:
            listed = await self.people_at(door) if news else []
            summaries = {summary.id: summary for summary in listed}
            for person_id in news:
                if sent := self._roster.people.get(person_id):
                    summary = summaries.get(person_id)
                    self._take_edit(
                        door, found, sent, _as_person(summary, sent) if summary else None
                    )
            return
        for page in _pages(news):
            recalled = await self._link.fetch(door, Recall(people=page), Recalled)
            with self._roster.db.transaction():
                for person_id in page:
                    sent = self._learner.take_memo(
                        door, person_id, recalled.memos.get(person_id, "")
                    )
                    sent = sent or self._roster.people.get(person_id)
                    if sent and self._is_edit(door, person_id, found.held[person_id], found):
                        record = recalled.people.get(person_id)
                        self._take_edit(door, found, sent, record.person() if record else None)

    def _is_news(self, door: str, person_id: str, stamp: Stamp, found: Survey) -> bool:
        entry = stamp.label.partition(".")[0]
        if entry and not self._wanted.includes(person_id, entry):
            return True
        return self._is_edit(door, person_id, stamp, found)

    def _is_edit(self, door: str, person_id: str, stamp: Stamp, found: Survey) -> bool:
        """Whether something other than a desk has written them there, since the desk last heard."""
        if not (stamp.edited and (want := self._wanted.of(door, person_id)).present):
            return False
        sql = "SELECT unlabelled_to FROM people WHERE id = ?"
        if stamp.present:
            unheard = bool(stamp.label) or stamp.version > self._roster.db.value(sql, person_id)
        else:
            unheard = stamp.since > want.since or (
                self._is_all_there_is(found) and stamp.version > want.version
            )
        known = self._roster.memories.limits(person_id).get((door, person_id), DoorLimits())
        return unheard and known.write != _write_of(stamp, found)

    def _take_edit(self, door: str, found: Survey, sent: Person, record: Person | None) -> None:
        if record:  # A digest that the desk sent is the door's own form of the desk's.
            pepper = self._roster.secrets.pepper(door)
            own = {key: it for key in SECRET_FIELDS if (it := getattr(sent, key))}
            same = {
                key: it for key, it in own.items() if getattr(record, key) == peppered(it, pepper)
            }
            record = record.model_copy(update=same)
        write = _write_of(found.held[sent.id], found)
        self._learner.take_limits(door, write, sent, record, self._is_all_there_is(found))

    def _is_all_there_is(self, found: Survey) -> bool:
        """At a door with no memos, a restored desk cannot tell its own lost changes from others."""
        return bool(self._roster.recovery) and not (found.report and found.report.site)


def _write_of(stamp: Stamp, found: Survey) -> str:
    return f"{found.report.board if found.report else ''} {stamp.version} {stamp.change}"


def _as_person(summary: Summary, sent: Person) -> Person:
    cleared = {field: None for field in ("card", "pin") if not getattr(summary, field)}
    return sent.model_copy(
        update={key: getattr(summary, key) for key in Details.model_fields} | cleared
    )


def _pages(ids: Iterable[str]) -> Iterable[list[str]]:
    rest = iter(ids)
    return iter(lambda: list(islice(rest, PEOPLE_PAGE)), [])


class DoorStatus(Status):
    """What it last published, with what it said when it was asked."""

    door: str
    signed: bool = False
    needs_upgrade: bool = False
    differences: int | None = None  # In its people and its state. None if it did not answer.
    clock_ahead_s: float | None = None
    problem: str | None = None
    wanted_rules: dict[str, Any] = {}  # The stricter of the desk's and those last reported
    wanted_lockdown: bool = False
    routine: Routine = Routine()

    @property
    def in_sync(self) -> bool:
        return self.signed and self.differences == 0 and not self.problem
