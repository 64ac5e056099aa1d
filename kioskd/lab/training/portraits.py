"""A stored canvas as another door would see it. These run millions of times, so they are cheap."""

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array, Grey
from kioskd.imaging.geometry import Shape
from kioskd.lab.training.disguises import with_glasses, with_shine
from kioskd.lab.training.identities import CANVAS_FACE_PX, CANVAS_PX
from kioskd.lab.training.variations import Lamps
from kioskd.match.network import FACE_PX, HEIGHT_PX, INNER, WIDTH_PX

BANK = 2000  # Each kind of overlay is drawn this many times, once, on the mean face.
SIZE = WIDTH_PX, HEIGHT_PX
MIDDLE = np.array([WIDTH_PX - 1, HEIGHT_PX - 1]) / 2
STEP = CANVAS_FACE_PX / FACE_PX


def portrait_of(canvas: Grey | Array, change: Array | None = None, shift: Array | int = 0) -> Array:
    """`change` is a 2×2 matrix that turns, stretches or mirrors the portrait."""
    linear = STEP * (np.eye(2) if change is None else change)
    matrix = np.column_stack([linear, (CANVAS_PX - 1) / 2 + shift - linear @ MIDDLE])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        canvas.astype(np.float32), matrix, SIZE, None, flags, cv2.BORDER_REPLICATE
    )


class Portraits:
    def __init__(self, mean: Shape, lamps: Lamps, rng: Generator) -> None:
        self._rng = rng
        side = 2 * CANVAS_PX
        shape = (mean * 2 * CANVAS_FACE_PX + (side - 1) / 2 * (1 + 1j)).astype(np.complex64)
        black, grey = np.zeros((side, side), np.float32), np.full((side, side), 100, np.float32)

        def small(overlay: Array) -> Array:
            return portrait_of(cv2.resize(overlay, (CANVAS_PX, CANVAS_PX)))

        def glasses(seed: int) -> tuple[Array, Array]:
            added, whole = (
                small(with_glasses(on, shape, np.random.default_rng(seed))) for on in (black, grey)
            )
            return (whole - added) / 100, added

        self._glasses = [glasses(seed) for seed in rng.integers(2**32, size=BANK)]
        self._shines = [small(with_shine(grey, shape, rng)) / 70 for _ in range(BANK)]
        self._shadings = [small(lamps.shading(shape, side, rng)) for _ in range(2 * BANK)]
        self._gains = [self._smooth_gain() for _ in range(2 * BANK)]
        self._noise = rng.standard_normal((BANK, HEIGHT_PX, WIDTH_PX), np.float32)

    def varied(self, canvas: Grey | Array) -> Array:
        rng = self._rng
        roll, zoom, stretch, *shift = rng.normal(0, [0.02, 0.02, 0.015, 0.6, 0.6])
        mirror = 1 if rng.random() < 0.5 else -1
        change = np.array([[mirror * (1 + zoom + stretch), roll], [-mirror * roll, 1 + zoom]])
        return self._photographed(
            self._lit(self._worn(portrait_of(canvas, change, np.array(shift))))
        )

    def _worn(self, face: Array) -> Array:
        rng = self._rng
        if rng.random() < 0.15:
            face *= self._shines[rng.integers(BANK)]
        if rng.random() < 0.12:
            kept, added = self._glasses[rng.integers(BANK)]
            face = face * kept + added
        if rng.random() < 0.08:
            left, top, width, height = rng.integers([0, 0, 6, 6], [WIDTH_PX, HEIGHT_PX, 20, 20])
            face[top : top + height, left : left + width] = rng.uniform(0, 255)
        return face

    def _lit(self, face: Array) -> Array:
        rng = self._rng
        if rng.random() < 0.3:
            face *= self._shadings[rng.integers(2 * BANK)]
        if rng.random() < 0.4:
            face *= self._gains[rng.integers(2 * BANK)]
        face = cv2.pow(np.maximum(face, 0), float(np.exp(rng.normal(0, 0.2))))
        burnt = rng.random() < 0.08
        level = rng.uniform(190, 270) if burnt else rng.triangular(25, 130, 190)
        return face * np.float32(level / (cv2.mean(face[INNER])[0] + 0.01))

    def _photographed(self, face: Array) -> Array:
        rng = self._rng
        focus = rng.random()
        if focus < 0.3:
            across, down = rng.uniform(0.4, 1.1) * rng.uniform(0.8, 1.25, 2)
            face = cv2.GaussianBlur(face, (5, 5), across, sigmaY=down)
        elif focus < 0.5:  # Many cameras sharpen.
            face += np.float32(rng.uniform(0.2, 1)) * (face - cv2.blur(face, (3, 3)))
        face += self._noise[rng.integers(BANK)] * np.float32(rng.exponential(1.2))
        return np.clip(face, 0, 255, out=face)

    def _smooth_gain(self) -> Array:
        rng = self._rng
        coarse = rng.normal(0, rng.uniform(0.1, 0.45), rng.integers(2, 5, 2)).astype(np.float32)
        return np.exp(cv2.resize(coarse, SIZE, interpolation=cv2.INTER_CUBIC))
