"""Roberts cross edges, and their strength by direction in each cell of a patch."""

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel


@kernel
def roberts_cross(patch: Array) -> tuple[Array, Array, Array]:
    """The two diagonal differences and their length, a pixel smaller than the patch."""
    height, width = patch.shape[0] - 1, patch.shape[1] - 1
    falling = np.empty((height, width), np.float32)
    rising, lengths = np.empty_like(falling), np.empty_like(falling)
    for y in range(height):
        for x in range(width):
            down, up = patch[y + 1, x + 1] - patch[y, x], patch[y, x + 1] - patch[y + 1, x]
            falling[y, x], rising[y, x], lengths[y, x] = down, up, np.sqrt(down * down + up * up)
    return falling, rising, lengths


@kernel
def edge_cells(patch: Array, cell: int, directions: int) -> Array:
    """Edge strength as (cell column, cell row, direction), for a square patch.

    An edge is shared between neighbouring directions and cells, so the result changes smoothly as
    the picture moves.
    """
    falling, rising, lengths = roberts_cross(patch)
    size = len(lengths)
    count = size // cell
    spacing = 2 * np.pi / directions
    cut_off = np.float32(np.cos(spacing))
    # A spare cell at each end takes the shares that fall outside.
    bands = np.zeros((count + 2, directions, size), np.float32)
    for direction in range(directions):
        cosine = np.float32(np.cos(spacing * direction))
        sine = np.float32(np.sin(spacing * direction))
        for y in range(size):
            band, share = cell_shares(y, cell)
            for x in range(size):
                along = cosine * falling[y, x] + sine * rising[y, x]
                strength = max(along - cut_off * lengths[y, x], np.float32(0))
                bands[band, direction, x] += strength - share * strength
                bands[band + np.uint64(1), direction, x] += share * strength
    columns = bands[1:-1].reshape(count * directions, size)
    cells = np.zeros((count + 2, count * directions), np.float32)
    for x in range(size):
        column, share = cell_shares(x, cell)
        for index in range(count * directions):
            strength = columns[index, x]
            cells[column, index] += strength - share * strength
            cells[column + np.uint64(1), index] += share * strength
    return cells[1:-1].reshape(count, count, directions)


@kernel
def cell_shares(pixel: int, cell: int) -> tuple[np.uint64, np.float32]:
    """The first of the two cells that share a pixel, and the second's share."""
    place = (pixel + 0.5) / cell + 0.5
    return np.uint64(place), np.float32(place - int(place))


@kernel
def even_contrast(cells: Array, noise: float) -> Array:
    """Roots of each cell's strengths over its neighbourhood's, so that light hardly matters.

    Neighbourhoods weaker than `noise` stay weak.
    """
    count, _, directions = cells.shape
    totals = np.zeros((count + 2, count + 2), np.float32)
    for x in range(count):
        for y in range(count):
            total = np.float32(0)
            for direction in range(directions):
                total += cells[x, y, direction]
            totals[x + 1, y + 1] = total
    evened = np.empty_like(cells)
    for x in range(count):
        for y in range(count):
            beside = totals[x, y + 1] + totals[x + 2, y + 1] + totals[x + 1, y]
            around = (beside + totals[x + 1, y + 2]) / 8 + totals[x + 1, y + 1] / 2
            gain = np.float32(1 / (around + noise))
            for direction in range(directions):
                evened[x, y, direction] = cells[x, y, direction] * gain
    return np.sqrt(evened)
