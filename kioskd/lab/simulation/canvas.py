"""The canvas on which heads are painted.

Places on it are complex numbers in eye distances, from the point between the eyes.
"""

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.geometry import Shape, as_points

WIDTH_PX, HEIGHT_PX = 192, 232
EYE_DISTANCE_PX = 56
ORIGIN_PX = 96 + 112j
ROWS, COLUMNS = np.indices((HEIGHT_PX, WIDTH_PX), np.float32)
PLACES = ((COLUMNS + 1j * ROWS - ORIGIN_PX) / EYE_DISTANCE_PX).astype(np.complex64)
X, Y = PLACES.real, PLACES.imag

# Outlines among the London set's 189 landmarks.
JAW = [*range(125, 134)]
HAIRLINE = [*range(134, 145)]
FACE = [111, 110, 109, *HAIRLINE, 112, 113, 114, *JAW[::-1]]
FACE_AND_EARS = [119, 118, 117, 116, 115, *HAIRLINE, 120, 121, 122, 123, 124, *JAW[::-1]]


def in_pixels(places: Shape) -> Array:
    return as_points(places * EYE_DISTANCE_PX + ORIGIN_PX)


def filled(outline: Shape, feather_px: float) -> Array:
    """1 inside the outline, fading to 0 outside."""
    mask = np.zeros(PLACES.shape, np.float32)
    cv2.fillPoly(mask, [np.rint(in_pixels(outline)).astype(np.int32)], 1)
    return cv2.GaussianBlur(mask, (0, 0), feather_px)


def bump(centre: complex, width: float, height: float) -> Array:
    return np.exp(-(((X - centre.real) / width) ** 2 + ((Y - centre.imag) / height) ** 2) / 2)


def mottle(rng: np.random.Generator, width_px: float, height_px: float) -> Array:
    """Noise of unit deviation, in grains of the given size."""
    white = rng.standard_normal(PLACES.shape, np.float32)
    noise = cv2.GaussianBlur(white, (0, 0), sigmaX=width_px, sigmaY=height_px)
    return noise / noise.std()


def bent_places(source: Shape, target: Shape) -> Shape:
    """Where each place on the canvas goes under a smooth warp that takes source to target."""

    def closeness(places: Shape) -> Array:
        return np.exp(-np.abs(places[..., None] - source) / 0.8)

    weights = np.linalg.solve(closeness(source) + 0.02 * np.eye(len(source)), target - source)
    coarse = cv2.resize(as_points(PLACES), None, fx=1 / 4, fy=1 / 4) @ np.array([1, 1j])
    moves = cv2.resize(as_points(closeness(coarse) @ weights), (WIDTH_PX, HEIGHT_PX))
    return PLACES + moves @ np.array([1, 1j], np.complex64)


def sampled(picture: Array, pixels: Array) -> Array:
    return cv2.remap(picture, pixels, None, cv2.INTER_LINEAR)
