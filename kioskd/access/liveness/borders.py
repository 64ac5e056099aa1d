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
SIDE, TOP, BOTTOM = 1.15, -1.0, 1.9  # the nearest that a border can be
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
        edges = self._upright & where
        return [self._side(edges, way) is not None for way in (-1, 1)]

    def top_or_bottom_in(self, where: Array) -> bool:
        edges = self._level & where
        return any(self._is_crossed(edges, beyond, TOP_SPAN) for beyond in (TOP, BOTTOM))

    def enclose_face(self) -> bool:
        """A door frame has sides and a top too, but its sill cannot cross the visitor's body."""
        if not self._is_crossed(self._level, BOTTOM, TOP_SPAN):
            return False
        left, right = (self._side(self._upright, way) for way in (-1, 1))
        if left is None or right is None:
            return False
        return all(self._is_crossed(self._level, beyond, (left, right)) for beyond in (TOP, BOTTOM))

    def _side(self, edges: Array, way: int) -> float | None:
        x, y, unit = self._head
        return _line(edges.T, Head(y, x, unit), way * SIDE, SIDE_SPAN)

    def _is_crossed(self, edges: Array, beyond: float, span: tuple[float, float]) -> bool:
        return _line(edges, self._head, beyond, span) is not None


def _line(edges: Array, head: Head, beyond: float, span: tuple[float, float]) -> float | None:
    """The height of the best line across that span, further from the eyes than `beyond`."""
    first, last = (max(round(head.x + end * head.eye_distance), 0) for end in span)
    limit = max(round(head.y + beyond * head.eye_distance), 0)
    top = limit if beyond > 0 else 0
    band = edges[top : None if beyond > 0 else limit, first:last]
    length = band.shape[1]
    votes = int(MIN_COVERAGE * length)
    if length < MIN_LENGTH * head.eye_distance or band.any(axis=0).sum() <= votes:
        return None
    # Thickened, so that a line's votes are not split between two cells.
    band = cv2.dilate(band.astype(np.uint8), np.ones((2, 1), np.uint8))
    slants = np.pi / 2 - MAX_SLANT, np.pi / 2 + MAX_SLANT
    lines = cv2.HoughLines(band, 1, 1.5 / length, votes, min_theta=slants[0], max_theta=slants[1])
    if lines is None:
        return None
    distance, angle = lines[0, 0]
    middle = top + (distance - length / 2 * np.cos(angle)) / np.sin(angle)
    return float(middle - head.y) / head.eye_distance
