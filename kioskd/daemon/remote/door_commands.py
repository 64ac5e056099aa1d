"""Commands about the door itself: its lock, its visitor, its keys and its clock."""

from collections.abc import Callable

from kioskd.access.credentials import card_digests
from kioskd.access.events import Decision
from kioskd.daemon.controls import Controls
from kioskd.daemon.remote.authority import Authority
from kioskd.daemon.remote.dispatcher import AtTheDoor, Done, Step
from kioskd.errors import KioskdError
from kioskd.mqtt.commands import (
    Acknowledge,
    Lockdown,
    NotePassages,
    SetKeys,
    SetState,
    TrustClock,
    Unlock,
    Verify,
)
from kioskd.mqtt.envelope import Signed
from kioskd.mqtt.messages import Verdict
from kioskd.store.audit import Change, ChangeKind
from kioskd.store.clock import TOLERANCE_S, iso_time
from kioskd.store.door_state import DOOR_STATE
from kioskd.store.notes import SITE_MEMO
from kioskd.store.state import Store
from kioskd.store.templates import Templates


class DoorCommands:
    def __init__(
        self, store: Store, templates: Templates, controls: Controls, authority: Authority
    ) -> None:
        self._store, self._templates = store, templates
        self._controls, self._authority = controls, authority
        self._verifying: Signed | None = None

    def unlock(self, _command: Unlock, signed: Signed) -> Done:
        self._controls.check_unlock()
        self._record("unlock_ordered", signed)
        return Done("Unlocked.", after_commit=self._controls.unlock)

    def lockdown(self, command: Lockdown, signed: Signed) -> Done:
        self._store.order_lockdown(command.on, signed.signer, signed.actor)
        sentence = "Locked down." if command.on else "Lockdown lifted."
        return Done(sentence, after_commit=self._follow)

    def set_state(self, command: SetState, signed: Signed) -> Done:
        before, after = self._store.state, command.state
        if command.board != self._store.audit.trail or before.digest not in (
            command.expect,
            after.digest,
        ):
            raise KioskdError("moved", "The door's state has changed since the desk saw it.")
        self._store.db.write(DOOR_STATE, after)
        self._store.db.write(SITE_MEMO, command.memo)
        if after.lockdown != before.lockdown:
            self._record("lockdown_on" if after.lockdown else "lockdown_off", signed)
        if after.rules != before.rules:
            self._record("rules_changed", signed)
        if (after.routine, after.holidays) != (before.routine, before.holidays):
            self._record("routine_changed", signed)
        if after.keys and self._authority.offer(after.keys):
            self._record("keys_changed", signed)
        return Done("The state is set.", after_commit=self._follow)

    def acknowledge(self, command: Acknowledge, signed: Signed) -> Done:
        closed = self._store.acknowledge(command.alarms, signed.signer, command.by)
        return Done(f"Acknowledged {len(closed)} alarms.", after_commit=self._follow)

    def note_passages(self, command: NotePassages, _signed: Signed) -> Done:
        known = [each for each in command.passages if self._store.people.stamp(each.person).present]
        for passage in known:  # One from the future would outrank every true one.
            at_s = min(passage.time_s, self._store.clock.wall())
            self._store.passages.note(passage._replace(time_s=at_s))
        return Done(f"Noted {len(known)} passages.")

    def verify(self, command: Verify, signed: Signed) -> Step:
        person = (
            self._store.people.require(command.person)
            if command.person
            else self._store.credentials.of_card(*card_digests(command.card or ""))
        )
        if not person:
            raise KioskdError("unknown_card", "Nobody holds that card.")
        self._templates.refresh()  # Or someone enrolled since the last frame would need a PIN.
        self._record("verify_ordered", signed, person.id)

        def start(done: Callable[[Decision], None]) -> None:
            self._controls.verify(person.id, done)
            self._verifying = signed

        return AtTheDoor(start, _verdict)

    def set_keys(self, command: SetKeys, signed: Signed) -> Done:
        if command.trusted.digest == self._authority.digest:
            return Done("Those are the keys that it trusts.")
        if retired := self._authority.retired_among(command.trusted):
            raise KioskdError("retired_key", f"{retired[0]!r} was retired here. Make a new key.")
        if not self._authority.offer(command.trusted):
            raise KioskdError("stale_version", "The door's list of keys is not older than that.")
        self._record("keys_changed", signed)
        return Done(f"Trusting {len(command.trusted.keys)} keys.", after_commit=self._follow)

    def trust_clock(self, command: TrustClock, signed: Signed) -> Done:
        wall_s = self._store.clock.wall()
        if abs(wall_s - command.time_s) > TOLERANCE_S:
            sentence = f"This door's clock says {iso_time(wall_s)}. Set it, or the sender's."
            raise KioskdError("clock_unsure", sentence)
        self._store.clock.trust()
        self._record("clock_trusted", signed)
        return Done("The clock is trusted.")

    def _record(self, kind: ChangeKind, signed: Signed, person: str | None = None) -> None:
        self._store.audit.record(Change(kind, signed.signer, person, signed.actor))

    def _follow(self) -> None:
        """Act on what has just been committed."""
        self._authority.adopt()
        self._controls.follow_state()
        if self._verifying:
            try:
                self._authority.check_signer(self._verifying)
            except KioskdError:
                self._controls.cancel_verify()


def _verdict(decision: Decision) -> Done:
    """A denial is not `ok`, so a host that checks only the code fails closed."""
    result = Verdict(decision=decision.decision, **decision.public)
    if decision.granted:
        return Done("Verified.", result)
    return Done(f"Denied: {decision.reason}.", result, code="denied")
