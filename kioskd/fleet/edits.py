"""Every change that an administrator can make to the roster. Each is one transaction."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

from kioskd.access.door_rules import DoorRules
from kioskd.access.limits import STRICTER, narrowed_fields
from kioskd.access.moments import typed_moment
from kioskd.access.people import Person, faces_digest
from kioskd.access.routine import Routine
from kioskd.errors import KioskdError
from kioskd.fleet.calendars import YEARS_AHEAD, Calendar, as_date, country_calendar
from kioskd.fleet.entry import ENROLLED, ByHand, Entry
from kioskd.fleet.history import stamped
from kioskd.fleet.roster import Roster
from kioskd.fleet.site_rules import ALL_DOORS, EVERY_DOOR, BlockedCard, Group
from kioskd.fleet.trail import Differences
from kioskd.store.changes import Changed, PersonChange, apply_change
from kioskd.validation import checked

NEEDS_GROUP = (
    "This site does not give everyone every door, so a new person needs a group or a door. "
    f"For every door, say {ALL_DOORS}."
)
LONGEST_HOLD = timedelta(days=7)  # A slip in the date must not open a door for a year.
_ONE_DOOR_GROUPS = """SELECT 1 FROM people WHERE instr(record, '"door:') LIMIT 1"""


@dataclass(frozen=True)
class GroupChange:
    """What it leaves as None stays as it is."""

    name: str
    doors: Sequence[str] | None = None
    all_doors: bool = False
    add_doors: Sequence[str] = ()
    remove_doors: Sequence[str] = ()
    schedule: Sequence[str] | None = None


class _Undone(Exception):  # noqa: N818
    pass


@dataclass(frozen=True)
class Editor:
    roster: Roster
    actor: str

    def change_person(self, change: PersonChange, by_hand: bool = True) -> Changed:
        roster = self.roster
        with roster.db.transaction():
            before = roster.entry(change.person)
            if (
                by_hand
                and change.fields.get("visitor")
                and before.person
                and not before.person.visitor
            ):
                sentence = f"{change.person!r} is no visitor, and would be erased. Use another id."
                raise KioskdError("not_a_visitor", sentence)
            change = self._with_known_groups(change, before)
            changed = apply_change(roster.people, change)
            former = before.former_cards + self._follow_card(
                changed, change.card_spellings, by_hand
            )
            faces = roster.people.stamp(change.person).faces
            after = before.changed(
                person=changed.after, faces=faces, former_cards=former, actor=self.actor
            )
            named = set(change.fields) if by_hand else set()
            named |= {"groups"} if change.add_groups or change.remove_groups else set()
            named |= {ENROLLED} if by_hand and change.faces is not None else set()
            more: Differences = {"samples": changed.samples} if faces != before.faces else {}
            if by_hand:
                after = after.changed(by_hand=_by_hand(before, changed.after, named))
                more |= self._lift_door_limits(change.person, named)
            # Samples that were dropped may have been someone else's.
            kept = (
                faces_digest(roster.people.crops(change.person)[: changed.samples[0]])
                if more.get("samples")
                else before.faces
            )
            self._save(change.person, before, after, named, more, closes=kept != before.faces)
        return changed

    def check_person(self, change: PersonChange) -> None:
        """Raise now whatever the change would, before anyone waits for photos."""
        with suppress(_Undone), self.roster.db.transaction():
            self.change_person(change)
            raise _Undone

    def trust_list(self, person_id: str, fields: set[str]) -> None:
        """A staff list agrees with these fields of unknown origin, so they are the list's."""
        before = self.roster.entry(person_id)
        if fields & set(before.by_hand.unknown):
            unknown = tuple(field for field in before.by_hand.unknown if field not in fields)
            by_hand = before.by_hand.model_copy(update={"unknown": unknown})
            self._save(person_id, before, before.changed(by_hand=by_hand), set())

    def revoke(self, person_id: str) -> None:
        roster = self.roster
        with roster.db.transaction():
            before = roster.entry(person_id)
            # Again if need be: another desk may have enrolled them since the last time.
            roster.people.remove(person_id, roster.people.version_for(person_id))
            after = Entry(
                by_hand=ByHand(narrowed=before.by_hand.narrowed),
                actor=self.actor,
                history=before.history,
            )
            self._save(person_id, before, after, {ENROLLED}, closes=True)

    def erase(self, person_id: str) -> None:
        """Their id stays, as a tombstone and in the trails."""
        with self.roster.db.transaction():
            self.revoke(person_id)
            self.roster.names.erase(person_id)
            self.roster.passages.forget(person_id)
            self.roster.trail.record(self.actor, "person", person_id, {"erased": (False, True)})

    def set_group(self, change: GroupChange) -> Group:
        if change.name.casefold() == ALL_DOORS or change.name.casefold().startswith("door:"):
            raise KioskdError("bad_group", f"{change.name!r} is built in, and cannot be changed.")
        with self.roster.db.transaction():
            site, name = self.roster.site, checked(Group, {"name": change.name}, "bad_group").name
            with suppress(KioskdError):
                name = site.group_named(name)
            site.require_doors([*(change.doors or ()), *change.add_doors])
            before = site.groups.get(name)
            fields = {"name": name, "doors": _doors_after(change, before, sorted(site.doors))}
            hours = (
                (before.schedule if before else ()) if change.schedule is None else change.schedule
            )
            group = checked(Group, fields | {"schedule": hours}, "bad_group")
            self.roster.change_site(self.actor, {f"groups/{name}": group})
        return group

    def remove_group(self, name: str) -> list[str]:
        """Returns its members, who lose its doors."""
        with self.roster.db.transaction():
            name = self.roster.site.group_named(name)
            if name not in self.roster.site.groups:
                raise KioskdError("bad_group", f"{name!r} is built in, and cannot be removed.")
            members = self.roster.members(name)
            for person_id in members:
                self.change_person(PersonChange(person_id, remove_groups=[name]), by_hand=False)
            self.roster.change_site(self.actor, {f"groups/{name}": None})
        return members

    def set_door(self, door: str, fields: Mapping[str, Any]) -> None:
        """A field of None leaves that rule to the door's own file."""
        with self.roster.db.transaction():
            site = self.roster.site
            site.require_doors([door])
            if fields.get("groups"):
                fields = {**fields, "groups": [site.group_named(name) for name in fields["groups"]]}
            own = {key: value for key, value in fields.items() if key not in Routine.model_fields}
            if own:
                rules = checked(DoorRules, {**dict(site.rules.get(door, ())), **own}, "bad_door")
                self.roster.change_site(self.actor, {f"rules/{door}": rules})
            if rest := {key: value for key, value in fields.items() if key not in own}:
                self._set_routine(door, rest)

    def hold_open(self, door: str, until: str | None) -> None:
        self.set_door(door, {"hold_open_until": until})

    def add_holidays(self, which: str, name: str | None = None) -> None:
        """A date, or a country with perhaps its region."""
        year = date.today().year
        if day := as_date(which):
            source = day.isoformat()
            calendar = checked(Calendar, {"days": {day: name or "Holiday"}}, "bad_holiday")
        else:
            source = which.strip().upper()
            calendar = country_calendar(source, year, year + YEARS_AHEAD)
        self.roster.change_site(self.actor, {f"holidays/{source}": calendar})

    def remove_holidays(self, which: str) -> None:
        """A country, or one date from whichever calendars have it."""
        with self.roster.db.transaction():
            day, changes = as_date(which), dict[str, Calendar | None]()
            for source, calendar in self.roster.site.holidays.items():
                if source == (day.isoformat() if day else which.strip().upper()):
                    changes[f"holidays/{source}"] = None
                elif day in calendar.days:
                    days = {each: name for each, name in calendar.days.items() if each != day}
                    changes[f"holidays/{source}"] = calendar.changed(days=days)
            if not changes:
                sentence = f"{which[:40]!r} is not among the holidays. See `kioskd fleet holidays`."
                raise KioskdError("bad_holiday", sentence)
            self.roster.change_site(self.actor, changes)

    def renew_holidays(self, year: int) -> None:
        """Only new years are filled in, so a date that was removed stays so."""
        for source, calendar in self.roster.site.holidays.items():
            if calendar.last_year and calendar.last_year < year + YEARS_AHEAD:
                more = country_calendar(source, calendar.last_year + 1, year + YEARS_AHEAD)
                self.roster.change_site(self.actor, {f"holidays/{source}": calendar.stricter(more)})

    def lock_down(self, on: bool, doors: Sequence[str] = ()) -> None:
        """With no doors it holds for the whole site, and for any door that is added meanwhile."""
        with self.roster.db.transaction():
            site = self.roster.site
            site.require_doors(doors)
            chosen = doors or dict.fromkeys([EVERY_DOOR, *site.doors, *site.lockdowns])
            self.roster.change_site(self.actor, {f"lockdowns/{door}": on for door in chosen})
            for door in chosen if on else ():  # Lifting it must not throw a door open.
                if site.routine_at(door).hold_open_until:
                    self._set_routine(door, {"hold_open_until": None})
            for door in () if on else chosen:
                self.roster.memories.update(door, was_locked=False)

    def block_card(self, *digests: str) -> str | None:
        """Every spelling of one card. Returns who held it."""
        with self.roster.db.transaction():
            if holder := self.roster.credentials.of_card(*digests):
                self.change_person(PersonChange(holder.id, {"card": None}))
            known = (self.roster.site.cards.get(digest) for digest in digests)
            person = next((card.person for card in known if card), None)
            blocked = BlockedCard(person=person, reported=True)
            self.roster.change_site(self.actor, {f"cards/{digest}": blocked for digest in digests})
        return holder.id if holder else None

    def unblock_card(self, *digests: str) -> None:
        with self.roster.db.transaction():
            if not (blocked := [digest for digest in digests if digest in self.roster.site.cards]):
                raise KioskdError("unknown_card", "That card is not on the block list.")
            self.roster.change_site(self.actor, {f"cards/{digest}": None for digest in blocked})

    def needs_groups(self) -> bool:
        """Whether some doors are for some people only."""
        site = self.roster.site
        rules = [self.roster.rules_at(door) for door in site.doors]
        unlike = len({each.mode for each in rules}) > 1 or any(
            each.groups is not None for each in rules
        )
        return bool(site.groups or unlike or (rules[1:] and self.roster.db.value(_ONE_DOOR_GROUPS)))

    def _set_routine(self, door: str, fields: dict[str, Any]) -> None:
        site = self.roster.site
        if until := fields.get("hold_open_until"):
            if site.is_locked(door):
                raise KioskdError("lockdown", f"{door} is locked down; lift that first.")
            fields = fields | {"hold_open_until": _end_of_hold(str(until))}
        given = dict(site.routine_at(door)) | fields
        routine = checked(Routine, {k: v for k, v in given.items() if v is not None}, "bad_door")
        self.roster.change_site(self.actor, {f"routines/{door}": routine})

    def _with_known_groups(self, change: PersonChange, before: Entry) -> PersonChange:
        site, held = self.roster.site, before.person.groups if before.person else ()

        def spelt(names: Sequence[str]) -> list[str]:
            return [name if name in held else site.group_named(name) for name in names]

        fields, removed = dict(change.fields), spelt(change.remove_groups)
        if missing := [name for name in removed if name not in held]:
            sentence = f"They are not in {missing[0]!r}, but in {', '.join(held) or 'no group'}."
            raise KioskdError("not_in_group", sentence)
        if "groups" in fields:
            fields["groups"] = spelt(fields["groups"])
        elif not (before.person or change.add_groups) and change.faces is not None:
            if "groups" in before.by_hand.narrowed or self.needs_groups():
                raise KioskdError("needs_group", NEEDS_GROUP)
            fields["groups"] = [ALL_DOORS]
        return replace(
            change, fields=fields, add_groups=spelt(change.add_groups), remove_groups=removed
        )

    def _follow_card(
        self, changed: Changed, spellings: Sequence[str], by_hand: bool
    ) -> tuple[str, ...]:
        """A card that is taken from someone may be lost: only typing it again brings it back.

        Returns one that a list has replaced. A list may do that for thousands, so it is not
        put on the block list, which every door is sent.
        """
        old, new = changed.before and changed.before.card, changed.after.card
        cards: dict[str, BlockedCard | None] = {}
        blocks = self.roster.site.cards
        for digest in blocks.keys() & {new, *spellings} if new else ():
            if blocks[digest].reported or not by_hand:
                sentence = "That card is on the block list. See `kioskd fleet unblock-card`."
                raise KioskdError("card_blocked", sentence)
            cards[f"cards/{digest}"] = None
        taken = (old,) if old and old not in (new, *spellings) else ()
        if taken and by_hand:
            cards[f"cards/{old}"] = BlockedCard(person=changed.after.id)
        if cards:
            self.roster.change_site(self.actor, cards)
        return () if by_hand else taken

    def _lift_door_limits(self, person_id: str, named: set[str]) -> Differences:
        lifted = {}
        for (door, _), limits in self.roster.memories.limits(person_id).items():
            fields = {field: limit for field, limit in limits.fields.items() if field not in named}
            left = {"fields": fields, "removed": limits.removed and ENROLLED not in named}
            if (rest := limits.model_copy(update=left)) != limits:
                self.roster.memories.set_limits(door, person_id, rest)
                lifted[f"at {door}"] = str(limits), str(rest) if rest else None
        return dict(lifted)

    def _save(
        self,
        person_id: str,
        before: Entry,
        after: Entry,
        named: set[str],
        more: Differences | None = None,
        closes: bool = False,
    ) -> None:
        old, new = before.fields, after.fields
        differ = (field for field in old.keys() | new.keys() if old.get(field) != new.get(field))
        changed = {field for field in differ if old.get(field) or new.get(field)} - {"id"}
        history = stamped(before.history, changed | named | {"actor"})
        after = after.changed(history=history, closed=before.closed or closes)
        self.roster.save_entry(person_id, before, after, self.actor, more)
        if closes:
            self.roster.mark_narrowed([person_id])


def _end_of_hold(typed: str) -> datetime:
    now = datetime.now().astimezone()
    with suppress(ValueError, OverflowError):
        end = datetime.fromisoformat(typed_moment(typed, must_lie_ahead=True)).astimezone()
        if now < end <= now + LONGEST_HOLD:
            return end
    sentence = f"A hold ends within {LONGEST_HOLD.days} days: write 17:00, +2h or 2027-03-31T18:00."
    raise KioskdError("bad_time", sentence)


def _by_hand(before: Entry, after: Person, named: set[str]) -> ByHand:
    """A field that an administrator opens again is the list's once more."""
    base = before.person or Person(id=after.id, groups=(ALL_DOORS,))
    named = named & STRICTER.keys()
    narrowed, widened = narrowed_fields(base, after), narrowed_fields(after, base)
    # A card or a PIN that they set is theirs as much as one that they clear.
    narrowed |= named & {"card", "pin"}
    # So is a limit that they state, even where a list had got there first.
    narrowed |= {
        key for key in named & {"valid_from", "valid_until", "schedule"} if getattr(after, key)
    }
    narrowed |= (named - widened) & {"groups"} if before.person else set()
    unlimited = {field for field in widened - {"groups"} if not getattr(after, field)}
    kept = set(before.by_hand.narrowed) - unlimited if before.person else set()
    given = (set(before.by_hand.groups) | set(after.groups) - set(base.groups)) & set(after.groups)
    return ByHand(
        narrowed=tuple(sorted(kept | narrowed)),
        groups=tuple(sorted(given)),
        unknown=tuple(field for field in before.by_hand.unknown if field not in unlimited),
    )


def _doors_after(change: GroupChange, before: Group | None, known: list[str]) -> list[str] | None:
    has_doors = before or change.doors or change.all_doors or change.add_doors
    if not has_doors or (change.all_doors and change.doors):
        raise KioskdError("bad_group", "Give either --door, once for each, or --all-doors.")
    doors = None if change.all_doors else change.doors or (before.doors if before else ())
    if doors is None and not change.remove_doors:
        return None
    doors = list(dict.fromkeys([*(known if doors is None else doors), *change.add_doors]))
    if missing := set(change.remove_doors) - set(doors):
        raise KioskdError("bad_group", f"{change.name!r} does not have the door {missing.pop()!r}.")
    return [door for door in doors if door not in change.remove_doors]
