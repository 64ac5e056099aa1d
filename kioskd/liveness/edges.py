"""Edges that run along a picture's rows, in any colour. Transpose it for the upright ones."""

import numpy as np

from kioskd.arrays import Array, Image
from kioskd.imaging.kernel import kernel
from kioskd.liveness.small_frame import LEVELS_A_LOG

MIN_STEP = 0.04 * LEVELS_A_LOG  # white paper before a pale wall
MAX_OLD_STEP = 0.3  # of the step that is there now
NOISE_LEVELS = 2.5  # of the logarithms, at the small size


@kernel
def level_edges(logs: Image) -> Array:
    """1 where the colour changes fastest down a column, and not much faster along the row."""
    height, width = logs.shape[:2]
    steps, edges = np.zeros((height, width), np.int32), np.zeros((height, width), np.uint8)
    for y in range(1, height - 1):
        for x in range(width):
            steps[y, x] = _step(logs, y - 1, x, y + 1, x)
    for y in range(2, height - 2):
        for x in range(1, width - 1):
            step = steps[y, x]
            if step >= MIN_STEP and steps[y - 1, x] <= step > steps[y + 1, x]:
                edges[y, x] = step > 0.7 * _step(logs, y, x - 1, y, x + 1)
    return edges


@kernel
def changed_edges(edges: Array, now: Image, before: Image, min_slide: float) -> Array:
    """Those that are new, or whose middle has slid by that share of the step, in any contrast."""
    changed = np.zeros_like(edges)
    for y in range(edges.shape[0]):
        for x in range(edges.shape[1]):
            if not edges[y, x]:
                continue
            size = old_size = middle = old_middle = 0.0
            for colour in range(3):
                step, lean = _profile(now, y, x, colour)
                old_step, old_lean = _profile(before, y, x, colour)
                size += step * step
                old_size += old_step * step
                middle += lean * step
                old_middle += old_lean * step
            slide = abs(middle / size - old_middle / old_size)
            has_slid = slide > max(min_slide, NOISE_LEVELS / np.sqrt(size))
            changed[y, x] = old_size < MAX_OLD_STEP * size or has_slid
    return changed


@kernel
def _step(logs: Image, y: int, x: int, to_y: int, to_x: int) -> np.int64:
    step = np.int64(0)
    for colour in range(3):
        change = np.int64(logs[to_y, to_x, colour]) - np.int64(logs[y, x, colour])
        step = max(step, abs(change))
    return step


@kernel
def _profile(logs: Image, y: int, x: int, colour: int) -> tuple[float, float]:
    """The step across an edge, and how far its middle is from halfway."""
    above, below = np.float64(logs[y - 2, x, colour]), np.float64(logs[y + 2, x, colour])
    return below - above, logs[y, x, colour] - (above + below) / 2
