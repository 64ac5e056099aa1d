"""The straight edges of a print or a screen, around a face."""

import cv2
import numpy as np

from kioskd.access.liveness.view import Head, View
from kioskd.arrays import Array

MIN_STEP = 0.08  # of log brightness
MAX_SLANT = np.radians(24)
MIN_COVERAGE = 0.7
# In eye distances from between the eyes. A side runs from above the crown to the chin, and hair
# does not stay straight for that long.
SIDE_SPAN, TOP_SPAN = (-2.1, 1.9), (-1.8, 1.8)
SIDE_BEYOND, TOP_BEYOND, BOTTOM_BEYOND = 1.25, 1.0, 1.9
MIN_LENGTH = 2.5


class Borders:
    def __init__(self, view: View, head: Head) -> None:
        self._head = head
        gain = 100  # Canny takes whole numbers.
        across, down = (cv2.Sobel(view.logs, -1, dx, 1 - dx, scale=gain) for dx in (1, 0))
        step = 3 * gain * MIN_STEP  # Sobel's answer to a step, after the view's blur
        edges = cv2.Canny(across.astype(np.int16), down.astype(np.int16), step / 2, step) > 0
        across, down = np.abs(across), np.abs(down)
        self._upright, self._level = edges & (across > 1.6 * down), edges & (down > 1.6 * across)

    def sides_in(self, where: Array) -> list[bool]:
        """Whether a border runs through those pixels on the left of the face, and on its right."""
        return [side is not None for side in self._sides(self._upright & where)]

    def top_or_bottom_in(self, where: Array) -> bool:
        return self._top_and_bottom(self._level & where, TOP_SPAN) != [None, None]

    def enclose_face(self) -> bool:
        """A door frame has sides and a top too, but its sill cannot cross the visitor's body."""
        left, right = self._sides(self._upright)
        if left is None or right is None:
            return False
        span = (
            (left - self._head.x) / self._head.eye_distance,
            (right - self._head.x) / self._head.eye_distance,
        )
        return None not in self._top_and_bottom(self._level, span)

    def _sides(self, edges: Array) -> list[float | None]:
        x, y, unit = self._head
        beyond = x - SIDE_BEYOND * unit, x + SIDE_BEYOND * unit
        return _lines_beyond(edges.T, beyond, y + np.array(SIDE_SPAN) * unit, MIN_LENGTH * unit)

    def _top_and_bottom(self, edges: Array, span: tuple[float, float]) -> list[float | None]:
        x, y, unit = self._head
        beyond = y - TOP_BEYOND * unit, y + BOTTOM_BEYOND * unit
        return _lines_beyond(edges, beyond, x + np.array(span) * unit, MIN_LENGTH * unit)


def _lines_beyond(
    edges: Array, rows: tuple[float, float], columns: Array, min_length: float
) -> list[float | None]:
    """The row of the best line across those columns above rows[0], and of that below rows[1]."""
    first, last = columns.clip(0, edges.shape[1]).astype(int)
    length = last - first
    if length < max(min_length, 1):
        return [None, None]
    # Thickened, so that a line's votes are not split between two cells.
    band = cv2.dilate(edges[:, first:last].astype(np.uint8), np.ones((2, 1), np.uint8))
    slants = {"min_theta": np.pi / 2 - MAX_SLANT, "max_theta": np.pi / 2 + MAX_SLANT}
    lines = cv2.HoughLines(band, 1, 1 / length, int(MIN_COVERAGE * length), **slants)
    if lines is None:
        return [None, None]
    distance, angle = lines.reshape(-1, 2).T
    middles = (distance - length / 2 * np.cos(angle)) / np.sin(angle)
    return [next(iter(middles[side]), None) for side in (middles < rows[0], middles > rows[1])]
