"""The one place where cues are weighed.

Two things must be shown, because each kind of attack lacks one of them:
- The face is alive, which a print is not.
- It is in the doorway, which a video is not.
Any cue can call a face fake, and nothing overrules that. What is merely not shown is unsure.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from kioskd.liveness.cue import Evidence

Colour = tuple[int, int, int]  # red, green and blue, as a page takes them


class Life(StrEnum):
    LIVE = auto()
    FAKE = auto()
    UNSURE = auto()


class Doubt(StrEnum):
    """Each is also a reason for a denial."""

    NO_SIGN_OF_LIFE = auto()
    LIVENESS_UNSURE = auto()
    HELD_PICTURE = auto()
    NOT_IN_INFRARED = auto()
    CHALLENGE_FAILED = auto()
    CAMERA_FAULT = auto()


class Verdict(NamedTuple):
    status: Life
    doubt: Doubt | None = None
    prompt: str | None = None
    colour: Colour | None = None  # for the screen to show
    challenging: bool = False  # A challenge is under way, and needs its time.

    @property
    def live(self) -> bool:
        return self.status is Life.LIVE


@dataclass
class Findings:
    """A cue that the door does not have, or has not asked, has no evidence."""

    signs: Evidence = Evidence.NONE
    framing: Evidence = Evidence.NONE
    backdrop: Evidence = Evidence.NONE
    infrared: Evidence = Evidence.NONE
    light: Evidence = Evidence.NONE
    turns: Evidence = Evidence.NONE


def weigh(found: Findings, vouched_for: bool, must_turn: bool) -> Verdict:
    """`vouched_for`: something other than the cues excuses an unproven doorway, such as a card."""
    if Evidence.AGAINST in (found.framing, found.backdrop, found.light):
        return Verdict(Life.FAKE, Doubt.HELD_PICTURE)
    if found.infrared is Evidence.AGAINST:
        return Verdict(Life.FAKE, Doubt.NOT_IN_INFRARED)
    if found.turns is Evidence.AGAINST:
        return Verdict(Life.FAKE, Doubt.CHALLENGE_FAILED)
    if found.signs is not Evidence.FOR:
        return Verdict(Life.UNSURE, Doubt.NO_SIGN_OF_LIFE)
    present = Evidence.FOR in (found.backdrop, found.infrared, found.light, found.turns)
    if not (present or vouched_for) or (must_turn and found.turns is not Evidence.FOR):
        return Verdict(Life.UNSURE, Doubt.LIVENESS_UNSURE)
    return Verdict(Life.LIVE)
