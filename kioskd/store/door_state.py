"""All that the desk decides about a door, apart from its people, as one value with a digest."""

import hashlib
from datetime import date
from functools import cached_property

from pydantic import Field

from kioskd.access.alarms import Alarm
from kioskd.access.credentials import CardDigest
from kioskd.access.door_rules import DoorRules
from kioskd.access.routine import Routine
from kioskd.config import Section
from kioskd.store.keys import TrustedKeys
from kioskd.store.notes import Note


class DoorState(Section):
    site: str = Field(default="", description="The version of the site's rules that it comes from")
    lockdown: bool = False
    lockdown_id: str = Field(default="", description="Names the order that set or lifted it")
    ordered_by: str | None = Field(
        default=None, description="The key that has set or lifted a lockdown at the door since"
    )
    keys: TrustedKeys | None = None
    rules: DoorRules = DoorRules()
    pepper: str = Field(default="", description="Makes this door's card and PIN digests its own")
    blocked_cards: tuple[CardDigest, ...] = ()
    routine: Routine = Routine()
    holidays: tuple[date, ...] = ()

    @cached_property
    def closed_days(self) -> frozenset[date]:
        return frozenset(self.holidays)

    @cached_property
    def digest(self) -> str:
        """Defaults are left out, so a release that adds a field changes no digest."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]


class Trust(Section):
    """The keys that a door obeys, and those that it never will again."""

    current: TrustedKeys | None = None
    retired: tuple[str, ...] = ()  # Fingerprints
    identity: str = ""  # Of the door's own key when this was written


DOOR_STATE = Note("door_state", DoorState, DoorState())
TRUST = Note("trust", Trust, Trust())
OPEN_ALARMS = Note[tuple[Alarm, ...]]("open_alarms", tuple[Alarm, ...], ())
