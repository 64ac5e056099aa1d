"""Training the eigenface matcher, and setting its thresholds at a site that it has not seen."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array, Grey
from kioskd.detect.finder import FaceFinder
from kioskd.detect.stages import Landmarks, load_landmarks
from kioskd.imaging.geometry import Shape, fit_similarity
from kioskd.imaging.linear import Linear
from kioskd.imaging.pyramid import Pyramid
from kioskd.lab.training.calibration import SITE, WORST_SITE, calibrate
from kioskd.lab.training.eigenspace import fit_eigenspace, scatter, strongest_axes
from kioskd.lab.training.lamps import Lamps
from kioskd.lab.training.photos import TrainingFace, load_scenes
from kioskd.lab.training.variations import Variations
from kioskd.match.channels import PLACES, describe
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.eigenspace import Eigenspace
from kioskd.match.face_space import SIDE_PX, FaceSpace, standardised
from kioskd.match.threshold import Calibration
from kioskd.match.warp import ShapeWarp, Upright
from kioskd.tables import save_tables

log = logging.getLogger(__name__)

SYNTHETIC_LOOKS = 4
PIXEL_EIGENFACES = 48
FACES_WITHIN_REACH = 0.9995
UNCALIBRATED = Calibration(*[1.0] * 6)  # Accepts nobody.


def train_matcher(data: Path, faces: list[TrainingFace], models: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    landmarks = load_landmarks(models)
    warp = ShapeWarp(landmarks.mean)
    log.info("Matcher: describing %d looks at each face", 1 + SYNTHETIC_LOOKS)
    people, features, pixels = [], [], []
    for person, looks in varied_looks(data, faces, landmarks, rng):
        warped = [warp(Upright.cut(*look, landmarks.mean)) for look in looks]
        people.append(person)
        features.append([describe(each) for each in warped])
        pixels.append(warped[rng.integers(2)])
    described: Array = np.array(features)
    names, face_space = np.array(people), _face_space(pixels)

    def save(space: Eigenspace, calibration: Calibration) -> None:
        arrays = {"calibration": calibration, **space.arrays(), **face_space.arrays()}
        save_tables(models / "eigenfaces.npz", arrays)

    # People in the fit are told apart too easily, and so is anyone else at their camera.
    log.info("Matcher: fitting without %s, to set the thresholds on it", SITE)
    elsewhere = ~np.char.startswith(names, SITE)
    save(fit_eigenspace(described[elsewhere], PLACES, names[elsewhere], rng), UNCALIBRATED)
    calibration = calibrate(Eigenfaces(models), FaceFinder(min_face_px=60, models=models), data)
    log.info("Matcher: %s; fitting to everyone", calibration)
    save(fit_eigenspace(described, PLACES, names, rng), calibration)


def varied_looks(
    data: Path, faces: list[TrainingFace], landmarks: Landmarks, rng: Generator
) -> Iterator[tuple[str, list[tuple[Grey, Shape]]]]:
    """Each photo's person, and the photo then its variations, with the landmarks a door finds."""

    def fitted(grey: Grey, shape: Shape) -> tuple[Grey, Shape]:
        scale, centre = fit_similarity(landmarks.mean, shape)
        return grey, landmarks.fit(Pyramid(grey), centre, scale)

    variations = Variations(landmarks.mean, load_scenes(data, held_out=False), rng)
    lamps = Lamps(faces)
    for face in faces:
        if face.source != WORST_SITE:
            varied = [variations.for_matching(face, lamps) for _ in range(SYNTHETIC_LOOKS)]
            yield face.person, [fitted(*look) for look in [(face.grey, face.shape), *varied]]


def _face_space(warped: list[Array]) -> FaceSpace:
    pixels = np.array([standardised(each).ravel() for each in warped])
    mean = pixels.mean(axis=0)
    eigenfaces = strongest_axes(scatter(pixels - mean), PIXEL_EIGENFACES)[1]
    space = FaceSpace(mean.reshape(SIDE_PX, SIDE_PX), Linear.quantised(eigenfaces), np.inf)
    reach = np.quantile([space.distance(each) for each in warped], FACES_WITHIN_REACH)
    return space._replace(reach=float(reach))
