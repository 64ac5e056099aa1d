"""One window for each face."""

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel


def strongest(windows: Array, reach: float, size_ratio: float = np.inf) -> Array:
    """Indices of the (x, y, size, score) rows that no stronger row explains, strongest first.

    A row explains those within `reach` of the larger one's size, if their sizes are alike.
    """
    by_score = (-windows[:, 3]).argsort(kind="stable")
    return _strongest(windows, by_score, windows[:, 0].argsort(kind="stable"), reach, size_ratio)


@kernel
def _strongest(
    windows: Array, by_score: Array, by_x: Array, reach: float, size_ratio: float
) -> Array:
    count = len(windows)
    places, settled = np.empty(count, np.int64), np.zeros(count, np.bool_)
    for place in range(count):
        places[by_x[place]] = place
    kept = 0
    for index in by_score:
        if settled[index]:
            continue
        x, y, size = windows[index, 0], windows[index, 1], windows[index, 2]
        by_score[kept] = index
        kept += 1
        # Only neighbours in x are visited, which keeps a large picture far from quadratic.
        farthest = reach * size * min(size_ratio, 3)
        for step in (-1, 1):
            place = places[index] + step
            while 0 <= place < count and abs(windows[by_x[place], 0] - x) < farthest:
                other = windows[by_x[place]]
                larger, smaller = max(size, other[2]), min(size, other[2])
                near = (other[0] - x) ** 2 + (other[1] - y) ** 2 < (reach * larger) ** 2
                settled[by_x[place]] |= near and larger < size_ratio * smaller
                place += step
    return by_score[:kept]
