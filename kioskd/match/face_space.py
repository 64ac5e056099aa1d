"""Eigenfaces on pixels. What they cannot rebuild is not a face: the papers' first threshold."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.tables import Tables

SIDE_PX = 48


class FaceSpace(NamedTuple):
    mean: Array  # SIDE_PX square
    eigenfaces: Linear
    reach: float  # The furthest from this space that a face lies.

    @classmethod
    def load(cls, tables: Tables) -> "FaceSpace":
        return cls(
            tables.array("pixels.mean", "float32", SIDE_PX, SIDE_PX),
            Linear.load(tables, "pixels", "eigenfaces", SIDE_PX**2),
            tables.number("pixels.reach"),
        )

    def arrays(self) -> dict[str, object]:
        own = {"pixels.mean": self.mean, "pixels.reach": self.reach}
        return {**own, **self.eigenfaces.arrays("pixels")}

    @property
    def basis(self) -> Array:
        """The eigenfaces as pictures."""
        rows = self.eigenfaces.weights * self.eigenfaces.scales[:, None]
        return rows.reshape(-1, SIDE_PX, SIDE_PX)

    def distance(self, warped: Array) -> float:
        offset, weights = self._project(warped)
        return float(max(offset @ offset - weights @ weights, 0) ** 0.5)

    def reconstruct(self, warped: Array) -> Array:
        return self.mean + np.tensordot(self._project(warped)[1], self.basis, 1)

    def _project(self, warped: Array) -> tuple[Array, Array]:
        offset = (standardised(warped) - self.mean).ravel()
        return offset, self.eigenfaces(offset[None])[0]


def standardised(warped: Array) -> Array:
    """Small, with zero mean and unit length."""
    small = cv2.resize(warped[:-1, :-1], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    mean, deviation = cv2.meanStdDev(small)
    return (small - mean.item()) / (SIDE_PX * deviation.item() + 1)
