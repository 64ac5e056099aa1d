"""Real shading and cast shadows, borrowed from Yale B to relight other faces."""

from collections import defaultdict

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.imaging.geometry import Shape, affine_matrix, fit_similarity
from kioskd.lab.training.photos import YALE_FIVE, TrainingFace, five_of

FRONTAL_LAMP = "A+000E+00.jpg"


class Lamps:
    """A photo divided by the same sitter's frontally lit one leaves the light alone."""

    def __init__(self, faces: list[TrainingFace]) -> None:
        photos = {
            tuple(face.name.split("/")): cv2.GaussianBlur(face.grey.astype(np.float32), (0, 0), 1)
            for face in faces
            if face.source == "yale-b"
        }
        by_lamp = defaultdict(list)
        for (sitter, lamp), photo in photos.items():
            by_lamp[lamp].append((photo + 4) / (photos[sitter, FRONTAL_LAMP] + 4))
        self._shadings = [np.array(shadings) for shadings in by_lamp.values()]

    def shading(self, shape: Shape, side_px: int, rng: Generator) -> Array:
        """What to multiply a square picture of this face by."""
        sitters = self._shadings[rng.integers(len(self._shadings))]
        lamp = sitters[rng.integers(len(sitters), size=2)].mean(axis=0)
        ambient = rng.uniform(0, 0.7) ** 2
        placing = affine_matrix(*fit_similarity(YALE_FIVE, five_of(shape)))
        shading = ambient + (1 - ambient) * lamp
        return cv2.warpAffine(shading, placing, (side_px,) * 2, borderMode=cv2.BORDER_REPLICATE)
