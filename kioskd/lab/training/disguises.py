"""Masks, glasses and shiny skin, drawn on a face. Strangers who share them look alike."""

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.detect.face import LEFT_EYE, RIGHT_EYE
from kioskd.imaging.geometry import Shape, as_points

SUBPIXEL_BITS = 4
# Two landmarks, how far the highlight lies from one to the other, and its width in eye distances.
HIGHLIGHTS = [
    (30, 29, 0.2, 0.07),
    (27, 29, 0.6, 0.07),
    (30, 21, 1.35, 0.22),
    (30, 22, 1.35, 0.22),
    (41, 48, 0.35, 0.15),
    (46, 54, 0.35, 0.15),
    (57, 8, 0.55, 0.12),
    (66, 57, 0.5, 0.07),
]


def with_mask(canvas: Array, shape: Shape, pattern: Array, rng: Generator) -> Array:
    """A mask from the bridge of the nose to the chin, or a scarf straight across."""
    across = shape[RIGHT_EYE].mean() - shape[LEFT_EYE].mean()
    top = shape[28] + (shape[30] - shape[28]) * rng.uniform(-0.3, 0.8)
    if rng.random() < 0.25:
        reach, drop = rng.uniform(1.1, 1.8), rng.uniform(1.2, 2.2)
        outline = top + across * np.array([-reach, -reach + 1j * drop, reach + 1j * drop, reach])
    else:
        first = int(rng.integers(1, 4))
        jaw = shape[33] + (shape[first : 17 - first] - shape[33]) * rng.uniform(0.95, 1.2)
        outline = np.append(jaw, top + across * rng.uniform(0.1, 0.5) * np.array([1, -1]))
    covered = np.zeros(canvas.shape, np.uint8)
    cv2.fillPoly(covered, [np.rint(as_points(outline)).astype(np.int32)], (255,), cv2.LINE_AA)
    # Few cells across and many down make pleats.
    folds = rng.normal(0, 0.15 * rng.random(), rng.integers([3, 2], [30, 7])).astype(np.float32)
    shade = rng.uniform(15, 250) * np.exp(
        cv2.resize(folds, canvas.shape, None, 0, 0, cv2.INTER_CUBIC)
    )
    cloth = shade + rng.random() ** 4 * (pattern - shade)
    return (canvas + covered / 255 * (np.minimum(cloth, 255) - canvas)).astype(np.float32)


def with_glasses(canvas: Array, shape: Shape, rng: Generator, dark: bool = False) -> Array:
    left, right = shape[LEFT_EYE].mean(), shape[RIGHT_EYE].mean()
    across = right - left
    middle = (left + right) / 2 + across * complex(rng.normal(0, 0.025), rng.uniform(-0.02, 0.13))
    # Outlines are in eye distances, for the right half. A lens is between an oval and a box.
    circle = np.exp(2j * np.pi * np.arange(33) / 32)
    boxiness = rng.uniform(2, 4)
    circle /= (np.abs(circle.real) ** boxiness + np.abs(circle.imag) ** boxiness) ** (1 / boxiness)
    width, height = rng.uniform(0.35, 0.43), rng.uniform(0.18, 0.34)
    lens = 0.53 + width * circle.real + 1j * height * circle.imag
    bridge = np.array([-1j * height * rng.uniform(0.3, 0.7), lens[17]])
    arm = np.array([lens[30], 1.15 - 1j * rng.uniform(0, 0.2)])
    rim = lens if rng.random() < 0.7 else lens[16:]

    def drawn(halves: list[Array]) -> list[Array]:
        outlines = [middle + across * each for half in halves for each in (half, -half.conj())]
        return [np.rint(as_points(each) * 2**SUBPIXEL_BITS).astype(np.int32) for each in outlines]

    glass, frame = np.zeros((2, *canvas.shape), np.uint8)
    cv2.fillPoly(glass, drawn([lens]), (255,), cv2.LINE_AA, SUBPIXEL_BITS)
    thickness = int(rng.choice([1, 1, 2]))
    cv2.polylines(
        frame, drawn([rim, bridge, arm]), False, (255,), thickness, cv2.LINE_AA, SUBPIXEL_BITS
    )
    tint = (0.8, 1) if dark else (0, 0.2)
    glare = cv2.resize(rng.random((14, 14), np.float32), canvas.shape) ** 5 * rng.uniform(0, 130)
    canvas = canvas + glass / np.float32(255) * (glare - canvas * rng.uniform(*tint))
    shade = rng.uniform(0, 90) if rng.random() < 0.75 else rng.uniform(150, 255)
    return canvas + frame * np.float32(rng.uniform(0.4, 1) / 255) * (shade - canvas)


def with_shine(canvas: Array, shape: Shape, rng: Generator) -> Array:
    """Skin's sheen does not darken with its colour, so on dark skin it stands out."""
    eye_distance_px = abs(shape[RIGHT_EYE].mean() - shape[LEFT_EYE].mean())
    lamp = complex(*rng.normal(0, 0.05 * eye_distance_px, 2))
    pixels = np.arange(len(canvas), dtype=np.float32)
    sheen = np.zeros_like(canvas)
    for first, second, share, width in HIGHLIGHTS:
        centre = shape[first] + share * (shape[second] - shape[first]) + lamp
        down, along = (
            np.exp(-(((pixels - at) / (width * eye_distance_px * rng.uniform(0.7, 1.6))) ** 2))
            for at in (centre.imag, centre.real)
        )
        sheen += rng.random() * np.outer(down, along)
    relief = (canvas + 8) / (cv2.GaussianBlur(canvas, (0, 0), 3) + 8)
    lit = canvas * (
        rng.uniform(0.3, 0.8) + sheen * np.minimum(relief, 1.15) ** 4 * rng.uniform(0.2, 0.7)
    )
    return lit.astype(np.float32)
