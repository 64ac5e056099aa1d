"""Commands about the door itself: its lock, its visitor, its keys and its clock."""

from dataclasses import asdict
from functools import partial

from kioskd.access.credentials import card_digest
from kioskd.access.events import Decision
from kioskd.daemon.controls import Controls
from kioskd.daemon.remote.authority import Authority
from kioskd.daemon.remote.outcomes import AtTheDoor, Done, Outcome
from kioskd.errors import KioskdError
from kioskd.mqtt.commands import Lockdown, SetKeys, TrustClock, Unlock, Verify
from kioskd.store.audit import Change
from kioskd.store.clock import TOLERANCE_S, iso_time
from kioskd.store.state import Store
from kioskd.store.templates import Templates


class DoorCommands:
    def __init__(
        self, store: Store, templates: Templates, controls: Controls, authority: Authority
    ) -> None:
        self._store, self._templates = store, templates
        self._controls, self._authority = controls, authority

    def unlock(self, _command: Unlock, by: str) -> Done:
        self._controls.check_unlock()
        self._store.audit.record(Change("unlock_ordered", by))
        return Done("Unlocked.", after_commit=self._controls.unlock)

    def lockdown(self, command: Lockdown, by: str) -> Done:
        self._store.audit.record(Change("lockdown_on" if command.on else "lockdown_off", by))
        self._controls.set_lockdown(command.on)
        return Done("Locked down." if command.on else "Lockdown lifted.")

    def verify(self, command: Verify, _by: str) -> Outcome:
        person = (
            self._store.people.require(command.person)
            if command.person
            else self._store.holders.of_card(card_digest(command.card or ""))
        )
        if not person:
            raise KioskdError("unknown_card", "Nobody holds that card.")
        self._templates.refresh()  # Or someone enrolled since the last frame would need a PIN.
        return AtTheDoor(partial(self._controls.verify, person.id), _verdict)

    def set_keys(self, command: SetKeys, by: str) -> Done:
        if command.trusted.digest == self._authority.digest:
            return Done("Those are the keys that it trusts.")
        self._authority.store(command.trusted)
        self._store.audit.record(Change("keys_changed", by))
        adopt = partial(self._authority.adopt, command.trusted)
        return Done(f"Trusting {len(command.trusted.keys)} keys.", after_commit=adopt)

    def trust_clock(self, command: TrustClock, by: str) -> Done:
        wall_s = self._store.clock.wall()
        if abs(wall_s - command.time_s) > TOLERANCE_S:
            sentence = f"This door's clock says {iso_time(wall_s)}. Set it, or the sender's."
            raise KioskdError("clock_unsure", sentence)
        self._store.clock.trust()
        self._store.audit.record(Change("clock_trusted", by))
        return Done("The clock is trusted.")


def _verdict(decision: Decision) -> Done:
    """A denial is not `ok`, so a host that checks only the code fails closed."""
    result = {"decision": decision.decision} | asdict(decision)
    if decision.granted:
        return Done("Verified.", result)
    return Done(f"Denied: {decision.reason}.", result, code="denied")
