"""Shapes as complex numbers, x + iy: a product scales and turns, and a sum moves."""

import cv2
import numpy as np

from kioskd.arrays import Array, Image, Points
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


def cut_upright(image: Image, centre: complex, step: complex, size_px: int) -> Image:
    """A colour square about `centre`. `step` is one pixel rightwards in it."""
    oversampling = min(int(abs(step) + 0.5), 8) or 1  # Averaged away below, against aliasing.
    step, side = step / oversampling, size_px * oversampling
    matrix = affine_matrix(step, centre - step * (1 + 1j) * (side - 1) / 2)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(cut, (size_px, size_px), interpolation=cv2.INTER_AREA)
