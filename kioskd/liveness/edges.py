"""Edges that run along a picture's rows, in any colour. Transpose it for the upright ones."""

import math

import numpy as np

from kioskd.arrays import Array, Image
from kioskd.imaging.kernel import kernel
from kioskd.liveness.small_frame import LEVELS_A_LOG

MIN_STEP = math.ceil(0.04 * LEVELS_A_LOG)  # white paper before a pale wall
MAX_OLD_STEP = 0.3  # of the step that is there now
NOISE_LEVELS = 2.5  # of the logarithms, at the small size


@kernel
def level_edges(logs: Image) -> Array:
    """1 where the colour changes fastest down a column, and not much faster along the row."""
    height, width = logs.shape[:2]
    down, along = _steps(logs, width), _steps(logs, 1)
    edges = np.zeros(height * width, np.uint8)
    # Flat, so that it vectorises. Each of these begins at the third row.
    above, steps, below = down, down[width:], down[2 * width :]
    beside, inner = along[2 * width - 1 :], edges[2 * width :]
    for at in range((height - 4) * width):
        step = steps[at]
        is_peak = (step >= np.uint8(MIN_STEP)) & (above[at] <= step) & (step > below[at])
        inner[at] = is_peak & (np.int16(10 * step) > np.int16(7 * beside[at]))
    rows = edges.reshape(height, width)
    rows[:, 0] = rows[:, -1] = 0
    return rows


@kernel
def changed_edges(edges: Array, now: Image, before: Image, min_slide: float) -> Array:
    """Those that are new, or whose middle has slid by that share of the step, in any contrast."""
    flat, changed = edges.ravel(), np.zeros(edges.size, np.uint8)
    # Listed first, without a branch, which the processor would mispredict.
    places, count = np.empty(edges.size, np.uint32), np.uint64(0)
    for place in range(edges.size):
        places[count] = place
        count += np.uint64(flat[place] != 0)
    logs, old_logs, reach = now.ravel(), before.ravel(), 6 * edges.shape[1]
    for place in places[:count]:
        size = old_size = middle = old_middle = np.int64(0)
        for at in range(3):
            step, lean = _profile(logs, 3 * place + at, reach)
            old_step, old_lean = _profile(old_logs, 3 * place + at, reach)
            size += step * step
            old_size += old_step * step
            middle += lean * step
            old_middle += old_lean * step
        # Each middle is a fraction, and the slide is their difference over a common denominator.
        slide, unit = float(abs(middle * old_size - old_middle * size)), 2.0 * size * old_size
        has_slid = (slide > min_slide * unit) & (slide**2 * size > (NOISE_LEVELS * unit) ** 2)
        changed[place] = (old_size < MAX_OLD_STEP * size) | has_slid
    return changed.reshape(edges.shape)


@kernel
def _steps(logs: Image, reach: int) -> Array:
    """The greatest change in any colour from each pixel to the one 2 × `reach` further on."""
    here = logs.ravel()
    there = here[6 * reach :]
    changes, steps = np.empty(len(there), np.uint8), np.empty(len(there) // 3, np.uint8)
    for at in range(len(changes)):
        changes[at] = max(here[at], there[at]) - min(here[at], there[at])
    for at in range(len(steps)):
        steps[at] = max(changes[3 * at], changes[3 * at + 1], changes[3 * at + 2])
    return steps


@kernel
def _profile(logs: Array, at: int, reach: int) -> tuple[np.int64, np.int64]:
    """The step across an edge, and twice how far its middle is from halfway."""
    above, below = np.int64(logs[np.uint64(at - reach)]), np.int64(logs[np.uint64(at + reach)])
    return below - above, 2 * np.int64(logs[np.uint64(at)]) - above - below
