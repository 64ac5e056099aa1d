"""What the eigenfaces are made of: Roberts edges and bends in each cell of the warped face."""

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.roberts import (
    as_mixes,
    edge_mixes,
    even_contrast,
    pooled,
    roberts_bends,
    roberts_cross,
)
from kioskd.match.warp import WARPED_PX

LEARNED = 192  # The learned channel's length; see `network.py`.
EDGE_CELL_PX, BEND_CELL_PX = 6, 4
DIRECTIONS = 12
EDGE_WEIGHT = 0.85  # Bends tell people apart a little better.
_LINES = np.array([[1, 0, 0], [0.5, 1, 0.5], [0, 0, 1], [0.5, -1, 0.5]], np.float32)
BENDS = np.concatenate([_LINES, -_LINES])  # Dark lines in four directions, then light ones.
EDGE_MIXES, BEND_MIXES = edge_mixes(DIRECTIONS), as_mixes(*BENDS.T)
# Roberts' axes are the diagonals, so a mirror swaps them.
MIRRORED_DIRECTIONS = (3 * DIRECTIONS // 4 - np.arange(DIRECTIONS)) % DIRECTIONS
MIRRORED_BENDS = np.array([2, 1, 0, 3, 6, 5, 4, 7])


def _places(cell_px: int, kinds: int) -> Array:
    middles = (np.arange(WARPED_PX // cell_px) + 0.5) * cell_px / WARPED_PX
    return np.repeat(middles[: len(middles) // 2, None] + 1j * middles, kinds)


# Where in the face, as x + iy from 0 to 1, each feature is measured.
PLACES = np.concatenate([_places(EDGE_CELL_PX, DIRECTIONS), _places(BEND_CELL_PX, len(BENDS))])


def describe(warped: Array) -> Array:
    logs = logarithm(warped)
    return np.concatenate([EDGE_WEIGHT * edges(logs), bends(logs)])


def logarithm(warped: Array) -> Array:
    """Light multiplies, so here it only adds. The offset keeps noise in the shadows small."""
    return cv2.log(warped + 8) * 50


def edges(logs: Array) -> Array:
    cells = pooled(roberts_cross(logs), EDGE_MIXES, EDGE_CELL_PX)
    return folded(even_contrast(cells, 0.2 * EDGE_CELL_PX**2), MIRRORED_DIRECTIONS)


def bends(logs: Array) -> Array:
    padded = cv2.copyMakeBorder(logs, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    smooth = cv2.blur(cv2.GaussianBlur(padded, (5, 5), 0.8), (2, 2))[1:, 1:].copy()
    cells = pooled(roberts_bends(smooth, 0.5), BEND_MIXES, BEND_CELL_PX)
    return folded(even_contrast(cells, 0.1 * BEND_CELL_PX**2), MIRRORED_BENDS)


def folded(cells: Array, mirrored: Array) -> Array:
    """The two halves of a face say nearly the same, and light and pose spoil them differently."""
    half = len(cells) // 2
    return (cells[:half, :, : len(mirrored)] + cells[: half - 1 : -1, :, mirrored]).ravel()
