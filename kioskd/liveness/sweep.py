"""Notices a straight edge crossing the whole view, as a screen's does on its way into place."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from kioskd.liveness.borders import straightest_line
from kioskd.liveness.edges import changed_edges, level_edges
from kioskd.liveness.small_frame import SmallFrame

MIN_SPAN = 0.75  # of the frame. Nobody's outline is straight for so far.
MIN_RUN = 0.1  # Shorter pieces line up by chance.
MIN_TRAVEL = 0.2  # of the frame, within the time below
WITHIN_S = 2


class Sweep:
    def __init__(self) -> None:
        self._edges: deque[tuple[float, bool, float]] = deque()  # when, whether upright, where

    def crosses(
        self, frame: SmallFrame, earlier: SmallFrame, known: SmallFrame, now_s: float
    ) -> bool:
        while self._edges and now_s - self._edges[0][0] > WITHIN_S:
            self._edges.popleft()
        # Edges that the doorway has, and that someone merely uncovers, do not count.
        self._edges += ((now_s, *edge) for edge in long_new_edges(frame, [earlier, known]))
        for upright in (False, True):
            places = [place for _, is_upright, place in self._edges if is_upright == upright]
            if places and max(places) - min(places) >= MIN_TRAVEL:
                self._edges.clear()
                return True
        return False


def long_new_edges(frame: SmallFrame, others: list[SmallFrame]) -> Iterator[tuple[bool, float]]:
    """Those that none of the others has: whether each is upright, and how far across it lies."""
    for upright in (False, True):
        logs = frame.logs_along(upright)
        edges = level_edges(logs)
        for other in others:
            edges = changed_edges(edges, logs, other.logs_along(upright), np.inf)
        height, width = edges.shape
        row, coverage = straightest_line(edges, width, MIN_SPAN, width * MIN_RUN)
        if coverage >= MIN_SPAN:
            yield upright, row / height
