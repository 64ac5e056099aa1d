"""How well a face is lit and focused."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image

Region = tuple[float, float, float, float]  # x, y, width, height
MEASURED_PX = 64
FINE_BLUR_PX, COARSE_BLUR_PX = 0.8, 1.6
BEND = np.array([1, -2, 1], np.float32)
BEND_MEDIAN = 6 * 0.6745  # Its median size, taken both ways, in noise of one grey level.


class Quality(NamedTuple):
    """Numbers that explain a denial, and say nothing of who it was."""

    width_px: int
    brightness: int
    sharpness: float
    noise: float

    @classmethod
    def of(cls, image: Image, box: Region) -> "Quality":
        lit, focus = round(brightness(image, box)), round(sharpness(image, box), 2)
        return cls(round(box[2]), lit, focus, round(_noise(_middle(image, box)), 1))


def brightness(image: Image, box: Region) -> float:
    """The level, to 255, of the brighter parts, which depends less on complexion than the mean."""
    return float(np.percentile(_middle(image, box), 90))


def sharpness(image: Image, box: Region) -> float:
    """The share of the edges that a slight blur would remove. It is near 0.3 for a sharp face.

    Noise is measured and taken out. The worse direction counts, since movement smears only one.
    """
    grey = _middle(image, box)
    noise = _noise(grey) ** 2 * grey.size
    fine, coarse = (
        np.maximum(_edge_energies(grey, blur_px) - noise * _noise_gain(blur_px), 0) + 1
        for blur_px in (FINE_BLUR_PX, COARSE_BLUR_PX)
    )
    return max(1 - float((coarse / fine).max()) ** 0.5, 0)


def _edge_energies(grey: Array, blur_px: float) -> Array:
    blurred = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur_px)
    return np.array([np.square(np.diff(blurred, axis=axis)).sum() for axis in (0, 1)])


@functools.cache
def _noise_gain(blur_px: float) -> Array:
    return _edge_energies(np.pad([[1.0]], 8), blur_px)


def _noise(grey: Grey) -> float:
    """In grey levels. Most of a face is smooth, so the median bend there is the noise's."""
    return float(np.median(np.abs(cv2.sepFilter2D(grey, cv2.CV_32F, BEND, BEND)))) / BEND_MEDIAN


def _middle(image: Image, box: Region) -> Grey:
    """The box without its rim, which holds background."""
    x, y, width, height = box
    size = max(round(0.75 * width), 1), max(round(0.75 * height), 1)
    middle = cv2.getRectSubPix(image, size, (x + width / 2, y + height / 2))
    small = cv2.resize(middle, (MEASURED_PX, MEASURED_PX), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
