"""What a door must be told, apart from its people, when the desk next reaches it."""

import time
from contextlib import suppress

from kioskd.errors import KioskdError
from kioskd.fleet.link import Link
from kioskd.fleet.roster import Roster
from kioskd.mqtt.commands import Command, Lockdown, SetKeys, TrustClock

OTHER_KEYS = "trusts a later list of keys than this desk has; see docs/security.md"


async def hand_over(roster: Roster, link: Link, door: str) -> list[str]:
    """Mend a clock in doubt and an old list of keys, and pass on a missed lockdown.

    Returns what failed, which must not keep the removals from being sent.
    """
    status, trusted, problems = link.require_online(door), link.keyring.trusted, []
    if status.clock_ok is False and not roster.clock.now().doubt:
        with suppress(KioskdError):  # Its status goes on saying why.
            await _ask_with_any_key(link, door, TrustClock(time_s=time.time()))
    try:
        if status.keys != trusted.digest:
            await _ask_with_any_key(link, door, SetKeys(trusted=trusted))
    except KioskdError as error:
        problems.append(OTHER_KEYS if error.code == "stale_version" else str(error))
    try:
        if roster.is_owed_lockdown(door):
            await link.ask(door, Lockdown(on=True))
            roster.owe_lockdown([door], False)
    except KioskdError as error:
        problems.append(f"not locked down: {error}")
    return problems


async def _ask_with_any_key(link: Link, door: str, command: Command) -> None:
    """A door that was off knows only a key that has since been retired."""
    *keys, last = link.keyring.signer, *link.keyring.retired()
    for key in keys:
        try:
            await link.ask(door, command, key)
            return
        except KioskdError as error:
            if error.code not in ("unknown_key", "not_allowed"):
                raise
    await link.ask(door, command, last)
