"""The parts of a frame around a head, as masks of cells. Lengths are in eye distances."""

import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.comparison import share
from kioskd.liveness.small_frame import CELL_PX, Head, SmallFrame

# An adult's eyes are 63 mm apart, so these are a head of 20 cm with its hair, and shoulders of 48.
HEAD_HALF_WIDTH, HEAD_HALF_HEIGHT = 1.6, 2.1
SHOULDERS, BODY_HALF_WIDTH = 1.6, 3.8
CHEST, CHEST_HALF_WIDTH = 2.3, 1
BIG_HAIR = 1.45  # times the head's outline
REACH = 3.4  # A tablet held at arm's length covers this much on each side of the face on it.
MIN_AREA = 0.3  # A smaller zone is a handful of cells, and says nothing.


class Zones:
    def __init__(self, frame: SmallFrame, head: Head) -> None:
        self._head = head
        rows, columns = (np.indices(frame.colours.shape[:2]) + 0.5) * CELL_PX
        x, y, near = self.places(columns, rows)
        # Long hair falls straight from the widest part of the head.
        outline = np.hypot(x / HEAD_HALF_WIDTH, np.minimum(y, 0) / HEAD_HALF_HEIGHT)
        above_shoulders = y < SHOULDERS
        self.around = np.where(above_shoulders, outline > 1, abs(x) > BODY_HALF_WIDTH)
        self.clear_of_hair = above_shoulders & (outline > BIG_HAIR)
        beside = self.around & near & above_shoulders
        self.left, self.right = beside & (x < 0), beside & (x > 0)
        self.overhead = beside & (abs(x) < HEAD_HALF_WIDTH)
        self.chest = (abs(x) < CHEST_HALF_WIDTH) & (y > CHEST)
        self.face = np.hypot(x, y - 0.5) < 1

    def places(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        """From between the eyes: across, down, and whether that is within reach."""
        x, y, unit = self._head
        across, down = (columns - x) / unit, (rows - y) / unit
        return across, down, np.maximum(abs(across), -down) < REACH

    def share(self, chosen: Array, zone: Array) -> float:
        """NaN, which fails every comparison, where the zone is too small to judge."""
        enough = np.count_nonzero(zone) > MIN_AREA * (self._head.eye_distance / CELL_PX) ** 2
        return share(chosen, zone) if enough else np.nan
