"""Shapes as complex numbers, x + iy: a product scales and turns, and a sum moves."""

import numpy as np

from kioskd.arrays import Array, Points
from kioskd.imaging.kernel import kernel

Shape = Array  # complex64, one number for each point


def as_shape(points: Points) -> Shape:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(shape: Shape) -> Points:
    return np.ascontiguousarray(shape, np.complex64)[..., None].view(np.float32)


@kernel
def fit_similarity(source: Shape, target: Shape) -> tuple[complex, complex]:
    """The (scale, shift) for which scale × source + shift lies closest to target."""
    source_sum = target_sum = product = 0j
    spread = 0.0
    for index in range(len(source)):
        source_sum += source[index]
        target_sum += target[index]
        product += target[index] * source[index].conjugate()
        spread += source[index].real ** 2 + source[index].imag ** 2
    count = len(source)
    spread -= abs(source_sum) ** 2 / count
    scale = (product - target_sum * source_sum.conjugate() / count) / spread
    return scale, (target_sum - scale * source_sum) / count


def affine_matrix(scale: complex, shift: complex) -> Array:
    """The same similarity, as OpenCV takes it."""
    return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])
