"""The straight edges of a print or a screen, around a face. Lengths are in eye distances."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
from kioskd.liveness.edges import changed_edges, level_edges
from kioskd.liveness.small_frame import Head, SmallFrame

MIN_SLIDE = 0.08  # of an edge's step: a fifth of a pixel
MAX_SLANT = np.radians(24)  # The detector finds few faces that lean further.
SPECK_PX, GAP_PX = 4, 3  # Noise makes shorter edges than these, and shorter breaks in one.
MIN_RUN = 0.8  # Hair and foliage have edges everywhere, but none stays straight for this long.
MIN_LENGTH = 2.5  # a picture cropped to the face
SIDE, TOP, BOTTOM = 1.3, -1.0, 1.9  # the nearest that a border can be, from between the eyes
OVER_FACE, PAST_HEAD = 1.6, 3  # half of a line: as wide as a head, and as a portrait
# Shares of a line's length: any texture has the first, and fingers may hide a third of a border.
CHANCE_COVERAGE, BORDER_COVERAGE, FLAT = 0.25, 0.6, 0.9
MORE_THAN_A_HEAD, MORE_THAN_A_DOOR = 1.25, 1.7  # sides of a rectangle: long hair has about one


class Line(NamedTuple):
    offset: float = 0
    coverage: float = 0  # the share of its span along which there is an edge

    @property
    def is_border(self) -> bool:
        return self.coverage >= BORDER_COVERAGE


class Rectangle(NamedTuple):
    left: Line
    right: Line
    top: Line
    bottom: Line

    @property
    def sides_seen(self) -> float:
        """A flat top says the most. A striped shirt or a parcel has a bottom edge too."""
        left, right, top, bottom = (line.coverage for line in self)
        return left + right + 1.3 * top + 0.3 * bottom


class Borders(NamedTuple):
    head: Head
    upright: Array  # transposed, so that both kinds of edge run along the rows
    level: Array

    def new_since(self, frame: SmallFrame, earlier: SmallFrame) -> "Borders":
        return self._changed(frame, earlier, np.inf)

    def moved_since(self, frame: SmallFrame, earlier: SmallFrame) -> "Borders":
        return self._changed(frame, earlier, MIN_SLIDE)

    def without(self, others: "Borders") -> "Borders":
        return Borders(self.head, self.upright ^ others.upright, self.level ^ others.level)

    def rectangle(self) -> Rectangle:
        """Each line is judged from corner to corner, because a head has no corners."""
        x, y, unit = self.head
        over_face = self._ends((-OVER_FACE, OVER_FACE))
        down = _span(*over_face)
        left, right = (_best_line(self.upright, Head(y, x, unit), at, down) for at in (-SIDE, SIDE))
        # Fingers may hide the sides of a narrow phone, but no hair is as flat as its top.
        ends = over_face if over_face[0].coverage > FLAT else self._ends(_span(left, right))
        return Rectangle(left, right, *ends)

    def enclose_face(self) -> bool:
        """A door frame has sides and a top too, but its sill cannot cross the visitor's body."""
        sill = _best_line(self.level, self.head, BOTTOM, (-OVER_FACE, OVER_FACE))
        return sill.is_border and all(line.is_border for line in self.rectangle())

    def _ends(self, span: tuple[float, float]) -> list[Line]:
        return [_best_line(self.level, self.head, end, span) for end in (TOP, BOTTOM)]

    def _changed(self, now: SmallFrame, before: SmallFrame, min_slide: float) -> "Borders":
        upright, level = (
            changed_edges(edges, now.logs_along(kind), before.logs_along(kind), min_slide)
            for edges, kind in ((self.upright, True), (self.level, False))
        )
        return Borders(self.head, upright, level)


def find_borders(frame: SmallFrame, head: Head) -> Borders:
    return Borders(head, level_edges(frame.logs_along(True)), level_edges(frame.logs_along(False)))


def _span(first: Line, last: Line) -> tuple[float, float]:
    return (
        max(first.offset, -PAST_HEAD) if first.is_border else -PAST_HEAD,
        min(last.offset, PAST_HEAD) if last.is_border else PAST_HEAD,
    )


def _best_line(edges: Array, head: Head, beyond: float, span: tuple[float, float]) -> Line:
    """Across that span, and further above or below the eyes than `beyond`."""
    first, last = (max(round(head.x + end * head.eye_distance), 0) for end in span)
    limit = max(round(head.y + beyond * head.eye_distance), 0)
    top = limit if beyond > 0 else 0
    band = edges[top : None if beyond > 0 else limit, first:last]
    if not band.size:
        return Line()
    length = max(band.shape[1], MIN_LENGTH * head.eye_distance)
    row, coverage = straightest_line(band, length, CHANCE_COVERAGE, MIN_RUN * head.eye_distance)
    return Line((top + row - head.y) / head.eye_distance, coverage) if coverage else Line()


def straightest_line(
    edges: Array, length_px: float, min_coverage: float, min_run_px: float
) -> tuple[float, float]:
    """The row at the middle of the best nearly level line, and the share of the length covered."""
    # Thickened, so that a line's votes are not split between two cells.
    band = _runs(cv2.dilate(edges, np.ones((2, 1), np.uint8)), SPECK_PX)
    least = int(min_coverage * length_px)
    if cv2.countNonZero(band) <= least:
        return 0, 0
    angles = np.arange(np.pi / 2 - MAX_SLANT, np.pi / 2 + MAX_SLANT, 1 / length_px)
    votes, distance, angle = _most_voted(
        cv2.findNonZero(cv2.transpose(band)).reshape(-1, 2).T.copy(), angles
    )
    if votes <= least:
        return 0, 0
    columns = np.arange(band.shape[1])
    rows = np.rint((distance - columns * np.cos(angle)) / np.sin(angle)).astype(int)
    along = band[None, rows.clip(0, len(band) - 1), columns]
    along = cv2.morphologyEx(along, cv2.MORPH_CLOSE, np.ones((1, GAP_PX), np.uint8))
    return rows[len(rows) // 2], cv2.countNonZero(_runs(along, round(min_run_px))) / length_px


@kernel
def _most_voted(points: Array, angles: Array) -> tuple[int, int, float]:
    """Hough's transform. OpenCV's spends as long again on lines that are not wanted."""
    # They come column by column, so that one vote seldom waits for the last in the same cell.
    rows, columns = points[0].astype(np.float32), points[1].astype(np.float32)
    lead = int(columns.max()) + 1
    distances = np.empty(len(rows), np.uint32)
    votes, best = np.empty(2 * lead + int(rows.max()) + 2, np.int16), (0, 0, 0.0)
    for angle in angles:
        across, down, start = (
            np.float32(np.cos(angle)),
            np.float32(np.sin(angle)),
            np.float32(lead + 0.5),
        )
        for point in range(len(rows)):
            distances[point] = np.int32(columns[point] * across + rows[point] * down + start)
        votes[:] = 0
        for distance in distances:
            votes[distance] += 1
        most = np.int16(0)
        for index in range(len(votes)):
            most = max(most, votes[index])
        if most > best[0]:
            best = int(most), int(votes.argmax()) - lead, angle
    return best


def _runs(edges: Array, min_length_px: int) -> Array:
    return cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((1, max(min_length_px, 1)), np.uint8))
