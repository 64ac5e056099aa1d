"""Roberts cross edges and bends, and their strength by direction in each cell of a patch."""

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
from kioskd.imaging.lanes import LANES, load, positive, root, spread, store, sum_of


@kernel
def roberts_cross(patch: Array) -> tuple[Array, Array, Array]:
    """The two diagonal differences and their length, a pixel smaller than the patch."""
    height, width = patch.shape[0] - 1, patch.shape[1] - 1
    falling = np.empty((height, width), np.float32)
    rising, lengths = np.empty_like(falling), np.empty_like(falling)
    for y in range(height):
        for x in range(0, width, LANES):
            at = y * width + min(x, width - LANES)  # A row's last step overlaps the one before.
            upper, lower = at + y, at + y + width + 1
            down = load(patch, lower + 1) - load(patch, upper)
            up = load(patch, upper + 1) - load(patch, lower)
            store(falling, at, down)
            store(rising, at, up)
            store(lengths, at, root(down * down + up * up))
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


def edge_mixes(directions: int) -> Array:
    """For `pooled`, of a Roberts cross. Neighbouring directions share an edge."""
    angles = np.arange(directions) * 2 * np.pi / directions
    return as_mixes(np.cos(angles), np.sin(angles), np.full(directions, -np.cos(angles[1])))


def as_mixes(*shares: Array) -> Array:
    """Each plane's share in each mix. Empty mixes make the count a multiple of LANES."""
    return np.pad(np.array(shares, np.float32), ((0, 0), (0, -len(shares[0]) % LANES)))


@kernel
def pooled(planes: tuple[Array, Array, Array], mixes: Array, cell: int) -> Array:
    """The positive part of each mix of three square planes, as (cell column, cell row, mix).

    A pixel is shared between neighbouring cells, so the result changes smoothly as the picture
    moves.
    """
    first, second, third = planes
    size, kinds = len(first), mixes.shape[1]
    count, row = size // cell, size * LANES
    # Of the two cells that share a pixel, the first, and the second's share. A spare cell at each
    # end takes what falls outside.
    firsts, shares = np.empty(size, np.int64), np.empty(size, np.float32)
    for pixel in range(size):
        place = (pixel + 0.5) / cell + 0.5
        firsts[pixel], shares[pixel] = int(place), place - int(place)
    cells = np.zeros((count + 2, count, kinds), np.float32)
    for kind in range(0, kinds, LANES):
        a, b, c = load(mixes, kind), load(mixes, kinds + kind), load(mixes, 2 * kinds + kind)
        bands = np.zeros((count + 2) * row, np.float32)
        for y in range(size):
            start, share, rest = firsts[y] * row, spread(shares[y]), spread(1 - shares[y])
            for x in range(size):
                at = start + x * LANES
                strength = positive(
                    a * spread(first[y, x]) + b * spread(second[y, x]) + c * spread(third[y, x])
                )
                store(bands, at, load(bands, at) + rest * strength)
                store(bands, at + row, load(bands, at + row) + share * strength)
        for x in range(size):
            start, share, rest = (
                firsts[x] * count * kinds + kind,
                spread(shares[x]),
                spread(1 - shares[x]),
            )
            for band in range(count):
                at, strength = start + band * kinds, load(bands, (band + 1) * row + x * LANES)
                store(cells, at, load(cells, at) + rest * strength)
                store(cells, at + count * kinds, load(cells, at + count * kinds) + share * strength)
    return cells[1:-1]


@kernel
def even_contrast(cells: Array, noise: float) -> Array:
    """Roots of each cell's strengths over its neighbourhood's, so that light hardly matters.

    Neighbourhoods weaker than `noise` stay weak.
    """
    count, _, kinds = cells.shape
    totals = np.zeros((count + 2, count + 2), np.float32)
    for kind in range(0, kinds, LANES):
        for x in range(count):
            for y in range(count):
                totals[x + 1, y + 1] += sum_of(load(cells, (x * count + y) * kinds + kind))
    evened = np.empty_like(cells)
    for kind in range(0, kinds, LANES):
        for x in range(count):
            for y in range(count):
                beside = (
                    totals[x, y + 1]
                    + totals[x + 2, y + 1]
                    + totals[x + 1, y]
                    + totals[x + 1, y + 2]
                )
                around = beside * np.float32(1 / 8) + totals[x + 1, y + 1] * np.float32(1 / 2)
                at, gain = (
                    (x * count + y) * kinds + kind,
                    np.float32(1) / (around + np.float32(noise)),
                )
                store(evened, at, root(load(cells, at) * spread(gain)))
    return evened
