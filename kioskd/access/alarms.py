"""What someone must be told of, and must acknowledge."""

from collections import deque

from pydantic import BaseModel, ConfigDict, Field

from kioskd.access.people import Name

ALARM_ID = "^[0-9a-f]{12}$"
MAX_OPEN_OF_A_KIND = 10  # At one door. The desk and the audit trail keep the older ones.
MAX_OPEN_ALARMS = 200
SPOOFS_FOR_ALARM, SPOOFS_WITHIN_S = 3, 300
SILENT = "door_silent"  # The one that the desk raises
# By the kind of event that raises it.
SENTENCES = {
    "door_forced": "the door was forced open",
    "door_held_open": "the door was held open",
    "duress": "a duress PIN was given",
    "tamper": "a tamper switch opened",
    "fire_release": "the fire input released the lock",
    "repeated_spoofs": "several faces in a row did not pass as live",
    "camera_covered": "the camera is covered, or there is no light",
    SILENT: "the door has gone silent",
}


class Alarm(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str = Field(pattern=ALARM_ID)
    kind: str = Field(pattern="^[a-z_]{1,40}$")
    time: str = Field(max_length=40, description="When it first happened")
    repeats: int = Field(default=0, ge=0, lt=2**53)
    person: Name | None = None
    detail: Name | None = None

    @property
    def sounds(self) -> bool:
        """Nothing at the door may show that a duress PIN was given."""
        return self.kind != "duress"


class SpoofCounter:
    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=SPOOFS_FOR_ALARM)

    def is_repeated(self, now_s: float) -> bool:
        """Count one more."""
        times_s = self._times_s
        times_s.append(now_s)
        if repeated := len(times_s) == SPOOFS_FOR_ALARM and now_s - times_s[0] <= SPOOFS_WITHIN_S:
            times_s.clear()
        return repeated
