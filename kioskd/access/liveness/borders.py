"""The straight edges of a print or a screen, around a face. Lengths are in eye distances."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.access.liveness.edges import changed_edges, level_edges
from kioskd.access.liveness.view import Head, View
from kioskd.arrays import Array, Image

MIN_SLIDE = 0.08  # of an edge's step: a fifth of a pixel
MAX_SLANT = np.radians(24)
MIN_RUN_PX = 4
# A side runs from above the crown to the chin, and hair does not stay straight for that long.
SIDE_SPAN, LEVEL_SPAN = (-2.0, 2.0), (-1.6, 1.6)
SIDE, TOP, BOTTOM = 1.15, -1.0, 1.9  # the nearest that a border can be, from between the eyes
MIN_LENGTH = 2.5
CHANCE_COVERAGE, BORDER_COVERAGE = 0.25, 0.7


class Line(NamedTuple):
    offset: float = 0
    coverage: float = CHANCE_COVERAGE  # the share of its span along which there is an edge

    @property
    def is_border(self) -> bool:
        return self.coverage >= BORDER_COVERAGE


class Borders(NamedTuple):
    head: Head
    upright: Array  # transposed, so that both kinds of edge run along the rows
    level: Array

    def new_since(self, view: View, earlier: View) -> "Borders":
        return self._changed(view.colour_logs, earlier.colour_logs, np.inf)

    def moved_since(self, view: View, earlier: View) -> "Borders":
        return self._changed(view.colour_logs, earlier.colour_logs, MIN_SLIDE)

    def sides(self) -> list[Line]:
        x, y, unit = self.head
        return [_best_line(self.upright, Head(y, x, unit), end, SIDE_SPAN) for end in (-SIDE, SIDE)]

    def top_and_bottom(self, span: tuple[float, float] = LEVEL_SPAN) -> list[Line]:
        return [_best_line(self.level, self.head, end, span) for end in (TOP, BOTTOM)]

    def enclose_face(self) -> bool:
        """A door frame has sides and a top too, but its sill cannot cross the visitor's body."""
        if not _best_line(self.level, self.head, BOTTOM, LEVEL_SPAN).is_border:
            return False
        left, right = self.sides()
        ends = self.top_and_bottom((left.offset, right.offset))
        return all(line.is_border for line in (left, right, *ends))

    def _changed(self, now: Image, before: Image, min_slide: float) -> "Borders":
        upright = changed_edges(self.upright, cv2.transpose(now), cv2.transpose(before), min_slide)
        return Borders(self.head, upright, changed_edges(self.level, now, before, min_slide))


def find_borders(view: View, head: Head) -> Borders:
    logs = view.colour_logs
    return Borders(head, level_edges(cv2.transpose(logs)), level_edges(logs))


def warm_up() -> None:
    """Compile the kernels now, or the first visitor would wait for that."""
    view = View(np.zeros((8, 8, 3), np.uint8))
    find_borders(view, Head(0, 0, 1)).new_since(view, view)


def _best_line(edges: Array, head: Head, beyond: float, span: tuple[float, float]) -> Line:
    """Across that span, and further above or below the eyes than `beyond`."""
    first, last = (max(round(head.x + end * head.eye_distance), 0) for end in span)
    limit = max(round(head.y + beyond * head.eye_distance), 0)
    top = limit if beyond > 0 else 0
    band = edges[top : None if beyond > 0 else limit, first:last]
    if not band.size:
        return Line()
    # Thickened, so that a line's votes are not split between two cells, and rid of specks.
    band = cv2.dilate(band, np.ones((2, 1), np.uint8))
    band = cv2.morphologyEx(band, cv2.MORPH_OPEN, np.ones((1, MIN_RUN_PX), np.uint8))
    length = max(band.shape[1], MIN_LENGTH * head.eye_distance)
    least, slants = int(CHANCE_COVERAGE * length), (np.pi / 2 - MAX_SLANT, np.pi / 2 + MAX_SLANT)
    lines = cv2.HoughLinesWithAccumulator(band, 1, 1 / length, least, None, 0, 0, *slants)
    if lines is None:
        return Line()
    distance, angle, votes = lines.reshape(-1, 3)[0].tolist()
    middle = top + (distance - band.shape[1] / 2 * np.cos(angle)) / np.sin(angle)
    return Line((middle - head.y) / head.eye_distance, min(votes / length, 1))
