"""Lays one patch over another to a small fraction of a pixel (Lucas and Kanade's method).

The warp is a sum of fixed fields: those that tilting, rolling or creasing a sheet of paper gives,
and one that it cannot give. Paper does not stretch, so a straight line runs through each point of
it, while a nose stands out from the face along every line.
"""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.geometry import as_points
from kioskd.liveness.patch import (
    COLUMNS,
    EYE_DISTANCE_PX,
    EYES_AND_MOUTH_PX,
    MOUTH_Y,
    ROWS,
    Patch,
    X,
    Y,
)

MAX_STEPS = 5  # at each level. Landmarks start it within a pixel or two.
SETTLED_PX = 0.04  # a tenth of the least move that counts as a sign
DOUBTFUL_JUMP = 0.1  # eye distances
MAX_SLIP = 0.17  # eye distances
MAX_MISFIT = 0.33  # Two looks at one face, moments apart, nearly always fit better.


def _bell(offset: Array, width: float) -> Array:
    return np.exp(-((offset / width) ** 2) / 2)


_V = Y - 0.5
TILTS = [np.ones_like(X), X, _V, X * _V]
ROLLS = [X**2, _V**2, X**3, _V**3, X**2 * _V, X * _V**2, X**4]
CREASE = _bell(X, 0.22)
# The nose, and the eye sockets beside it, fitted to the mean flow between MUCT's cameras.
_NOSE = _bell(X, 0.17) * _bell(Y - 0.38, 0.26)
RELIEF = _NOSE - 0.8 * _bell(abs(X) - 0.23, 0.29) * _bell(Y - 0.04, 0.18)
FIELDS = np.array([*TILTS, *ROLLS, CREASE, RELIEF], np.float32)
Y_IN_FIELDS = np.pad([0.5, 0, 1], (0, len(FIELDS) - 3))
ON_FACE = (X / 0.9) ** 2 + ((Y - 0.5) / 1.1) ** 4 < 1


class Registration(NamedTuple):
    moves: Array  # 2 × fields: how many pixels of each field, across and down
    flow: Array  # 2 × height × width: how far each pixel of the earlier patch has moved
    relief_precision: Array  # the inverse covariance of the last field's move
    misfit: float  # 0 for the same picture, 1 for unrelated ones

    @property
    def is_sound(self) -> bool:
        """Pixels and landmarks agree. Where they do not, a print can seem to do anything."""
        columns, rows = as_points(EYES_AND_MOUTH_PX).astype(int).T
        slip = np.hypot(*self.flow[:, rows, columns]).max() / EYE_DISTANCE_PX
        return bool(self.misfit < MAX_MISFIT and slip < MAX_SLIP)


class _Samples(NamedTuple):
    indices: Array
    fields: Array
    pixels: Array

    @classmethod
    def where(cls, chosen: Array) -> "_Samples":
        fields = np.ascontiguousarray(FIELDS[:, chosen])
        return cls(np.flatnonzero(chosen), fields, np.array([COLUMNS[chosen], ROWS[chosen]]))


COARSE = _Samples.where(ON_FACE & (ROWS % 2 == 0) & (COLUMNS % 2 == 0))
FINE = _Samples.where(ON_FACE & ((ROWS + COLUMNS) % 2 == 0))
# Where a sheet and a nose would explain the same thing, the sheet is preferred.
STIFFNESS = np.diag(2 * [*[0.01] * (len(FIELDS) - 1), 1]).astype(np.float32)


def register(earlier: Patch, later: Patch) -> Registration:
    """A mouth that seems to have moved may be a landmark's mistake, so both are tried.

    A fit that starts from a mistake can settle on the wrong features, and look like a grimace.
    """
    starts = [np.zeros((2, len(FIELDS)), np.float32)]
    if abs(jump := earlier.mouth - later.mouth) > DOUBTFUL_JUMP:
        undone = np.outer([jump.real, jump.imag], Y_IN_FIELDS) * EYE_DISTANCE_PX / MOUTH_Y
        starts.append(undone.astype(np.float32))
    return min((_refine(earlier, later, moves) for moves in starts), key=lambda fit: fit.misfit)


def _refine(earlier: Patch, later: Patch, moves: Array) -> Registration:
    for samples, before, after in zip((COARSE, FINE), earlier.levels, later.levels, strict=True):
        wanted = before.reshape(-1, 3)[samples.indices].T.copy()
        for _ in range(MAX_STEPS):
            x, y = samples.pixels + moves @ samples.fields
            found = cv2.remap(after, x[None], y[None], cv2.INTER_LINEAR)[0].T.copy()
            errors = wanted[0] - found[0]
            variance = errors @ errors / len(errors) + 1e-4
            # What fits badly, such as a blink or a reflection, has less say.
            trust = (1 + errors**2 / (2 * variance)) ** -0.5
            slopes = (wanted[1:] + found[1:]) * (trust / 2)
            effects = (slopes[:, None] * samples.fields).reshape(moves.size, -1)
            inverse = cv2.invert(effects @ effects.T + STIFFNESS, flags=cv2.DECOMP_CHOLESKY)[1]
            pull = effects @ (errors * trust) - STIFFNESS @ moves.ravel()
            step = (inverse @ pull).reshape(moves.shape)
            moves += step
            if np.abs(step @ samples.fields).mean() < SETTLED_PX:
                break

    covariance = inverse.reshape(*moves.shape, *moves.shape)[:, -1, :, -1] * variance
    return Registration(
        moves,
        np.tensordot(moves, FIELDS, 1),
        np.linalg.inv(covariance),
        float(variance / (np.mean(wanted[0] ** 2 + found[0] ** 2) + 1e-4)),
    )
