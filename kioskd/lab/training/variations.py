"""Synthetic pose, light, blur, noise and occlusion: what cameras do that the photos lack."""

from collections import defaultdict

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array, Grey
from kioskd.detect.face import LEFT_EYE, NOSE_TIP, RIGHT_EYE
from kioskd.imaging.geometry import Shape, affine_matrix, fit_similarity
from kioskd.lab.training.disguises import with_glasses, with_mask, with_shine
from kioskd.lab.training.photos import MIRRORED_LANDMARKS, YALE_FIVE, TrainingFace, five_of

FRONTAL_LAMP = "A+000E+00.jpg"
CANVAS_PX = 152
FACE_PX = 96
_ROWS, _COLUMNS = np.mgrid[:CANVAS_PX, :CANVAS_PX]
_MIDDLE = (CANVAS_PX - 1) / 2 * (1 + 1j)
_GRID = ((_COLUMNS + 1j * _ROWS - _MIDDLE) / FACE_PX).astype(np.complex64)  # in face widths
_FACE = (slice(CANVAS_PX // 4, -CANVAS_PX // 4, 4),) * 2


class Lamps:
    """A photo divided by the same sitter's frontally lit one leaves the light alone."""

    def __init__(self, faces: list[TrainingFace]) -> None:
        photos = {
            tuple(face.name.split("/")): cv2.GaussianBlur(face.grey.astype(np.float32), (0, 0), 1)
            for face in faces
            if face.source == "yale-b"
        }
        by_lamp = defaultdict(list)
        for (sitter, lamp), photo in photos.items():
            by_lamp[lamp].append((photo + 4) / (photos[sitter, FRONTAL_LAMP] + 4))
        self._shadings = [np.array(shadings) for shadings in by_lamp.values()]

    def shading(self, shape: Shape, side_px: int, rng: Generator) -> Array:
        """What to multiply a square picture of this face by."""
        sitters = self._shadings[rng.integers(len(self._shadings))]
        lamp = sitters[rng.integers(len(sitters), size=2)].mean(axis=0)
        ambient = rng.uniform(0, 0.7) ** 2
        placing = affine_matrix(*fit_similarity(YALE_FIVE, five_of(shape)))
        shading = ambient + (1 - ambient) * lamp
        return cv2.warpAffine(shading, placing, (side_px,) * 2, borderMode=cv2.BORDER_REPLICATE)


class Variations:
    def __init__(
        self, mean: Shape, scenes: list[Grey], rng: Generator, masked: bool = False
    ) -> None:
        self._mean, self._scenes, self._rng, self._masked = mean, scenes, rng, masked
        self._noise = rng.standard_normal((4 * CANVAS_PX, 4 * CANVAS_PX), np.float32)

    def for_detection(self, face: TrainingFace) -> tuple[Grey, Shape]:
        """The face at its worst, upright or tilted, in the middle of a canvas."""
        rng = self._rng
        roll = np.clip(rng.normal(0, 0.2), -0.5, 0.5)
        canvas, shape = self._posed(face, roll, turn=rng.normal(0, 0.13) * self._chance(0.5))
        if self._chance(0.5):
            canvas, shape = canvas[:, ::-1].copy(), CANVAS_PX - 1 - shape[MIRRORED_LANDMARKS].conj()
        if face.exact and self._chance(0.08):
            canvas, shape = self._blinking(canvas, shape)
        if self._masked:
            canvas = with_mask(canvas, shape, self._scenery(), rng)
            if self._chance(0.12):
                canvas = with_glasses(canvas, shape, rng)
        elif self._chance(0.15):
            self._cover(canvas)
        if self._chance(0.07):
            canvas = self._cut_by_edge(canvas)
        least_px = 32 if self._masked else 20
        face_px = least_px * (FACE_PX / least_px) ** rng.random() if self._chance(0.5) else FACE_PX
        return self._photographed(self._lit(canvas), face_px), shape

    def for_matching(self, face: TrainingFace, lamps: Lamps) -> tuple[Grey, Shape]:
        """The same person at another door."""
        rng = self._rng
        canvas, shape = self._posed(face, rng.normal(0, 0.08), rng.normal(0, 0.08))
        if self._chance(0.25):
            canvas = with_shine(canvas, shape, rng)
        if self._chance(0.25):
            canvas = with_glasses(canvas, shape, rng)
        if self._chance(0.4):
            canvas *= lamps.shading(shape, CANVAS_PX, rng)
        if self._chance(0.12):
            self._cover(canvas)
        if self._chance(0.15):
            canvas = self._cropped_tightly(canvas)
        canvas = self._lit(canvas)
        if self._chance(0.15):  # The camera exposes for a dark doorway, and burns the face out.
            canvas *= np.float32(rng.uniform(240, 400) / (np.percentile(canvas[_FACE], 75) + 1))
        if self._chance(0.15):
            canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.8, 2.5))
        return self._photographed(canvas, rng.uniform(50, 140)), shape

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _posed(self, face: TrainingFace, roll: float, turn: float) -> tuple[Array, Shape]:
        """Turning slides a dome-shaped face, and its nose further, across the head."""
        rng = self._rng
        scale, shift = fit_similarity(self._mean, face.shape)
        boxed = (face.shape - shift) / scale
        slide = complex(np.clip(turn, -0.25, 0.25), turn * rng.normal(0, 0.35))
        stretch = np.float32(rng.uniform(0.94, 1.06) + abs(slide.real))
        nose = np.complex64(boxed[NOSE_TIP] + slide / 2)

        def source_of(places: Array) -> Array:
            depth = np.exp(-((np.abs(places) / np.float32(0.5)) ** 2))
            depth += np.float32(0.2) * np.exp(-((np.abs(places - nose) / np.float32(0.16)) ** 2))
            return places + places.real * (stretch - 1) - np.complex64(slide) * (depth - 0.5)

        moved = boxed.copy()
        for _ in range(12):
            moved += 0.7 * (boxed - source_of(moved))
        tilt = np.complex64(np.exp(1j * roll))
        sources = source_of(_GRID / tilt) * np.complex64(scale) + np.complex64(shift)
        x, y = sources.real.copy(), sources.imag.copy()
        canvas = cv2.remap(face.grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if self._chance(0.7):  # Or the smear around a tight crop would come to mean "face".
            height, width = face.grey.shape
            outside = (x < 0) | (y < 0) | (x > width) | (y > height)
            canvas = np.where(outside, self._scenery(), canvas)
        return canvas.astype(np.float32), (moved * tilt * FACE_PX + _MIDDLE).astype(np.complex64)

    def _blinking(self, canvas: Array, shape: Shape) -> tuple[Array, Shape]:
        """Draw the upper lids down. Few photos catch a blink."""
        shape = shape.copy()
        closure = self._rng.uniform(0.6, 1)
        x, y = _COLUMNS.astype(np.float32), _ROWS.astype(np.float32)
        for eye in (shape[LEFT_EYE], shape[RIGHT_EYE]):
            upper, lower = eye[:4], eye[[0, 5, 4, 3]]
            lid = np.interp(x[0], upper.real, upper.imag)
            drop = closure * np.maximum(np.interp(x[0], lower.real, lower.imag) - lid, 0)
            fold, edge = lid - 0.05 * FACE_PX, lid + drop
            stretched = np.clip((_ROWS - fold) / (edge - fold), 0, 1)
            y -= drop * stretched * np.clip(edge + 1.5 - _ROWS, 0, 1)
            eye[1:3] += 1j * np.interp(eye[1:3].real, x[0], drop)
        return cv2.remap(canvas, x, y, cv2.INTER_LINEAR), shape

    def _scenery(self) -> Grey:
        scene = self._scenes[self._rng.integers(len(self._scenes))]
        size = self._rng.integers(20, min(scene.shape))
        top, left = (self._rng.integers(length - size + 1) for length in scene.shape)
        return cv2.resize(scene[top : top + size, left : left + size], (CANVAS_PX, CANVAS_PX))

    def _cover(self, canvas: Array) -> None:
        rng = self._rng
        centre = _MIDDLE + FACE_PX * rng.uniform(0.25, 0.55) * np.exp(2j * np.pi * rng.random())
        axes = FACE_PX * rng.uniform(0.3, 0.7), FACE_PX * rng.uniform(0.25, 0.5)
        mask = np.zeros(canvas.shape, np.uint8)
        cv2.ellipse(mask, ((centre.real, centre.imag), axes, rng.uniform(0, 180)), (1,), -1)
        cover = self._scenery() * np.float32(rng.random() ** 2)
        np.copyto(canvas, cover + rng.uniform(0, 255 - cover.max()), where=mask > 0)

    def _cut_by_edge(self, canvas: Array) -> Array:
        quarter_turns = int(self._rng.integers(4))
        edge = int(CANVAS_PX / 2 + FACE_PX * self._rng.uniform(0.25, 0.55))
        turned = np.rot90(canvas, quarter_turns)
        turned[edge:] = turned[edge - 1]
        return canvas

    def _cropped_tightly(self, canvas: Array) -> Array:
        reaches = self._rng.uniform(0.33, 0.5) + self._rng.normal([0, 0.08, 0, 0], 0.04)
        top, bottom, left, right = np.maximum(CANVAS_PX / 2 - FACE_PX * reaches, 1).astype(int)
        kept = canvas[top:-bottom, left:-right]
        return cv2.copyMakeBorder(kept, top, bottom, left, right, cv2.BORDER_REPLICATE)

    def _lit(self, canvas: Array) -> Array:
        rng = self._rng
        if self._chance(0.3):
            return canvas
        shadows = rng.normal(0, rng.uniform(0.1, 0.5), rng.integers(2, 6, 2)).astype(np.float32)
        light = np.exp(cv2.resize(shadows, canvas.shape, interpolation=cv2.INTER_CUBIC))
        lit = cv2.pow(canvas / 255, float(np.exp(rng.normal(0, 0.25)))) * light
        return lit * np.float32(rng.triangular(40, 220, 320) / (lit[_FACE].max() + 0.01))

    def _photographed(self, canvas: Array, face_px: float) -> Grey:
        """Through a camera that has only `face_px` pixels across the face."""
        rng = self._rng
        size = min(round(CANVAS_PX * face_px / FACE_PX), CANVAS_PX)
        blur_px = 0.35 * CANVAS_PX / size * (rng.uniform(1, 2.5) if self._chance(0.2) else 1)
        small: Array = cv2.resize(cv2.GaussianBlur(canvas, (0, 0), blur_px), (size, size))
        if self._chance(0.15):  # Many cameras sharpen.
            small += float(rng.uniform(0.5, 2)) * (small - cv2.blur(small, (3, 3)))
        top, left = rng.integers(3 * CANVAS_PX, size=2)
        grain = float(rng.exponential(1.2 if self._chance(0.85) else 5))  # A dim camera's gain.
        small += self._noise[top : top + size, left : left + size] * grain
        grey = np.clip(small, 0, 255).astype(np.uint8)
        if self._chance(0.3):
            quality = int(rng.integers(40, 90))
            _, jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])
            grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
        return cv2.resize(grey, (CANVAS_PX, CANVAS_PX))
