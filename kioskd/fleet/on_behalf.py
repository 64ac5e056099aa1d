"""Changes made for a signed-in account: only at its doors, and only to the record that it saw."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from kioskd.access.door_rules import DoorRules
from kioskd.access.people import Person
from kioskd.errors import KioskdError
from kioskd.fleet.desk import Desk
from kioskd.fleet.edits import Editor
from kioskd.fleet.history import digest_of
from kioskd.fleet.roles import Account, Right, not_allowed
from kioskd.fleet.site_rules import SiteRules
from kioskd.fleet.standing import Standing
from kioskd.fleet.trail import TrailEntry, describe, trail_page
from kioskd.store.changes import PersonChange
from kioskd.store.names import Names

BEYOND = "They also have doors that are not yours, so only an administrator can change this."


class EditConflictError(KioskdError):
    """`seen` names the record as it is now. With it, the same change goes through."""

    def __init__(self, seen: str, meanwhile: TrailEntry | None) -> None:
        what = f"{meanwhile.actor} changed this" if meanwhile else "This was changed"
        how = f" ({describe(meanwhile.changes)})" if meanwhile else ""
        sentence = (
            f"{what} while you were editing{how}. Nothing of yours is saved yet. "
            "Save again to make your changes on top."
        )
        super().__init__("edit_conflict", sentence)
        self.seen = seen


def site_mark(site: SiteRules, kind: str, name: str) -> str:
    """Differs after any change to a group, or to a door's settings. Empty if there is no group."""
    if kind == "group":
        return digest_of(site.groups[name]) if name in site.groups else ""
    return digest_of(site.rules.get(name, DoorRules())) + digest_of(site.routine_at(name))


def lockdown_mark(site: SiteRules) -> str:
    """Differs after any lockdown is ordered or lifted, so that a lift ends only those in view."""
    orders = sorted(each for each in site.history.items() if each[0].startswith("lockdowns/"))
    return hashlib.sha256(repr(orders).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class OnBehalf:
    desk: Desk
    account: Account

    def may_edit(self, person: Person) -> bool:
        """A face, a card or an end date holds at every door that someone has."""
        site = self.desk.roster.site
        return self.account.may(Right.ENROL) and self.account.has_groups(site, person.groups)

    async def change_person(self, change: PersonChange, seen: str | None) -> Standing:
        """`seen` is the digest of the entry that they were shown. None overrides nothing."""
        roster = self.desk.roster
        self.account.require(Right.ENROL)
        if not change.fields.get("suspended"):
            await self.desk.listen(only=change.person)  # An opening must know what it undoes.
        with roster.db.transaction():
            entry = roster.entry(change.person)
            self._refuse_beyond_reach(entry.person, change)
            if seen is not None and seen != entry.digest:
                roster.people.require(change.person)
                last = roster.trail.newest(1, change.person)
                raise EditConflictError(entry.digest, last[0] if last else None)
            before, after, _ = Editor(roster, self.account.name).change_person(change)
            self._refuse_groups(set(after.groups) ^ set(before.groups if before else ()))
        return Standing.of(roster, after, before)

    async def add_person(self, change: PersonChange, returning: bool = False) -> Standing:
        """`returning` says that they know that this id was revoked."""
        roster = self.desk.roster
        self.account.require(Right.ENROL)
        await self.desk.listen(only=change.person)
        with roster.db.transaction():
            self.refuse_known(change.person, returning)
            after = Editor(roster, self.account.name).change_person(change).after
            self._refuse_groups(set(after.groups))
        return Standing.of(roster, after)

    def refuse_known(self, person_id: str, returning: bool) -> None:
        people = self.desk.roster.people
        # Revoking such an id would erase whoever was enrolled under it at a door itself.
        only_at_a_door = not people.stamp(person_id).version and self.desk.roster.log.knows(
            person_id
        )
        if only_at_a_door and self.account.doors is not None:
            raise not_allowed(f"A door already knows someone as {person_id}. Choose another ID.")
        for known in Names(people).spelt_like(person_id):
            if holder := people.get(known):
                raise KioskdError("person_exists", f"{holder.display_name} has the ID {known}.")
            if not self.account.may(Right.MANAGE):
                raise not_allowed(f"{known} was revoked. Only an administrator can undo that.")
            if not returning:
                raise KioskdError("removed", f"The person with the ID {known} was revoked.")

    def revoke(self, person_id: str) -> Person:
        roster = self.desk.roster
        with roster.db.transaction():
            if not self.may_edit(person := roster.people.require(person_id)):
                raise not_allowed(BEYOND)
            Editor(roster, self.account.name).revoke(person_id)
        return person

    async def lift_lockdown(self, doors: Sequence[str], seen: str) -> None:
        self.account.require(Right.GUARD)
        editor = await self.desk.editor(self.account.name)
        with self.desk.roster.db.transaction():
            if seen != lockdown_mark(self.desk.roster.site):
                sentence = "Someone has ordered or lifted a lockdown since you looked. Look again."
                raise KioskdError("changed_meanwhile", sentence)
            editor.lock_down(False, doors)

    @contextmanager
    def unchanged(self, kind: str, name: str, seen: str) -> Iterator[None]:
        """A transaction, if that group or door is still as they saw it."""
        roster = self.desk.roster
        with roster.db.transaction():
            if (mark := site_mark(roster.site, kind, name)) != seen:
                last = trail_page(roster.db, 1, subject=(kind, name)).entries
                raise EditConflictError(mark, last[0] if last else None)
            yield

    def _refuse_beyond_reach(self, person: Person | None, change: PersonChange) -> None:
        if person and not self.may_edit(person) and (change.fields or change.faces is not None):
            raise not_allowed(BEYOND)
        limits = self.desk.roster.memories.limits(change.person).items()
        if any(limit and not self.account.has_door(door) for (door, _), limit in limits):
            raise not_allowed(BEYOND)  # The change could lift what was taken from them there.

    def _refuse_groups(self, names: set[str]) -> None:
        """Besides giving doors, a group can be the one that another door admits."""
        roster = self.desk.roster
        if not names or self.account.doors is None:
            return
        others = (door for door in roster.doors() if not self.account.has_door(door))
        admitted = {name for door in others for name in roster.rules_at(door).groups or ()}
        for name in names:
            if name in admitted or not self.account.has_groups(roster.site, [name]):
                raise not_allowed(f"The group {name} counts at doors that are not yours.")
