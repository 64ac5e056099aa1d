"""Roberts cross edges and bends, and their strength by direction in each cell of a patch."""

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
def roberts_bends(patch: Array, noise: float) -> tuple[Array, Array, Array]:
    """The cross of the cross, two pixels smaller than the patch: it answers to lines and spots.

    Strong bends are damped to their root, or the eyes' would drown the skin's.
    """
    falling, rising, _ = roberts_cross(patch)
    size = len(falling) - 1
    along_falling = np.empty((size, size), np.float32)
    mixed, along_rising = np.empty_like(along_falling), np.empty_like(along_falling)
    for y in range(size):
        for x in range(size):
            a = falling[y + 1, x + 1] - falling[y, x]
            b = rising[y + 1, x + 1] - rising[y, x]
            c = rising[y, x + 1] - rising[y + 1, x]
            gain = np.float32(1) / np.sqrt(
                np.sqrt(a * a + b * b + b * b + c * c) + np.float32(noise)
            )
            along_falling[y, x], mixed[y, x], along_rising[y, x] = a * gain, b * gain, c * gain
    return along_falling, mixed, along_rising


@kernel
def edge_cells(patch: Array, cell: int, directions: int) -> Array:
    """Edge strength by direction in each cell. Neighbouring directions share an edge."""
    spacing = 2 * np.pi / directions
    mixes = np.empty((directions, 3), np.float32)
    for direction in range(directions):
        angle = spacing * direction
        mixes[direction] = np.cos(angle), np.sin(angle), -np.cos(spacing)
    falling, rising, lengths = roberts_cross(patch)
    return pooled(falling, rising, lengths, mixes, cell)


@kernel
def pooled(first: Array, second: Array, third: Array, mixes: Array, cell: int) -> Array:
    """The positive part of each mix of three square planes, as (cell column, cell row, mix).

    A pixel is shared between neighbouring cells, so the result changes smoothly as the picture
    moves.
    """
    size, kinds = len(first), len(mixes)
    count = size // cell
    # A spare cell at each end takes the shares that fall outside.
    bands = np.zeros((count + 2, kinds, size), np.float32)
    for kind in range(kinds):
        a, b, c = mixes[kind]
        for y in range(size):
            band, share = _cell_shares(y, cell)
            for x in range(size):
                strength = max(a * first[y, x] + b * second[y, x] + c * third[y, x], np.float32(0))
                bands[band, kind, x] += strength - share * strength
                bands[band + np.uint64(1), kind, x] += share * strength
    columns = bands[1:-1].reshape(count * kinds, size)
    cells = np.zeros((count + 2, count * kinds), np.float32)
    for x in range(size):
        column, share = _cell_shares(x, cell)
        for index in range(count * kinds):
            strength = columns[index, x]
            cells[column, index] += strength - share * strength
            cells[column + np.uint64(1), index] += share * strength
    return cells[1:-1].reshape(count, count, kinds)


@kernel
def _cell_shares(pixel: int, cell: int) -> tuple[np.uint64, np.float32]:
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
