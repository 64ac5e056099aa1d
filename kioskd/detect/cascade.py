"""From proposed windows to checked faces. The trainer mines its hard negatives with this too."""

import numpy as np

from kioskd.arrays import Array
from kioskd.detect.overlap import strongest
from kioskd.detect.stages import Landmarks, windows_of
from kioskd.imaging.pyramid import Pyramid

# Windows this close, as a share of their size, and this alike in size would align to one face.
SAME_CANDIDATE = 0.25, 1.5


def distinct(windows: Array) -> Array:
    return windows[strongest(windows, *SAME_CANDIDATE)]


def check(landmarks: Landmarks, pyramid: Pyramid, windows: Array) -> tuple[Array, Array]:
    """The rough shapes and scores of the windows that pass every check."""
    shapes, scores = landmarks.start(windows), windows[:, 3]
    for stage in landmarks.checks:
        if not len(shapes):
            break
        shapes, gains = stage.refine(pyramid, landmarks.mean, shapes)
        scores = scores + gains
        passed = np.flatnonzero(scores >= stage.threshold)
        if len(passed) > 1:
            aligned = windows_of(landmarks.mean, shapes[passed], scores[passed])
            passed = passed[strongest(aligned, *SAME_CANDIDATE)]
        shapes, scores = shapes[passed], scores[passed]
    return shapes, scores
