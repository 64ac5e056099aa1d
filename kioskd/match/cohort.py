"""Faces from the training set, which show how easily a face is taken for others."""

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear

SHORTLIST = 64


class Cohort:
    """Reading it whole would cost more than the network, so a few columns draw up a shortlist."""

    def __init__(self, faces: Linear, telling_columns: Array, crowd: int) -> None:
        self._faces, self._columns, self._crowd = faces, telling_columns, crowd
        self._sketches = faces._replace(weights=faces.weights.take(telling_columns, axis=1))

    def crowding(self, vectors: Array) -> Array:
        """Each vector's mean likeness to the crowd of faces that are most like it."""
        rough = self._sketches(vectors.take(self._columns, axis=1))
        count = min(SHORTLIST, rough.shape[1])
        likeness = np.empty((len(vectors), count), np.float32)
        for row, shortlist in enumerate(np.argpartition(rough, -count)[:, -count:]):
            likeness[row] = self._faces.only(shortlist)(vectors[row : row + 1])
        return np.sort(likeness)[:, -self._crowd :].mean(axis=1)
