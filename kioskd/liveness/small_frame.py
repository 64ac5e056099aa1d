"""The whole frame at a fixed small size, and what the cues read from it. Each is made on demand."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face

LONG_SIDE_PX = 320  # Enough to see a bezel, and halving a 640 px frame halves its noise.
CELL_PX = 8  # About a quarter of a visitor's eye distance.
DETAIL_PX = (7, 7)  # What is finer than this is texture, and what is coarser is light.
# In logarithms a change of light is an offset. The 40 keeps the noise of shadows from swelling.
LOGARITHMS = np.log1p(np.arange(256, dtype=np.float32) / 40)
LEVELS_A_LOG = 127  # so that they fill a byte
MIN_TEXTURE_LEVELS = (
    1.6  # A cheap sensor's noise is under 1 at this size, as is a codec's blocking.
)
# Where even the smoothest tenth of the frame is rough, that is noise, up to a dim webcam's.
TEXTURE_TO_NOISE, MAX_NOISE_LEVELS = 2.2, 1.6


class Head(NamedTuple):
    """The point between the eyes, and their distance, in a small frame's pixels."""

    x: float
    y: float
    eye_distance: float


class SmallFrame:
    def __init__(self, small: Image, driven_stops: float = 0) -> None:
        self.driven_stops = driven_stops  # the exposure that the door asked for, above the camera's
        self.small = small
        self.grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)

    @cached_property
    def colours(self) -> Array:
        """Each cell's mean."""
        return in_cells(self.small).astype(np.float32)

    @cached_property
    def detail(self) -> Array:
        grey = self.grey.astype(np.float32)
        return grey - cv2.blur(grey, DETAIL_PX)

    @cached_property
    def roughness(self) -> Array:
        """Each cell's texture, in grey levels."""
        return np.sqrt(in_cells(self.detail * self.detail)) + 0.01

    @cached_property
    def faintest_texture(self) -> float:
        smoothest = np.partition(self.roughness.ravel(), tenth := self.roughness.size // 10)[tenth]
        return max(MIN_TEXTURE_LEVELS, TEXTURE_TO_NOISE * min(float(smoothest), MAX_NOISE_LEVELS))

    @cached_property
    def textured(self) -> Array:
        return self.roughness > self.faintest_texture

    @cached_property
    def colour_logs(self) -> Image:
        return cv2.LUT(self.small, np.rint(LOGARITHMS * LEVELS_A_LOG).astype(np.uint8))

    @cached_property
    def relief(self) -> Array:
        """Grey levels about 128, with no shading: a shadow that falls does not seem to slide."""
        logs = cv2.LUT(self.grey, LOGARITHMS)
        return cv2.addWeighted(logs, 300, cv2.blur(logs, (15, 15)), -300, 128, dtype=cv2.CV_8U)

    @cached_property
    def _transposed_logs(self) -> Image:
        return cv2.transpose(self.colour_logs)

    def logs_along(self, upright: bool) -> Image:
        """Laid so that edges of that kind run along the rows."""
        return self._transposed_logs if upright else self.colour_logs

    def is_sized_like(self, other: "SmallFrame") -> bool:
        return bool(self.grey.shape == other.grey.shape)

    def likeness(self, other: "SmallFrame") -> Array:
        """The correlation of the two frames' texture in each cell."""
        return in_cells(self.detail * other.detail) / (self.roughness * other.roughness)


def in_cells(picture: Array) -> Array:
    size = picture.shape[1] // CELL_PX, picture.shape[0] // CELL_PX
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def in_any_colour(chosen: Array) -> Array:
    """`any` along so short an axis is many times slower."""
    return chosen[..., 0] | chosen[..., 1] | chosen[..., 2]


def shrink(image: Image, driven_stops: float = 0) -> SmallFrame:
    # Halving is the only averaging that is quick, so any other size is first sampled to double.
    cells = [max(round(side * _scale(image) / CELL_PX), 1) for side in image.shape[1::-1]]
    doubled = cv2.resize(image, [2 * CELL_PX * count for count in cells])
    small = cv2.resize(doubled, None, None, 0.5, 0.5, cv2.INTER_AREA)
    return SmallFrame(cv2.GaussianBlur(small, (5, 5), 0.9), driven_stops)


def head_of(image: Image, face: Face) -> Head:
    x, y = face.eyes.mean(axis=0) * _scale(image)
    return Head(float(x), float(y), face.eye_distance_px * _scale(image))


def _scale(image: Image) -> float:
    return LONG_SIDE_PX / max(image.shape[:2])
