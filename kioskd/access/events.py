"""What the door decides and what it notices. Events hold no image, template, PIN or card number."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal

EventKind = Literal[
    "started",
    "exit_button",
    "remote_unlock",
    "door_forced",
    "door_held_open",
    "door_closed",
    "tamper",
    "tamper_cleared",
    "fire_release",
    "fire_cleared",
    "standing_open",
    "standing_open_ended",
    "duress",
    "repeated_spoofs",
    "camera_covered",
    "passback",
    "misread",
    "fault",
    "fault_cleared",
]


class Reason(StrEnum):
    """Why a visit ended as it did. docs/settings.md explains each."""

    MATCH = auto()  # the only one that grants
    # The face
    UNKNOWN_FACE = auto()
    CLOSE_CALL = auto()
    NO_CLEAR_VIEW = auto()
    TOO_BRIEF = auto()
    FACE_COVERED = auto()
    FACE_UNUSABLE = auto()
    # Liveness
    NO_SIGN_OF_LIFE = auto()
    HELD_PICTURE = auto()
    NOT_IN_INFRARED = auto()
    CHALLENGE_FAILED = auto()
    LIVENESS_UNSURE = auto()
    # Claims
    UNKNOWN_CARD = auto()
    UNKNOWN_PASS = auto()
    WRONG_PIN = auto()
    TIMED_OUT = auto()
    ABANDONED = auto()
    CANCELLED = auto()
    BUSY = auto()
    BACKED_OFF = auto()
    # The rules
    UNKNOWN_PERSON = auto()
    SUSPENDED = auto()
    NOT_IN_GROUP = auto()
    NOT_YET_VALID = auto()
    EXPIRED = auto()
    OUTSIDE_SCHEDULE = auto()
    HOLIDAY = auto()
    PASSBACK = auto()
    NO_PANEL_CARD = auto()
    CLOCK_UNSURE = auto()
    LOCKDOWN = auto()
    OUT_OF_CONTACT = auto()
    # Faults
    CAMERA_FAULT = auto()
    STAGE_ERROR = auto()
    STOPPING = auto()
    STORAGE_FAILED = auto()
    LOCK_FAULT = auto()
    PANEL_FAULT = auto()


class Factor(StrEnum):
    FACE = auto()
    CARD = auto()
    PIN = auto()
    HOST = auto()
    QR = auto()


class Method(StrEnum):
    """The factors of a decision: first what named the person, then what confirmed it."""

    FACE = "face"
    CARD = "card"
    PIN = "pin"
    HOST = "host"
    CARD_FACE = "card+face"
    PIN_FACE = "pin+face"
    HOST_FACE = "host+face"
    CARD_PIN = "card+pin"
    HOST_PIN = "host+pin"
    QR = "qr"
    QR_FACE = "qr+face"
    QR_PIN = "qr+pin"

    @classmethod
    def of(cls, *factors: Factor) -> "Method":
        return cls("+".join(factors))

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(map(Factor, self.split("+")))


@dataclass(frozen=True)
class Explanation:
    """Why a face was refused, for the audit trail alone: at the door it would guide a guesser."""

    quality: dict[str, float] | None  # Of the look that came nearest; see imaging/quality.py
    nearest: str | None
    margin: float | None  # 1 or more matches. Each 1 less is e times likelier for a stranger.


@dataclass(frozen=True)
class Decision:
    reason: Reason
    person: str | None = None
    method: Method = Method.FACE
    other_faces: int = 0
    explanation: Explanation | None = field(default=None, compare=False)

    @property
    def public(self) -> dict[str, Any]:
        """Its fields, but for the explanation."""
        return {key: value for key, value in asdict(self).items() if key != "explanation"}

    @property
    def granted(self) -> bool:
        return self.reason == Reason.MATCH

    @property
    def decision(self) -> Literal["grant", "deny"]:
        return "grant" if self.granted else "deny"


@dataclass(frozen=True)
class DoorEvent:
    """Anything else that belongs in the audit trail."""

    kind: EventKind
    person: str | None = None
    detail: str | None = None
