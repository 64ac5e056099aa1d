"""What the main loop hands to the screen."""

from collections.abc import Sequence
from dataclasses import dataclass

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.verdict import Colour


@dataclass(frozen=True, eq=False)
class ScreenState:
    image: Image | None  # None while the camera is down
    faces: Sequence[Face] = ()
    prompt: str | None = None  # a code; page/words.js has the sentences
    progress: float | None = None  # of an enrolment, from 0 to 1
    pin_pad: bool = False
    colour: Colour | None = None  # of the light challenge
