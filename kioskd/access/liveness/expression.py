"""Blinks and speech: a change in the eyes or the mouth while the face around them keeps still.

A finger, a pen or a reflection has to cross the face to get there, and so changes that too.
"""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.access.liveness.patch import COLUMNS, ROWS, Patch, X, Y
from kioskd.access.liveness.registration import ON_FACE
from kioskd.arrays import Array

# Changes are shares of the variance that the two pictures have in that place.
MIN_EYE_CHANGE = 0.15
MIN_MOUTH_CHANGE = 0.08
MAX_CHANGE_ELSEWHERE = 0.08
MIN_TIMES_RING = 3

UPPER_LIP, LOWER_LIP = np.s_[45:56, 25:47], np.s_[57:68, 25:47]
LIP_SEARCH_PX = 6
MIN_LIP_LIKENESS = 0.7
MIN_PARTING_PX = 0.7


class Feature(NamedTuple):
    inside: Array
    ring: Array


def _feature(x: float, y: float, inside: tuple[float, float], ring: tuple[float, float]) -> Feature:
    def distance(half_width: float, half_height: float) -> Array:
        return np.hypot((X - x) / half_width, (Y - y) / half_height)

    return Feature(
        np.flatnonzero(distance(*inside) < 1), np.flatnonzero(abs(distance(*ring) - 1) < 0.07)
    )


EYES = [_feature(x, 0, inside=(0.27, 0.16), ring=(0.4, 0.38)) for x in (-0.5, 0.5)]
MOUTH = _feature(0, 1.15, inside=(0.42, 0.24), ring=(0.66, 0.53))
FACE = np.flatnonzero(ON_FACE)
BROWS_AND_NOSE = np.flatnonzero(ON_FACE & (abs(Y) > 0.25) & (Y < 0.75) & (abs(X) < 0.75))


class Difference:
    """What is left between two patches once they are registered."""

    def __init__(self, earlier: Patch, later: Patch, flow: Array) -> None:
        self._before = earlier.detail
        self._after = cv2.remap(later.detail, COLUMNS + flow[0], ROWS + flow[1], cv2.INTER_CUBIC)
        self._change = (self._after - self._before).ravel()
        mean = (self._after + self._before) / 2
        blurs = [cv2.Sobel(mean, -1, dx, 2 - dx) for dx in range(3)]
        self._excuses = np.array([mean, np.ones_like(mean), *blurs]).reshape(-1, mean.size)
        unexplained = self._unexplained(FACE).reshape(mean.shape)
        self._energy = cv2.GaussianBlur(unexplained**2, (7, 7), 1.5).ravel()

    def shows_blink(self) -> bool:
        return all(self._changed_alone(eye, MIN_EYE_CHANGE) for eye in EYES)

    def shows_speech(self) -> bool:
        """The lips must also have parted or closed. Covering them is a change, but not that."""
        return self._changed_alone(MOUTH, MIN_MOUTH_CHANGE) and (
            _lips_moved(self._before, self._after) or _lips_moved(self._after, self._before)
        )

    def _changed_alone(self, feature: Feature, min_change: float) -> bool:
        inside, ring = (self._energy[place].max() for place in feature)
        return (
            inside > MIN_TIMES_RING * ring
            and self._share_changed(feature.inside) > min_change
            and self._share_changed(BROWS_AND_NOSE) < MAX_CHANGE_ELSEWHERE
        )

    def _share_changed(self, place: Array) -> float:
        return float(self._unexplained(place)[place].var() / (self._excuses[0, place].var() + 1e-6))

    def _unexplained(self, place: Array) -> Array:
        """The change, less what other light, focus or motion blur in that place accounts for."""
        excuses = self._excuses[:, place]
        inverse = cv2.invert(excuses @ excuses.T, flags=cv2.DECOMP_SVD)[1]
        return self._change - inverse @ (excuses @ self._change[place]) @ self._excuses


def _lips_moved(one: Array, other: Array) -> bool:
    upper, lower = (_find_lip(one, other, *lip) for lip in (UPPER_LIP, LOWER_LIP))
    return upper is not None and lower is not None and abs(lower - upper) > MIN_PARTING_PX


def _find_lip(one: Array, other: Array, rows: slice, columns: slice) -> float | None:
    """How far down the searched strip of `other` this part of `one` is, if it is there at all."""
    strip = other[rows.start - LIP_SEARCH_PX : rows.stop + LIP_SEARCH_PX, columns]
    likeness = cv2.matchTemplate(strip, one[rows, columns], cv2.TM_CCOEFF_NORMED)
    fifths = cv2.resize(likeness, None, fx=1, fy=5, interpolation=cv2.INTER_CUBIC)
    return int(fifths.argmax()) / 5 if fifths.max() > MIN_LIP_LIKENESS else None
