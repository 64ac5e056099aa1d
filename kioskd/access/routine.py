"""How a door fits into its building: when it stands open, which way it faces, what it speaks."""

import time
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, Field

from kioskd.access.schedule import Schedule, shared_hours
from kioskd.choices import AntiPassback, Direction, Language
from kioskd.config import Section

WHOLE_SITE = "building"  # Whoever leaves this zone has left every other.
Zone = Annotated[str, Field(pattern=r"^\w([\w -]{0,62}\w)?$")]


class Routine(Section):
    open_hours: Schedule = Field(default=(), description="Empty is never")
    first_in: bool = Field(default=False, description="Open hours wait for a grant within them")
    hold_open_until: AwareDatetime | None = None
    direction: Direction = "in"
    zone: Zone = WHOLE_SITE
    anti_passback: AntiPassback = "off"
    language: Language = "en"

    @property
    def phrases(self) -> list[str]:
        """Whatever is not as on a plain door."""
        hold, waits = self.hold_open_until, " after the first person in" if self.first_in else ""
        phrases = [
            self.open_hours and f"open {' and '.join(self.open_hours)}{waits}",
            hold
            and hold.timestamp() > time.time()
            and f"held open until {hold.astimezone():%a %H:%M}",
            (self.direction, self.zone) != ("in", WHOLE_SITE)
            and f"{'into' if self.direction == 'in' else 'out of'} {self.zone}",
            self.anti_passback != "off" and f"anti-passback {self.anti_passback}",
            self.language != "en" and f"language {self.language}",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]

    def stricter(self, other: "Routine") -> "Routine":
        """What opens nothing stays as it is here."""
        both_open = self.open_hours and other.open_hours
        holds = [hold for each in (self, other) if (hold := each.hold_open_until)]
        passbacks = self.anti_passback, other.anti_passback
        return self.changed(
            open_hours=(both_open and shared_hours(self.open_hours, other.open_hours)) or (),
            first_in=self.first_in or other.first_in,
            hold_open_until=min(holds) if len(holds) == 2 else None,
            direction=self.direction if self.direction == other.direction else "in",
            anti_passback=max(passbacks, key=("off", "report", "deny").index),
        )


class Way(NamedTuple):
    """Where a decision takes someone."""

    direction: Direction = "in"
    zone: str = WHOLE_SITE
    reader: str | None = None
