"""The whole frame, reduced to its edges and texture, so that exposure does not matter."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face

LONG_SIDE_PX = 320
NOISE = 0.003  # of log brightness: a cheap sensor's, at this size
WINDOW_PX = (7, 7)
SAME_THING_LIKENESS = 0.5
LOGARITHMS = np.log1p(np.arange(256, dtype=np.float32) / 40)
LEVELS_A_LOG = 127
# Texture is several times the noise, of which there is more in the dark.
MIN_ENERGIES = np.maximum(4 * NOISE, 1.3 * np.gradient(LOGARITHMS)) ** 2


class Head(NamedTuple):
    """The point between the eyes, and their distance, in a view's pixels."""

    x: float
    y: float
    eye_distance: float


class View:
    def __init__(self, small: Image) -> None:
        self.small = small
        self.grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        logs = cv2.LUT(self.grey, LOGARITHMS)
        self._detail = logs - cv2.blur(logs, WINDOW_PX)
        self._energy = cv2.blur(self._detail**2, WINDOW_PX) + NOISE**2
        self.textured = self._energy > cv2.LUT(self.grey, MIN_ENERGIES)

    @cached_property
    def colour_logs(self) -> Image:
        return cv2.LUT(self.small, np.rint(LOGARITHMS * LEVELS_A_LOG).astype(np.uint8))

    @cached_property
    def relief(self) -> Array:
        """Grey levels about 128, with no shading: a shadow that falls does not seem to slide."""
        logs = cv2.LUT(self.grey, LOGARITHMS)
        return cv2.addWeighted(logs, 300, cv2.blur(logs, (15, 15)), -300, 128, dtype=cv2.CV_8U)

    def is_sized_like(self, other: "View") -> bool:
        return bool(self.grey.shape == other.grey.shape)

    def likeness(self, other: "View") -> Array:
        """The correlation of the two views around each pixel."""
        product = cv2.blur(self._detail * other._detail, WINDOW_PX) + NOISE**2
        return product / np.sqrt(self._energy * other._energy)


def view_of(image: Image) -> View:
    # Halving is the only averaging that is quick, so any other size is first sampled to double.
    doubled = [2 * max(round(side * _scale(image)), 1) for side in image.shape[1::-1]]
    small = cv2.resize(cv2.resize(image, doubled), None, None, 0.5, 0.5, cv2.INTER_AREA)
    return View(cv2.GaussianBlur(small, (5, 5), 0.9))


def head_of(image: Image, face: Face) -> Head:
    x, y = face.eyes.mean(axis=0) * _scale(image)
    return Head(float(x), float(y), face.eye_distance_px * _scale(image))


def _scale(image: Image) -> float:
    return LONG_SIDE_PX / max(image.shape[:2])
