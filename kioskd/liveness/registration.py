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
from kioskd.imaging.kernel import kernel
from kioskd.imaging.lanes import lane, load, spread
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
        for _ in range(MAX_STEPS):
            places = samples.pixels + moves @ samples.fields
            effects, variance, energy = _linearised(
                before, after, samples.indices, samples.fields, places
            )
            products = _row_products(effects)
            precision = products[:-1, :-1] + STIFFNESS
            pull = products[:-1, -1:] - STIFFNESS @ moves.reshape(-1, 1)
            step = cv2.solve(precision, pull, flags=cv2.DECOMP_CHOLESKY)[1].reshape(moves.shape)
            moves += step
            if cv2.norm(step @ samples.fields, cv2.NORM_L1) < SETTLED_PX * places.size:
                break

    inverse = cv2.invert(precision, flags=cv2.DECOMP_CHOLESKY)[1]
    covariance = inverse.reshape(*moves.shape, *moves.shape)[:, -1, :, -1] * variance
    flow = (moves @ FIELDS.reshape(len(FIELDS), -1)).reshape(2, *X.shape)
    return Registration(moves, flow, cv2.invert(covariance)[1], variance / (energy + 1e-4))


@kernel
def _row_products(rows: Array) -> Array:
    """rows @ rows.T, three at a time. BLAS spends longer on packing so few rows."""
    assert len(rows) % 3 == 0
    products = np.empty((len(rows), len(rows)), np.float32)
    for row in range(len(rows)):
        for first in range(0, row + 1, 3):
            a = b = c = np.float32(0)
            for at in range(rows.shape[1]):
                a += rows[row, at] * rows[first, at]
                b += rows[row, at] * rows[first + 1, at]
                c += rows[row, at] * rows[first + 2, at]
            for other, product in enumerate((a, b, c), first):
                products[row, other] = products[other, row] = product
    return products


@kernel
def _linearised(
    before: Array, after: Array, indices: Array, fields: Array, places: Array
) -> tuple[Array, float, float]:
    """What each move would do to each sample, with the errors as a last row. Then the errors'
    variance, and the two pictures' together.
    """
    count, wanted, found = len(indices), before.ravel(), after.ravel()
    height, width, _ = after.shape
    errors, slopes = np.empty(count, np.float32), np.empty((2, count), np.float32)
    variance = energy = np.float32(0)
    for sample in range(count):
        x = min(np.float32(width - 1.01), max(np.float32(0), places[0, sample]))
        y = min(np.float32(height - 2.01), max(np.float32(0), places[1, sample]))
        right, down, at = spread(x - int(x)), spread(y - int(y)), 3 * (int(y) * width + int(x))
        # The first three lanes are a pixel's detail and its two slopes.
        upper, lower = load(found, at), load(found, at + 3 * width)
        upper = upper + right * (load(found, at + 3) - upper)
        lower = lower + right * (load(found, at + 3 * width + 3) - lower)
        now, then = upper + down * (lower - upper), load(wanted, 3 * indices[sample])
        errors[sample] = lane(then - now, 0)
        slopes[0, sample], slopes[1, sample] = lane(then + now, 1), lane(then + now, 2)
        variance += errors[sample] ** 2
        energy += lane(then * then + now * now, 0)
    variance = variance / np.float32(count) + np.float32(1e-4)
    # What fits badly, such as a blink or a reflection, has less say.
    trust = np.float32(1) / np.sqrt(np.float32(1) + errors * errors / (variance + variance))
    effects = np.empty((2 * len(fields) + 1, count), np.float32)
    for row in range(2 * len(fields)):
        slope, field = slopes[row // len(fields)], fields[row % len(fields)]
        for sample in range(count):
            effects[row, sample] = slope[sample] * trust[sample] * np.float32(0.5) * field[sample]
    for sample in range(count):
        effects[-1, sample] = errors[sample] * trust[sample]
    return effects, float(variance), float(energy / count)
