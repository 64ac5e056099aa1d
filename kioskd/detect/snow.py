"""The split-up SNoW cascade: a window's score is a sum of table look-ups on its SMQT codes.

The sum is tested after each split of the positions, so most windows cost only the first few.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array, Grey
from kioskd.imaging.kernel import kernel
from kioskd.imaging.pyramid import Pyramid, shrink
from kioskd.imaging.smqt import CODE_COUNT, smqt_codes
from kioskd.tables import Tables, save_tables

WINDOW_PX = 24
WINDOW_CODES = WINDOW_PX - 2
STRIDE_PX = 2
SCALE_STEP = 1.25
PADDING_PX = 6  # A face may reach this far beyond the picture.
LOOK_UPS_PER_PASS = 4  # Every split's length is a multiple of this.
BAND_WINDOWS = 4096  # Scanned together: their codes and sums stay in the cache.
WEIGHT_UNIT = 1024  # The integer that stands for a score of 1.
OPEN_GATE = np.ones((1, 1), np.uint8)


class Snow(NamedTuple):
    positions: Array  # (row, column) of each look-up, the most telling first
    weights: Array  # position × code: the face table minus the non-face table
    split_ends: Array
    thresholds: Array

    @classmethod
    def load(cls, path: Path) -> "Snow":
        tables = Tables(path)
        positions = tables.array("positions", "uint8", "positions", 2)
        ends = tables.array("split_ends", "int64", "splits")
        tables.require(positions.max() < WINDOW_CODES, "a position lies outside the window")
        tables.require(
            ((ends > 0) & (ends <= len(positions)) & (ends % LOOK_UPS_PER_PASS == 0)).all(),
            "a split ends in the wrong place",
        )
        weights = tables.array("weights", "int16", "positions", CODE_COUNT)
        return cls(positions, weights, ends, tables.array("thresholds", "int64", "splits"))

    def save(self, path: Path) -> None:
        save_tables(path, self._asdict())

    def scan(self, codes: Array) -> tuple[Array, Array]:
        """The windows that pass every split: their first code's flat index, and their sum."""
        return _scan(codes, np.ones(_window_grid(codes), np.uint8), *self)

    def windows(self, pyramid: Pyramid, face_px: float, gate: Grey = OPEN_GATE) -> "Level":
        """Search for faces of about one size.

        `gate` covers the picture at any resolution, and is zero where no face is centred.
        """
        return _level(pyramid.pixels, pyramid.layout, face_px / WINDOW_PX, gate, *self)

    def windows_in(self, codes: Array, face_px: float, width_px: int, gate: Grey) -> Array:
        """The same, in the codes that another cascade's search has made."""
        return _windows(codes, width_px, face_px / WINDOW_PX, gate, *self)


Level = tuple[Array, Array]  # Rows of (centre x, centre y, size, score), and the codes searched.


def face_sizes(pyramid: Pyramid, min_face_px: float) -> list[float]:
    """The sizes to scan. Each finds faces up to half a step smaller or larger."""
    fits_px = min(pyramid.height, pyramid.width) * WINDOW_PX / (WINDOW_PX - PADDING_PX)
    sizes = []
    size = min_face_px * SCALE_STEP**0.5
    while size <= fits_px:
        sizes.append(size)
        size *= SCALE_STEP
    return sizes


@kernel
def level_codes(pixels: Array, layout: Array, factor: float) -> Array:
    return smqt_codes(shrink(pixels, layout, factor, PADDING_PX), 1)


@kernel
def _window_grid(codes: Array) -> tuple[int, int]:
    height, width = codes.shape
    return (height - WINDOW_CODES) // STRIDE_PX + 1, (width - WINDOW_CODES) // STRIDE_PX + 1


@kernel
def _level(
    pixels: Array,
    layout: Array,
    factor: float,
    gate: Grey,
    positions: Array,
    weights: Array,
    ends: Array,
    thresholds: Array,
) -> Level:
    codes = level_codes(pixels, layout, factor)
    return _windows(codes, layout[0, 2], factor, gate, positions, weights, ends, thresholds), codes


@kernel
def _windows(
    codes: Array,
    width_px: int,
    factor: float,
    gate: Grey,
    positions: Array,
    weights: Array,
    ends: Array,
    thresholds: Array,
) -> Array:
    first_centre = (WINDOW_PX / 2 - PADDING_PX) * factor - 0.5
    allowed = np.ones(_window_grid(codes), np.uint8)
    if gate.size > 1:
        to_gate = gate.shape[1] / width_px
        places = (
            (first_centre + STRIDE_PX * factor * np.arange(max(allowed.shape))) * to_gate
        ).astype(np.int64)
        rows = np.minimum(places[: allowed.shape[0]], gate.shape[0] - 1)
        columns = np.minimum(places[: allowed.shape[1]], gate.shape[1] - 1)
        for row in range(len(rows)):
            for column in range(len(columns)):
                allowed[row, column] = gate[rows[row], columns[column]]
    starts, sums = _scan(codes, allowed, positions, weights, ends, thresholds)
    windows = np.empty((len(starts), 4), np.float32)
    for index in range(len(starts)):
        windows[index, 0] = starts[index] % codes.shape[1] * factor + first_centre
        windows[index, 1] = starts[index] // codes.shape[1] * factor + first_centre
        windows[index, 2] = WINDOW_PX * factor
        windows[index, 3] = (sums[index] - thresholds[-1]) / WEIGHT_UNIT
    return windows


@kernel
def _scan(
    codes: Array, allowed: Array, positions: Array, weights: Array, ends: Array, thresholds: Array
) -> tuple[Array, Array]:
    flat, width = codes.ravel(), codes.shape[1]
    rows, columns = allowed.shape
    all_starts, all_sums = np.empty(allowed.size, np.uint32), np.empty(allowed.size, np.int32)
    found = np.int64(0)
    band_rows = BAND_WINDOWS // columns + 1
    for top in range(0, rows, band_rows):
        starts, sums = all_starts[found:], all_sums[found:]
        alive = np.uint64(0)
        for row in range(top, min(top + band_rows, rows)):
            for column in range(columns):
                starts[alive], sums[alive] = (row * width + column) * STRIDE_PX, 0
                alive += np.uint64(allowed[row, column] != 0)
        begin = 0
        for split in range(len(ends)):
            for first in range(begin, ends[split], LOOK_UPS_PER_PASS):
                _add_look_ups(flat, width, positions[first:], weights[first:], starts[:alive], sums)
            begin = ends[split]
            # Survivors move to the front without a branch, which the processor would mispredict.
            kept = np.uint64(0)
            for index in range(np.int64(alive)):
                total = sums[index]
                starts[kept], sums[kept] = starts[index], total
                kept += np.uint64(total >= thresholds[split])
            alive = kept
        found += np.int64(alive)
    return all_starts[:found], all_sums[:found]


@kernel
def _add_look_ups(
    codes: Array, width: int, positions: Array, weights: Array, starts: Array, sums: Array
) -> None:
    a = np.uint32(positions[0, 0] * width + positions[0, 1])
    b = np.uint32(positions[1, 0] * width + positions[1, 1])
    c = np.uint32(positions[2, 0] * width + positions[2, 1])
    d = np.uint32(positions[3, 0] * width + positions[3, 1])
    for index in range(len(starts)):
        at = starts[index]
        sums[index] += (
            weights[0, codes[at + a]]
            + weights[1, codes[at + b]]
            + weights[2, codes[at + c]]
            + weights[3, codes[at + d]]
        )
