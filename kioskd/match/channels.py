"""What the eigenfaces are made of: edges and local patterns in each cell of the warped face."""

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.roberts import edge_cells, even_contrast
from kioskd.match.warp import WARPED_PX

CELL_PX = 6
DIRECTIONS = 12
CELLS = WARPED_PX // CELL_PX
FEATURE_COUNT = CELLS // 2 * CELLS * DIRECTIONS
# Roberts' axes are the diagonals, so a mirror swaps them about the direction of 45° + 90°.
MIRRORED_DIRECTIONS = (3 * DIRECTIONS // 4 - np.arange(DIRECTIONS)) % DIRECTIONS


def describe(warped: Array) -> Array:
    """The two halves of a face say nearly the same, and light and pose spoil them differently."""
    logs = cv2.GaussianBlur(cv2.log(warped + 8) * 50, (0, 0), 0.6)
    cells = even_contrast(edge_cells(logs, CELL_PX, DIRECTIONS), 0.02 * CELL_PX**2)
    return (cells[: CELLS // 2] + cells[: CELLS // 2 - 1 : -1, :, MIRRORED_DIRECTIONS]).ravel()
