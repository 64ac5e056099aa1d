"""A face cut out upright at a fixed size, with the light taken out of it.

Places on a patch are in eye distances, from the point between the eyes.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face
from kioskd.imaging.geometry import as_points, as_shape

EYE_DISTANCE_PX = 28  # about that of the smallest face that may try
WIDTH_PX, HEIGHT_PX = 72, 84
ORIGIN_PX = 35.5 + 25j
ROWS, COLUMNS = np.mgrid[:HEIGHT_PX, :WIDTH_PX].astype(np.float32)
X, Y = (COLUMNS - ORIGIN_PX.real) / EYE_DISTANCE_PX, (ROWS - ORIGIN_PX.imag) / EYE_DISTANCE_PX
MOUTH_Y = 1.1  # on the mean face
EYES_AND_MOUTH_PX = np.array([-0.5, 0.5, MOUTH_Y * 1j], np.complex64) * EYE_DISTANCE_PX + ORIGIN_PX


class Patch(NamedTuple):
    detail: Array  # band-passed logarithm of brightness, so exposure and shading are gone
    levels: tuple[Array, ...]  # coarse, then fine: detail of even contrast, and its two slopes
    nose_px: complex  # by the landmarks: rough, but enough to choose which patches to compare
    mouth: complex  # where the landmarks put it, before the cut moved it to its fixed place


def cut_upright(image: Image, face: Face) -> tuple[Image, complex]:
    """The face at a whole multiple of a patch's size, and where a patch has its nose."""
    left, right, nose, *mouth = as_shape(face.five_points).tolist()
    anchors = np.array([left, right, sum(mouth) / 2])
    # An affine cut undoes most of a tilt. It is made large, and then averaged down, for less noise.
    size = min(max(round(face.eye_distance_px / EYE_DISTANCE_PX), 1), 4)
    targets = (EYES_AND_MOUTH_PX + 0.5 + 0.5j) * size - 0.5 - 0.5j
    matrix = cv2.getAffineTransform(as_points(anchors), as_points(targets))
    large = cv2.warpAffine(
        image, matrix, (WIDTH_PX * size, HEIGHT_PX * size), borderMode=cv2.BORDER_REPLICATE
    )
    return large, complex(*(matrix @ (nose.real, nose.imag, 1))) / size


def averaged_down(large: Array) -> Array:
    return cv2.resize(large.astype(np.float32), (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA)


def cut_patch(image: Image, face: Face) -> Patch:
    large, nose_px = cut_upright(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), face)
    small = averaged_down(large)
    logs = np.log(small + 0.3 * cv2.mean(small[20:60, 20:52])[0] + 1)
    left, right, _, *corners = as_shape(face.five_points).tolist()
    mouth = (sum(corners) / 2 - left) / (right - left) - 0.5
    return Patch(_band(logs, 0.7, 4), (_level(logs, 1.8), _level(logs, 0.8)), nose_px, mouth)


def _band(picture: Array, finest_px: float, coarsest_px: float) -> Array:
    return blurred(picture, finest_px) - blurred(picture, coarsest_px)


def _level(logs: Array, finest_px: float) -> Array:
    band = _band(logs, finest_px, 2.5 * finest_px)
    energy = blurred(band**2, 4)
    # The floor keeps the noise on smooth skin from counting as much as a nostril.
    even = band / np.sqrt(energy + 0.3 * cv2.mean(energy[12:-12, 14:-14])[0] + 1e-6)
    slopes = [cv2.Sobel(even, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    return cv2.merge([even, *slopes])


def blurred(picture: Array, sigma_px: float) -> Array:
    return cv2.sepFilter2D(picture, -1, _bell(sigma_px), _bell(sigma_px))


@functools.cache
def _bell(sigma_px: float) -> Array:
    """OpenCV's own blur takes longer to make this than to apply it."""
    return cv2.getGaussianKernel(2 * round(2.5 * sigma_px) + 1, sigma_px, cv2.CV_32F)
