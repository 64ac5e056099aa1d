"""One door as the desk sees it."""

from typing import Any

from kioskd.access.routine import Routine
from kioskd.mqtt.messages import Status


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
