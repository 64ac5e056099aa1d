"""The whole frame, reduced to its edges and texture, so that exposure does not matter."""

import cv2
import numpy as np

from kioskd.arrays import Array, Image

LONG_SIDE_PX = 320
MIN_TEXTURE = 0.012  # of log brightness: well above a sensor's noise at this size
WINDOW_PX = (7, 7)
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 40)


class View:
    def __init__(self, image: Image) -> None:
        self.scale = LONG_SIDE_PX / max(image.shape[:2])
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, None, fx=self.scale, fy=self.scale, interpolation=cv2.INTER_AREA)
        self.logs = cv2.GaussianBlur(cv2.LUT(small, LOGARITHMS), (5, 5), 0.9)
        self._detail = self.logs - cv2.blur(self.logs, WINDOW_PX)
        self._energy = cv2.blur(self._detail**2, WINDOW_PX)
        self.textured = self._energy > MIN_TEXTURE**2

    def likeness(self, other: "View") -> Array:
        """The correlation of the two views around each pixel."""
        if self.logs.shape != other.logs.shape:
            return np.zeros_like(self.logs)
        product = cv2.blur(self._detail * other._detail, WINDOW_PX)
        return product / np.sqrt(np.abs(self._energy * other._energy) + 1e-12)
