"""A face found in a picture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Points

# The 68 landmarks are in the iBUG order. Left and right are the picture's.
LANDMARK_COUNT = 68
JAW = slice(0, 17)
BROWS = slice(17, 27)
LEFT_EYE = slice(36, 42)
RIGHT_EYE = slice(42, 48)
MOUTH = slice(48, 68)
NOSE_TIP, MOUTH_LEFT, MOUTH_RIGHT = 30, 48, 54


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @classmethod
    def square(cls, centre_x: float, centre_y: float, size: float) -> "Box":
        return cls(centre_x - size / 2, centre_y - size / 2, size, size)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        shared = max(width, 0) * max(height, 0)
        return shared / (self.width * self.height + other.width * other.height - shared)


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    score: float
    points: Points

    @cached_property
    def five_points(self) -> Points:
        return five_points(self.points)

    @property
    def eyes(self) -> Points:
        return self.five_points[:2]

    @cached_property
    def eye_distance_px(self) -> float:
        return math.dist(*self.eyes.tolist())

    @property
    def turn(self) -> float:
        """The nose tip's offset from between the eyes, in eye distances; rightwards is positive.

        0.3 is a turn of roughly 30°.
        """
        left, right = self.eyes
        across = right - left
        return float((self.points[NOSE_TIP] - (left + right) / 2) @ across / (across @ across))


def five_points(points: Points) -> Points:
    """The eyes, the nose tip and the mouth's corners."""
    left, right = points[LEFT_EYE.start : RIGHT_EYE.stop].reshape(2, 6, 2).sum(axis=1) / 6
    return np.array([left, right, points[NOSE_TIP], points[MOUTH_LEFT], points[MOUTH_RIGHT]])
