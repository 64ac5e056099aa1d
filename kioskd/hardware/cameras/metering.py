"""Exposure for the face. A camera meters the whole scene, which blackens a backlit visitor."""

import math
from typing import Protocol, runtime_checkable

# A change of exposure disturbs liveness, so a face between these levels is left alone.
DARK, AIMED, BURNT = 90, 165, 245
GAMMA = 2.2
LONGEST_STEP, REACH = 2, 5  # stops
SETTLES_S = 0.45  # A new exposure takes some frames to reach the picture.
HELD_S = 2  # after the face has gone, in case it was only lost


@runtime_checkable
class Exposable(Protocol):
    def expose(self, stops: float) -> bool:
        """Double the light that the camera chose this many times, if it allows that.

        Zero leaves it to choose.
        """


class FaceMeter:
    def __init__(self) -> None:
        self._stops = 0.0
        self._changed_s = self._seen_s = -math.inf

    def see(self, brightness: float, taken_s: float) -> None:
        """`brightness` is the face's, as `imaging.quality` measures it."""
        self._seen_s = taken_s
        if DARK <= brightness <= BURNT or taken_s - self._changed_s < SETTLES_S:
            return
        # A clipped face does not show how far over it is.
        step = -LONGEST_STEP if brightness > BURNT else GAMMA * math.log2(AIMED / (brightness + 1))
        self._stops = min(max(self._stops + min(step, LONGEST_STEP), -REACH), REACH)
        self._changed_s = taken_s

    def stops(self, now_s: float) -> float:
        if now_s - self._seen_s > HELD_S:
            self._stops = 0.0
        return self._stops
