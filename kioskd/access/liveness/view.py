"""The whole frame, reduced to its edges and texture, so that exposure does not matter."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face

LONG_SIDE_PX = 320
NOISE = 0.003  # of log brightness: a cheap sensor's, at this size
MIN_TEXTURE = 4 * NOISE
WINDOW_PX = (7, 7)
UNMOVED_LIKENESS = 0.85  # lost by a shift of about a five-hundredth of the frame
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 40)


class Head(NamedTuple):
    """The point between the eyes, and their distance, in a view's pixels."""

    x: float
    y: float
    eye_distance: float


class View:
    def __init__(self, image: Image) -> None:
        self._scale = LONG_SIDE_PX / max(image.shape[:2])
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        self.grey = cv2.GaussianBlur(small, (5, 5), 0.9)
        self.logs = cv2.LUT(self.grey, LOGARITHMS)
        self._detail = self.logs - cv2.blur(self.logs, WINDOW_PX)
        self._energy = cv2.blur(self._detail**2, WINDOW_PX)
        self.textured = self._energy > MIN_TEXTURE**2

    def locate(self, face: Face) -> Head:
        x, y = face.eyes.mean(axis=0) * self._scale
        return Head(float(x), float(y), face.eye_distance_px * self._scale)

    def is_sized_like(self, other: "View") -> bool:
        return bool(self.grey.shape == other.grey.shape)

    def likeness(self, other: "View") -> Array:
        """The correlation of the two views around each pixel."""
        product = cv2.blur(self._detail * other._detail, WINDOW_PX) + NOISE**2
        return product / np.sqrt((self._energy + NOISE**2) * (other._energy + NOISE**2))
