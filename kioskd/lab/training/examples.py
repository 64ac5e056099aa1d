"""What the detector learns from: varied faces, and endless pictures without one."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array, Grey
from kioskd.detect.face import NOSE_TIP
from kioskd.imaging.geometry import Shape, affine_matrix, fit_similarity
from kioskd.imaging.pyramid import Pyramid
from kioskd.lab.training.photos import TrainingFace
from kioskd.lab.training.variations import Variations

# How often each photo of a set is drawn. Wide poses and many ethnic groups count for more.
SOURCE_WEIGHTS = {"lfw": 1, "web-faces": 2.5, "muct": 0.8, "utk": 1, "yale-b": 0.3}


@dataclass(frozen=True)
class Examples:
    pyramids: list[Pyramid]
    shapes: Array
    exact: Array

    @classmethod
    def draw(
        cls, faces: list[TrainingFace], variations: Variations, count: int, rng: Generator
    ) -> "Examples":
        # Turned heads are rare in the photos and common at a door.
        weights = np.array([SOURCE_WEIGHTS[f.source] * (1 + 6 * _turn(f) ** 2) for f in faces])
        drawn = [faces[i] for i in rng.choice(len(faces), count, p=weights / weights.sum())]
        pyramids, shapes = [], []
        for face in drawn:
            grey, shape = variations.for_detection(face)
            pyramids.append(Pyramid(grey))
            shapes.append(shape)
        return cls(pyramids, np.array(shapes), np.array([face.exact for face in drawn]))

    def boxes(self, mean: Shape) -> tuple[Array, Array]:
        """Each face's scale (its size and tilt) and centre."""
        scales, centres = np.array([fit_similarity(mean, shape) for shape in self.shapes]).T
        return scales, centres


def _turn(face: TrainingFace) -> float:
    """0 for a frontal face, 1 where the nose is level with an edge of the jaw."""
    left, right, nose = face.shape[[1, 15, NOSE_TIP]]
    return min(abs(2 * ((nose - left) / (right - left)).real - 1), 1)


def faceless_pictures(
    scenes: list[Grey], faces: list[TrainingFace], rng: Generator
) -> Iterator[Pyramid]:
    """Scenes, collages and, since those show no people, portraits with the face turned over."""
    portraits = [face for face in faces if face.source in ("muct", "web-faces", "lfw")]
    while True:
        kind = rng.choice(["scene", "collage", "portrait"], p=[0.45, 0.2, 0.35])
        grey = scenes[rng.integers(len(scenes))]
        angle = rng.normal(0, 0.15) if rng.random() < 0.4 else rng.uniform(0, 2 * np.pi)
        if kind == "collage":
            grey = _collage(grey, scenes[rng.integers(len(scenes))], rng)
        elif kind == "portrait":
            face = portraits[rng.integers(len(portraits))]
            # Only MUCT is sure to have nobody in the background who would stay upright.
            upright = face.source == "muct"
            grey = _blanked(face) if upright else face.grey
            angle = rng.normal(0, 0.3) if upright else rng.uniform(0.45, 1.55) * np.pi
        yield Pyramid(_distorted(grey, angle, rng))


def _distorted(grey: Grey, angle: float, rng: Generator) -> Grey:
    height, width = grey.shape
    scale = np.exp(1j * angle + rng.uniform(-0.1, 0.5))
    matrix = affine_matrix(scale, 0j)
    matrix[:, :2] += rng.normal(0, 0.13, (2, 2))
    middle = np.array([width, height]) / 2
    matrix[:, 2] = middle - matrix[:, :2] @ middle
    grey = cv2.warpAffine(grey, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.25:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.5, 2))
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3)) * rng.uniform(0.4, 1)
    if rng.random() < 0.15:
        tones = tones[::-1]
    return cv2.LUT(grey, tones.astype(np.uint8))[:, :: rng.choice([-1, 1])]


def _collage(grey: Grey, other: Grey, rng: Generator) -> Grey:
    """Blobs and lettering over two scenes: shapes that a few thousand photos run out of."""
    height, width = grey.shape
    drawn = cv2.resize(other, (width, height))
    for _ in range(rng.integers(20, 150)):
        x, y, shade = (int(value) for value in rng.integers([width, height, 256]))
        size = np.exp(rng.uniform(1, 4.2))
        if rng.random() < 0.25:
            text = bytes(rng.integers(48, 123, 8, np.uint8)).decode()
            font = int(rng.integers(8))
            cv2.putText(drawn, text, (x, y), font, size / 30, (shade,), 2, cv2.LINE_AA)
        else:
            ellipse = (x, y), (size, size * rng.uniform(0.1, 1)), rng.uniform(0, 180)
            cv2.ellipse(drawn, ellipse, (shade,), cv2.FILLED, cv2.LINE_AA)
    share = rng.uniform(0.3, 0.95)
    return cv2.addWeighted(drawn, share, grey, 1 - share, 0)


def _blanked(face: TrainingFace) -> Grey:
    """Hair, neck and clothes, with the face upside down between them."""
    grey = face.grey.copy()
    top, bottom = max(int(face.shape.imag.min()) - 5, 0), int(face.shape.imag.max())
    grey[top:bottom] = face.grey[top:bottom][::-1]
    return grey
