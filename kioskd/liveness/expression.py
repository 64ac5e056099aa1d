"""Blinks and speech: a change in the eyes or the mouth while the face around them keeps still.

A finger, a pen or a reflection has to cross the face to get there. So each feature has a closed
ring of skin around it, on which nothing new may appear.
"""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.patch import COLUMNS, ROWS, Patch, X, Y, blurred
from kioskd.liveness.registration import ON_FACE

# `python -m bench.margins` counts the pairs of looks at prints that pass these.
MAX_CHANGE_ELSEWHERE = 0.11  # More on the brows and nose is blur, or a poor fit.
MIN_TIMES_RING = 2.2
MIN_EYE_CHANGE = 0.12  # The shimmer of a photo on a tablet reaches 0.07.
SMOOTHEST_SKIN = 0.3  # of the face's mean texture, so that noise on a bare cheek is nothing new

UPPER_LIP, LOWER_LIP = np.s_[42:54, 25:47], np.s_[58:69, 25:47]
LIP_SEARCH_PX = 6  # how far a jaw drops in speech
MIN_LIP_LIKENESS = 0.7  # a correlation
MIN_PARTING_PX = 0.55  # about a millimetre
MIN_SYMMETRY = 0.35  # a correlation
LIP_ROWS, ROWS_IN_REACH = np.s_[48:64, 16:56], np.s_[42:70, 16:56]
MIN_RESHAPED = 0.045  # of the lips' texture


class Feature(NamedTuple):
    """Changes are measured as shares of the texture that the two looks have in that place."""

    inside: Array
    ring: Array
    min_change: float
    max_ring_change: float


def _ellipse(
    x: float, y: float, half_width: float, half_height: float, ring: bool = False
) -> Array:
    distance = np.hypot((X - x) / half_width, (Y - y) / half_height)
    return np.flatnonzero(abs(distance - 1) < 0.07 if ring else distance < 1)


EYES = [
    Feature(_ellipse(x, 0, 0.27, 0.16), _ellipse(x, 0, 0.4, 0.38, ring=True), MIN_EYE_CHANGE, 0.6)
    for x in (-0.5, 0.5)
]
# The chin moves too, so this ring is allowed more.
MOUTH = Feature(_ellipse(0, 1.15, 0.42, 0.24), _ellipse(0, 1.15, 0.66, 0.53, ring=True), 0.06, 0.8)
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
        self._optical_changes = np.array([mean, np.ones_like(mean), *blurs]).reshape(-1, mean.size)
        self._energy = _local_energy(self._unexplained(FACE).reshape(mean.shape), 1.5)

    def shows_blink(self) -> bool:
        """Or a shift of gaze."""
        return all(map(self._changed_alone, EYES))

    def shows_speech(self) -> bool:
        """A finger changes one side more than the other, and a spot of light parts no lips."""
        both_ways = (self._before, self._after), (self._after, self._before)
        return (
            self._changed_alone(MOUTH)
            and self._symmetry(MOUTH.inside) > MIN_SYMMETRY
            and any(_lips_moved(*pair) for pair in both_ways)
            and any(_lips_reshaped(*pair) for pair in both_ways)
        )

    def _symmetry(self, place: Array) -> float:
        mirrored = self._change.reshape(X.shape)[:, ::-1].ravel()
        return float(np.corrcoef(self._change[place], mirrored[place])[0, 1])

    def _changed_alone(self, feature: Feature) -> bool:
        return (
            self._energy[feature.inside].max() > MIN_TIMES_RING * self._energy[feature.ring].max()
            and self._share_changed(feature.inside) > feature.min_change
            and self._share_changed(BROWS_AND_NOSE) < MAX_CHANGE_ELSEWHERE
            and self._greatest_change(feature.ring) < feature.max_ring_change
        )

    def _share_changed(self, place: Array) -> float:
        return float(
            self._unexplained(place)[place].var() / (self._optical_changes[0, place].var() + 1e-6)
        )

    def _greatest_change(self, ring: Array) -> float:
        texture = np.minimum(_local_energy(self._before, 2), _local_energy(self._after, 2))
        texture += SMOOTHEST_SKIN * texture[FACE].mean() + 1e-6
        return float((self._energy[ring] / texture[ring]).max())

    def _unexplained(self, place: Array) -> Array:
        """The change, less what other light, focus or motion blur in that place accounts for."""
        optical = self._optical_changes[:, place]
        inverse = cv2.invert(optical @ optical.T, flags=cv2.DECOMP_SVD)[1]
        return self._change - inverse @ (optical @ self._change[place]) @ self._optical_changes


def _local_energy(picture: Array, sigma_px: float) -> Array:
    return blurred(picture**2, sigma_px).ravel()


def _lips_moved(one: Array, other: Array) -> bool:
    upper, lower = (_find_lip(one, other, *lip) for lip in (UPPER_LIP, LOWER_LIP))
    return upper is not None and lower is not None and abs(lower - upper) > MIN_PARTING_PX


def _lips_reshaped(one: Array, other: Array) -> bool:
    """A print folded across the mouth parts its lips too, but only by moving whole rows."""
    thirds = cv2.resize(other[ROWS_IN_REACH], None, fx=1, fy=3, interpolation=cv2.INTER_CUBIC)
    rows, matches = (each - each.mean(axis=1, keepdims=True) for each in (one[LIP_ROWS], thirds))
    matches /= np.linalg.norm(matches, axis=1, keepdims=True) + 1e-6
    explained = (rows @ matches.T).max(axis=1) ** 2
    return bool(explained.sum() < (1 - MIN_RESHAPED) * (rows**2).sum())


def _find_lip(one: Array, other: Array, rows: slice, columns: slice) -> float | None:
    """How far down the searched strip of `other` this part of `one` is, if it is there at all."""
    strip = other[rows.start - LIP_SEARCH_PX : rows.stop + LIP_SEARCH_PX, columns]
    likeness = cv2.matchTemplate(strip, one[rows, columns], cv2.TM_CCOEFF_NORMED)
    fifths = cv2.resize(likeness, None, fx=1, fy=5, interpolation=cv2.INTER_CUBIC)
    return int(fifths.argmax()) / 5 if fifths.max() > MIN_LIP_LIKENESS else None
