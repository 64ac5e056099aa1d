"""Warping a face to the mean shape, which takes out much of its pose and expression."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image
from kioskd.imaging.geometry import Shape, as_points, fit_similarity
from kioskd.imaging.pyramid import Pyramid

CONTROL_POINTS = np.r_[
    0:17:2, 17, 19, 21, 22, 24, 26, 27, 30, 31, 33, 35, 36, 39, 42, 45, 48, 51, 54, 57
]  # fmt: skip
STIFFNESS = 0.1  # Lets the spline miss a landmark a little, which steadies it.
WARPED_PX = 97
WARPED_FACES = 0.92  # The warped square's width, in face widths.
WARPED_CENTRE = 0.01j
KNOTS = 33  # The spline is smooth, so it is solved on a coarse grid and interpolated.
UPRIGHT_PX = 144
UPRIGHT_FACES = 1.3


class Upright(NamedTuple):
    """A face turned and scaled to the mean shape, with its landmarks there."""

    grey: Array  # float32, UPRIGHT_PX square
    shape: Shape

    @classmethod
    def cut(cls, image: Image | Grey, shape: Shape, mean: Shape) -> "Upright":
        """Only the face's neighbourhood is read, so a large frame costs no more."""
        scale, centre = fit_similarity(mean, shape)
        step = scale * UPRIGHT_FACES / UPRIGHT_PX
        reach = UPRIGHT_PX / 2 * (abs(step.real) + abs(step.imag)) + 2
        left = int(min(max(centre.real - reach, 0), image.shape[1] - 2))
        top = int(min(max(centre.imag - reach, 0), image.shape[0] - 2))
        right = max(int(centre.real + reach), left + 2)
        bottom = max(int(centre.imag + reach), top + 2)
        near = Pyramid(image[top:bottom, left:right])
        grey = near.patch(centre - complex(left, top), step, UPRIGHT_PX)
        return cls(grey, (shape - centre) / step + (UPRIGHT_PX - 1) / 2 * (1 + 1j))


class ShapeWarp:
    """A thin-plate spline. Its source is fixed, so all that remains is one matrix product."""

    def __init__(self, mean: Shape) -> None:
        controls = mean[CONTROL_POINTS]
        across = ((np.arange(KNOTS) + 0.5) / KNOTS - 0.5) * WARPED_FACES
        knots = (across + 1j * across[:, None] + WARPED_CENTRE).ravel()
        count = len(controls)
        system = np.zeros((count + 3, count + 3))
        system[:count] = _spline_basis(controls, controls) + STIFFNESS * np.eye(count, count + 3)
        system[count:, :count] = system[:count, count:].T
        spline = _spline_basis(knots, controls) @ np.linalg.inv(system)[:, :count]
        self._spline = spline.astype(np.float32)

    def __call__(self, face: Upright) -> Array:
        """The grey face as float32, WARPED_PX square."""
        knots = (self._spline @ as_points(face.shape[CONTROL_POINTS])).reshape(KNOTS, KNOTS, 2)
        sources = cv2.resize(knots, (3 * KNOTS, 3 * KNOTS))[1:-1, 1:-1]
        return cv2.remap(
            face.grey, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )


def _spline_basis(places: Shape, controls: Shape) -> Array:
    squares = np.abs(places[:, None] - controls) ** 2
    bending = squares * np.log(squares + 1e-12)
    return np.column_stack([bending, np.ones(len(places)), places.real, places.imag])
