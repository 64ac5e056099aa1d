"""From proposed windows to one checked window for each face. The trainer mines with this too."""

import numpy as np

from kioskd.arrays import Array
from kioskd.detect.stages import Landmarks, windows_of
from kioskd.imaging.kernel import kernel
from kioskd.imaging.pyramid import Pyramid

# Windows this close, as a share of their size, and this alike in size would align to one face.
SAME_CANDIDATE = 0.25, 1.5


def distinct(windows: Array) -> Array:
    return windows[strongest(windows, *SAME_CANDIDATE)]


@kernel
def beside(windows: Array, faces: Array, reach: float) -> Array:
    """The windows that could be another face than these."""
    apart = np.ones(len(windows), np.bool_)
    for face in faces:
        for index, window in enumerate(windows):
            near = np.hypot(window[0] - face[0], window[1] - face[1]) < reach * face[2]
            apart[index] &= not (near and window[2] < 2 * face[2])
    return windows[apart]


def check(landmarks: Landmarks, pyramid: Pyramid, windows: Array) -> tuple[Array, Array]:
    """The rough shapes and scores of the windows that pass every check."""
    shapes, scores = landmarks.start(windows), windows[:, 3].copy()
    for stage in landmarks.checks:
        if not len(shapes):
            break
        shapes, gains = stage.refine(pyramid, landmarks.mean, shapes)
        scores += gains
        passed = (scores >= stage.threshold).nonzero()[0]
        if len(passed) > 1:
            aligned = windows_of(landmarks.mean, shapes[passed], scores[passed])
            passed = passed[strongest(aligned, *SAME_CANDIDATE)]
        if len(passed) < len(scores):
            shapes, scores = shapes[passed], scores[passed]
    return shapes, scores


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
