"""What the door decides and what it notices. Events hold no image, template, PIN or card number."""

from dataclasses import dataclass
from typing import Literal

Method = Literal[
    "face", "card", "pin", "host", "card+face", "pin+face", "host+face", "card+pin", "host+pin"
]

EventKind = Literal[
    "started",
    "exit_button",
    "remote_unlock",
    "door_forced",
    "door_held_open",
    "door_closed",
    "duress",
    "fault",
    "fault_cleared",
]

GRANTED = "match"


@dataclass(frozen=True)
class Decision:
    """How a visit ended. docs/settings.md lists the reasons."""

    reason: str
    person: str | None = None
    method: Method = "face"
    other_faces: int = 0

    @property
    def granted(self) -> bool:
        return self.reason == GRANTED

    @property
    def decision(self) -> Literal["grant", "deny"]:
        return "grant" if self.granted else "deny"


@dataclass(frozen=True)
class DoorEvent:
    """Anything else that belongs in the audit trail."""

    kind: EventKind
    person: str | None = None
    detail: str | None = None
