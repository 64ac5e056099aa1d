"""What the roster takes from a door's word. No I/O but the roster's own.

A memo is another desk's word, and is merged. Anything else is only the door's, so it can close that
door and no other: a stolen one must not be able to shut the whole site.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kioskd.access.door_rules import DoorRules
from kioskd.access.limits import narrowed_fields, within
from kioskd.access.people import Person
from kioskd.fleet.door_memory import KEPT_BOARDS, DoorLimits
from kioskd.fleet.edits import Editor
from kioskd.fleet.link import board_name
from kioskd.fleet.memos import PersonMemo
from kioskd.fleet.provisioning.site import write_derived_files
from kioskd.fleet.roster import RECOVERY, Roster
from kioskd.fleet.site_rules import SiteRules
from kioskd.fleet.trail import SECRET_FIELDS
from kioskd.fleet.wanted import SITE_SUBJECT
from kioskd.mqtt.messages import Report
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces


class Learner:
    def __init__(self, roster: Roster, say: Callable[[str], None]) -> None:
        self._roster, self._say = roster, say
        self.lessons = 0

    def note_board(self, door: str, report: Report) -> None:
        """A new board inherits whatever made the last one strict."""
        roster, memory = self._roster, self._roster.memories.of(door)
        if (memory.board, memory.own_rules) == (report.board, report.own_rules):
            return
        with self._learning(door) as editor:
            memory = roster.memories.of(door)
            boards = dict(memory.boards)
            if memory.board not in (None, report.board):
                set_by_desk = roster.site.rules.get(door, DoorRules())
                inherited = memory.own_rules.beyond(set_by_desk.stricter(report.own_rules))
                if inherited.stated:
                    roster.change_site(
                        editor.actor, {f"rules/{door}": set_by_desk.stricter(inherited)}
                    )
                if report.board in boards:  # It was taken for dead.
                    names = [
                        board_name(boards[each], each)
                        for each in (memory.board, report.board)
                        if each
                    ]
                    roster.memories.update(door, twins=tuple(names))
            if memory.was_locked and roster.log.position(door).trail != report.board:
                editor.lock_down(True, [door])
            boards.pop(report.board, None)
            boards = dict([*boards.items(), (report.board, report.host)][-KEPT_BOARDS:])
            roster.memories.update(
                door, boards=boards, own_rules=report.own_rules, was_locked=False
            )

    def take_lockdown(self, door: str, report: Report) -> None:
        """One ordered at the door stands. A lift there undoes only the order that it saw."""
        site = self._roster.site
        hold_ended = site.routine_at(door).hold_open_until and not report.routine.hold_open_until
        if hold_ended and report.ordered_by and report.site == site.digest:  # Even if since lifted.
            with self._learning(door, report.ordered_by) as editor:
                editor.hold_open(door, None)
        if not report.ordered_by or report.lockdown == site.is_locked(door):
            return
        with self._learning(door, report.ordered_by) as editor:
            saw_it = report.lockdown_id == self._roster.site.lockdown_id(door) != ""
            if report.lockdown or (saw_it and not self._roster.recovery):
                editor.lock_down(report.lockdown, [door])

    def take_site(self, door: str, digest: str, memo: str) -> None:
        roster = self._roster
        read = roster.secrets.read(memo, SITE_SUBJECT, SiteRules)
        with self._learning(door) as editor:
            if read and (site := roster.site.merge(*read)) != roster.site:
                roster.save_site(site, editor.actor)
                for card in site.cards:
                    if holder := roster.credentials.of_card(card):
                        self._narrow(editor, holder, {"card": None})
            roster.note_seen_site(read[0].digest if read else digest)
        write_derived_files(roster)

    def take_memo(self, door: str, person_id: str, memo: str) -> Person | None:
        """Returns their record as the desk that wrote the memo had it."""
        roster = self._roster
        if not (read := roster.secrets.read(memo, person_id, PersonMemo)):
            return None
        theirs, may_open = read
        with self._learning(door, theirs.entry.actor) as editor:
            before = roster.entry(person_id)
            if (after := before.merge(theirs.entry, may_open)) != before:
                version = max(roster.people.version_for(person_id), theirs.version)
                if after.person:
                    # Their crops are fetched later, from a door that has them.
                    same_face = before.person and after.faces == before.faces
                    roster.people.put(after.person, version, None if same_face else Faces())
                else:
                    roster.people.remove(person_id, version)
                roster.save_entry(person_id, before, after, editor.actor)
                if after.person and after.person.card in roster.site.cards:
                    self._narrow(editor, after.person, {"card": None})
            roster.note_seen(person_id, theirs.entry.digest)
        return theirs.entry.person

    def take_limits(
        self, door: str, write: str, sent: Person, found: Person | None, everywhere: bool
    ) -> None:
        """`found` is what has become of `sent` at the door, and None if they were removed there."""
        roster = self._roster
        with self._learning(door) as editor:
            if not (person := roster.people.get(sent.id)):
                return
            before = roster.memories.limits(sent.id).get((door, sent.id), DoorLimits())
            fields = narrowed_fields(sent, found) if found else set()
            limits = {
                field: None if field in SECRET_FIELDS else getattr(found, field) for field in fields
            }
            shown = (
                found.model_dump(mode="json", include=fields - set(SECRET_FIELDS)) if found else {}
            )
            after = DoorLimits(
                removed=not found, fields=before.fields | limits | shown, write=write
            )
            roster.memories.set_limits(door, sent.id, after)
            if str(after) != str(before):
                changes = {f"at {door}": (str(before) if before else None, str(after))}
                roster.trail.record(editor.actor, "person", sent.id, dict(changes))
            if everywhere:  # It may have been a revocation, but only a desk's word erases.
                self._narrow(editor, person, limits if found else {"suspended": True})

    def note_answer(self, door: str, informed: bool) -> None:
        with self._roster.db.transaction():
            if (recovery := self._roster.recovery) and door not in recovery.blank:
                field = "informed" if informed else "blank"
                doors = tuple(sorted({*getattr(recovery, field), door}))
                self._roster.db.write(RECOVERY, recovery.model_copy(update={field: doors}))

    def finish_recovery(self) -> None:
        roster = self._roster
        if roster.recovery and not roster.recovery.awaited(roster.doors()):
            roster.db.write(RECOVERY, None)
            self.lessons += 1

    def _narrow(self, editor: Editor, person: Person, limits: dict[str, object]) -> None:
        narrowed = within(person, limits)
        if fields := {field: value for field, value in narrowed if value != getattr(person, field)}:
            editor.change_person(PersonChange(person.id, fields))

    @contextmanager
    def _learning(self, door: str, actor: str | None = None) -> Iterator[Editor]:
        trail = self._roster.trail
        with self._roster.db.transaction():
            last_id = trail.last_id
            yield Editor(
                self._roster, f"{actor[:120]}, through {door}" if actor else f"(door {door})"
            )
            learnt = trail.newest(after_id=last_id)
        self.lessons += len(learnt)
        for entry in learnt:
            self._say(f"Learnt from {door}: {entry}")
