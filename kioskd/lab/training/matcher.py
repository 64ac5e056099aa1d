"""Fitting the eigenfaces to a trained network and the Roberts channels, and setting thresholds."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.detect.finder import FaceFinder
from kioskd.detect.stages import Landmarks, load_landmarks
from kioskd.imaging.geometry import fit_similarity
from kioskd.imaging.linear import Linear
from kioskd.imaging.pyramid import Pyramid
from kioskd.lab.training.calibration import calibrate
from kioskd.lab.training.eigenspace import COHORT, fit_eigenspace, scatter, strongest_axes
from kioskd.lab.training.photos import TrainingFace, is_cohort_sitter, load_scenes
from kioskd.lab.training.variations import Lamps, Variations
from kioskd.match.channels import LEARNED, describe
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.face_space import SIDE_PX, FaceSpace, standardised
from kioskd.match.network import Network, planes, portrait_in
from kioskd.match.threshold import Calibration
from kioskd.match.warp import ShapeWarp, Upright
from kioskd.tables import Tables, save_tables

log = logging.getLogger(__name__)

SYNTHETIC_LOOKS = 3
PIXEL_EIGENFACES = 48
FACES_WITHIN_REACH = 0.9995
UNCALIBRATED = Calibration(*[1.0] * 6)  # Accepts nobody.


def train_matcher(
    data: Path, faces: list[TrainingFace], network: Mapping[str, Array], models: Path, seed: int
) -> None:
    """What is calibrated is what is shipped: nothing is fitted to the sites afterwards."""
    rng, path = np.random.default_rng(seed), models / "eigenfaces.npz"
    save_tables(path, network)
    learned_channel = Network.load(Tables(path), LEARNED)
    landmarks = load_landmarks(models)
    warp = ShapeWarp(landmarks.mean)
    log.info("Matcher: describing %d looks at each face", 1 + SYNTHETIC_LOOKS)
    people, roberts, learned, pixels = [], [], [], []
    for person, looks in varied_looks(data, faces + ruined(faces, rng), landmarks, rng):
        warped = [warp(look) for look in looks]
        people.append(person)
        roberts.append(np.array([describe(each) for each in warped]))
        learned.append([learned_channel(planes(portrait_in(look))) for look in looks])
        pixels.append(warped[rng.integers(2)])
    space = fit_eigenspace(np.array(roberts), np.array(learned), np.array(people), rng)
    arrays = {**network, **space.arrays(), **fit_face_space(pixels).arrays()}
    save_tables(path, {"calibration": UNCALIBRATED, **arrays})
    calibration = calibrate(Eigenfaces(models), FaceFinder(min_face_px=60, models=models), data)
    log.info("Matcher: %s", calibration)
    save_tables(path, {"calibration": calibration, **arrays})


def ruined(faces: list[TrainingFace], rng: Generator) -> list[TrainingFace]:
    """Pictures too poor to know anyone by. In the cohort, they raise the bar for their like."""
    poor = []
    for index in rng.choice(
        [n for n, f in enumerate(faces) if f.source == "lfw"], COHORT["poor"][0]
    ):
        face = faces[index]
        blur_px = np.ptp(face.shape.real) * rng.uniform(0.012, 0.05) * rng.uniform(0.7, 1.3, 2)
        grey = cv2.GaussianBlur(face.grey, (0, 0), blur_px[0], sigmaY=blur_px[1])
        noisy = grey * rng.uniform(0.15, 1.2) + rng.normal(0, rng.exponential(1.5), grey.shape)
        grey = np.clip(noisy, 0, 255).astype(np.uint8)
        poor.append(replace(face, source="poor", person=f"poor/{index}", grey=grey))
    return poor


def varied_looks(
    data: Path, faces: list[TrainingFace], landmarks: Landmarks, rng: Generator
) -> Iterator[tuple[str, list[Upright]]]:
    """Each photo's person, and the photo then its variations, with the landmarks a door finds.

    Those who set the thresholds are left out: people in the fit are told apart too easily.
    """
    variations = Variations(landmarks.mean, load_scenes(data, held_out=False), rng)
    lamps = Lamps(faces)
    for face in faces:
        if face.source == "muct" or (face.source == "yale-b" and not is_cohort_sitter(face.person)):
            continue
        varied = [variations.for_matching(face, lamps) for _ in range(SYNTHETIC_LOOKS)]
        looks = []
        for grey, shape in [(face.grey, face.shape), *varied]:
            scale, centre = fit_similarity(landmarks.mean, shape)
            fitted = landmarks.fit(Pyramid(grey), centre, scale)
            looks.append(Upright.cut(grey, fitted, landmarks.mean))
        yield face.person, looks


def fit_face_space(warped: list[Array]) -> FaceSpace:
    pixels = np.array([standardised(each).ravel() for each in warped])
    mean = pixels.mean(axis=0)
    eigenfaces = strongest_axes(scatter(pixels - mean), PIXEL_EIGENFACES)[1]
    space = FaceSpace(mean.reshape(SIDE_PX, SIDE_PX), Linear.quantised(eigenfaces), np.inf)
    reach = np.quantile([space.distance(each) for each in warped], FACES_WITHIN_REACH)
    return space._replace(reach=float(reach))
