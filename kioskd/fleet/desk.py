"""The desk's use cases. The command line and the console are two thin faces of this."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kioskd.access.alarms import SILENT
from kioskd.access.door_rules import DoorRules
from kioskd.access.people import Person
from kioskd.access.portal import MAY_STAY_OPEN
from kioskd.access.routine import WHOLE_SITE, Routine
from kioskd.errors import KioskdError
from kioskd.fleet.alarms import SiteAlarm
from kioskd.fleet.confirmations import Confirmations, OnDoor, at_each
from kioskd.fleet.doors import HEARING_S, Doors
from kioskd.fleet.edits import Editor
from kioskd.fleet.enrolling import FaceWorker
from kioskd.fleet.muster import Muster, people_inside
from kioskd.fleet.standing import Standing
from kioskd.fleet.trail import SECRET_FIELDS
from kioskd.mqtt.commands import (
    Capture,
    Export,
    Lockdown,
    Unlock,
    Verify,
)
from kioskd.mqtt.messages import Captured, Exported
from kioskd.store.changes import PersonChange
from kioskd.store.names import find_person
from kioskd.store.passages import Passage
from kioskd.store.retention import unused_people

RETENTION = "(retention)"
MUSTER_S = 5


class Desk(Doors):
    """A change is saved first, with the broker down too, and then `sync` delivers and proves it."""

    def __init__(self, folder: Path, say: Callable[[str], None] = lambda _: None) -> None:
        super().__init__(folder, say)
        self.faces = FaceWorker(folder)

    async def __aexit__(self, *_: object) -> None:
        self.faces.close()
        await super().__aexit__()

    # People

    async def change_person(self, actor: str, change: PersonChange) -> Standing:
        if not change.fields.get("suspended"):
            await self.listen(only=change.person)  # An opening must know what it undoes.
        before, after, _ = Editor(self.roster, actor).change_person(change)
        return Standing.of(self.roster, after, before)

    async def revoke(self, actor: str, who: str) -> str:
        """Returns their id. A misspelt one is refused: every door would confirm it as gone."""
        if not self.roster.people.stamp(who).version and not await self.is_at_a_door(who):
            who = find_person(self.roster.people, who)
        Editor(self.roster, actor).revoke(who)
        return who

    async def forget_learned(self, actor: str, person_id: str) -> Standing:
        """Every door drops the samples that it has kept of them."""
        change = PersonChange(person_id, {"unlearned_at": datetime.now(UTC)})
        return await self.change_person(actor, change)

    async def erase(self, actor: str, who: str) -> str:
        """A revocation that keeps no name either. Returns their id."""
        who = who if self.roster.people.stamp(who).version else self.person_in_log(who)
        Editor(self.roster, actor).erase(who)
        return who

    async def capture(self, actor: str, door: str) -> list[bytes]:
        return (await self.fetch(actor, door, Capture(), Captured)).crops

    async def record_at(
        self, actor: str, door: str, person_id: str
    ) -> tuple[dict[str, Any], list[bytes]]:
        """A door's details and crops of someone. It has no say in their id or their doors."""
        self.roster.people.refuse_if_removed(person_id)
        found = await self.fetch(actor, door, Export(person=person_id), Exported)
        dropped = {"id", "groups", "group_schedule"}
        if (await self.surveyor.stamp_of(door, person_id)).label:  # They are that door's digests.
            dropped |= set(SECRET_FIELDS)
        person: Person = found.person.person()
        return {field: value for field, value in person if field not in dropped}, found.crops

    def person_in_log(self, who: str) -> str:
        """Someone enrolled only at a door has events too."""
        if self.roster.log.knows(who) or self.roster.people.stamp(who).version:
            return who
        if not (found := self.roster.names.formerly(who)):
            return find_person(self.roster.people, who)
        with suppress(KioskdError):  # Someone of that name may still be here.
            found = list({*found, find_person(self.roster.people, who)})
        if len(found) > 1:
            sentence = f"{who!r} could be {' or '.join(map(repr, sorted(found)[:5]))}."
            raise KioskdError("ambiguous_person", sentence)
        return found[0]

    def forget_unused(self) -> list[str]:
        """Revoke those whom no door has let in for the set time, with a sentence for each.

        Collect every trail first: a door that is away may have seen them.
        """
        limit_days = self.roster.settings.forget_after_days
        unused = unused_people(self.roster.db, time.time(), limit_days) if limit_days else []
        for person_id in unused:
            Editor(self.roster, RETENTION).revoke(person_id)
        return [f"Revoked {person_id}: not let in for {limit_days} days." for person_id in unused]

    # Groups, doors and cards

    async def editor(self, actor: str) -> Editor:
        """For a change to the site's rules, once those that other desks have made are in."""
        await self.listen(only="")
        if not self.link.is_admin:
            raise KioskdError("not_allowed", "Only a desk with an admin key can change that.")
        return Editor(self.roster, actor)

    async def set_door(self, actor: str, door: str, fields: Mapping[str, Any]) -> DoorRules:
        """Returns the rules that will be in force."""
        (await self.editor(actor)).set_door(door, fields)
        return self.roster.rules_at(door)

    async def hold_open(self, actor: str, door: str, until: str | None) -> Routine:
        (await self.editor(actor)).hold_open(door, until)
        return self.roster.site.routine_at(door)

    async def unlock(self, actor: str, door: str) -> Confirmations:
        if self.roster.site.is_locked(door):  # It may be a new board that has not heard.
            raise KioskdError("lockdown", f"{door} is locked down; lift that first.")
        return await self.tell(actor, Unlock(), [door])

    async def verify(self, actor: str, door: str, person_id: str) -> str:
        """A sentence for a grant. A denial is raised."""
        answer = await self.ask(actor, door, Verify(person=person_id))
        if not answer.signed:
            raise KioskdError("unsigned", f"{door} says yes, but {self.link.why_unsigned(door)}.")
        return answer.reply.message

    async def lock_down(
        self, actor: str, on: bool, doors: Sequence[str] = (), on_door: OnDoor | None = None
    ) -> Confirmations:
        if not self.chosen(doors):
            raise KioskdError("no_doors", "This roster has no doors, so nothing was locked.")
        if not on:
            await self.listen(only="")
        if on or self.link.is_admin:  # An operator's lift is the door's to report.
            Editor(self.roster, actor).lock_down(on, doors)
        await self.connected()
        if not self.link.is_admin:
            return await self.tell(actor, Lockdown(on=on), doors)
        # A lift goes in the door's state where it can, since that cannot arrive late.
        direct = [door for door in self.chosen(doors) if on or not self.link.is_signing(door)]
        if direct and (on or not self.roster.recovery):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.tell(actor, Lockdown(on=on), direct), HEARING_S)
        # Every door is synced, so that the others remember it if one of these is replaced.
        return (await self.sync(actor, on_door=on_door)).among(doors)

    # Alarms and muster

    def alarms(self, everything: bool = False, limit: int = 200) -> list[SiteAlarm]:
        self.hear_alarms()
        return self.roster.alarms.newest(everything, limit)

    async def acknowledge(self, actor: str, ids: Sequence[str]) -> Confirmations:
        """A door that does not confirm is told at its next sync."""
        await self.connected()
        self.hear_alarms()
        closed = self.roster.alarms.acknowledge(actor, ids)
        doors = {alarm.door for alarm in closed if alarm.kind != SILENT} & set(self.roster.doors())
        return await at_each(sorted(doors), self.pass_on)

    async def muster(self, zone: str | None = None, collect: bool = True) -> Muster:
        doors, unheard = self.roster.doors(), {}
        if collect:  # The roll is wanted now, and not when the slowest door has timed out.
            unheard = dict.fromkeys(doors, f"no reply in {MUSTER_S} s")

            def heard(door: str, why_not: str | None) -> None:
                del unheard[door]
                unheard.update({door: why_not} if why_not else {})

            with suppress(TimeoutError):
                async with asyncio.timeout(MUSTER_S):
                    await self.connected()
                    await at_each(doors, self.collect_from, heard)
        else:
            unheard = dict.fromkeys(self.doors_with_news(), "its latest events are on their way")
        online = {door: it for door in doors if (it := self.statuses.get(door)) and it.online}
        unheard = {door: "offline" for door in doors if door not in online} | unheard
        unheard |= {
            door: "says no direction; upgrade it"
            for door, it in online.items()
            if not it.understands
        }
        standing = [door for door, status in online.items() if status.portal in MAY_STAY_OPEN]
        return Muster(people_inside(self.roster, zone), unheard, standing)

    async def mark_out(self, actor: str, person_id: str) -> None:
        with self.roster.db.transaction():
            self.roster.passages.note(Passage(person_id, WHOLE_SITE, False, time.time()))
            self.roster.trail.record(actor, "person", person_id, {"marked out": (False, True)})
