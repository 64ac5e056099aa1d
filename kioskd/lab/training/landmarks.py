"""Training the landmark cascade, each stage on what the earlier ones leave wrong."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.detect import cascade
from kioskd.detect.snow import Snow, face_sizes
from kioskd.detect.stages import EdgeGrid, Landmarks, Stage
from kioskd.imaging.geometry import Shape, as_points, fit_similarity
from kioskd.imaging.pyramid import Pyramid
from kioskd.lab.training.examples import Examples
from kioskd.lab.training.regressor import FEATURE_UNIT, Lessons, fit_regressor

log = logging.getLogger(__name__)

WHOLE_PATCH = np.zeros(0, np.int64)
COARSE_ANCHORS = np.r_[0:17:2, 18, 20, 23, 25, 27, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57]
FINE_ANCHORS = np.r_[
    0:17:2, 17, 19, 21, 22, 24, 26, 28, 30, 31, 33, 35, 36, 37, 39, 40, 42, 44, 45, 47,
    48, 50, 52, 54, 56, 58, 66,
]  # fmt: skip


class StagePlan(NamedTuple):
    grid: EdgeGrid
    width: int
    epochs: int
    mined_pictures: int = 0  # A stage that is shown non-faces is a check.


PLANS = [
    StagePlan(EdgeGrid(8, 4, WHOLE_PATCH), 128, 24, 25_000),
    StagePlan(EdgeGrid(12, 4, WHOLE_PATCH), 224, 16, 50_000),
    StagePlan(EdgeGrid(16, 3, COARSE_ANCHORS), 192, 12, 70_000),
    StagePlan(EdgeGrid(20, 4, FINE_ANCHORS), 192, 10, 90_000),
    StagePlan(EdgeGrid(32, 3, FINE_ANCHORS), 160, 10),
]
MASKED_PLANS = [
    StagePlan(EdgeGrid(8, 4, WHOLE_PATCH), 96, 12, 6000),
    StagePlan(EdgeGrid(12, 4, WHOLE_PATCH), 160, 10, 14_000),
    StagePlan(EdgeGrid(16, 4, COARSE_ANCHORS), 160, 10, 25_000),
]
STARTS_PER_FACE = 2
UNSEEN_PICTURES = 6000
FALSE_ALARMS_PER_PICTURE = 0.003  # These pictures have a fifth of the pixels of 640×480.
NON_FACES_PASSING = 0.3  # Each check, in training, so that the next has plenty to learn from.
FACES_LOST = 0.005  # By each early check, of those that the last would pass.


def add_stage(
    landmarks: Landmarks,
    plan: StagePlan,
    examples: Examples,
    snow: Snow,
    faceless: Iterator[Pyramid],
    rng: Generator,
) -> Landmarks:
    mean = landmarks.mean
    lessons = _face_lessons(plan, examples, mean, _placed_so_far(landmarks, examples, rng), rng)
    if not plan.mined_pictures:
        stage = Stage(plan.grid, *fit_regressor(lessons, plan.width, plan.epochs, rng), threshold=0)
        return replace(landmarks, refinements=[*landmarks.refinements, stage])
    others, scores = _mine(landmarks, plan.grid, snow, islice(faceless, plan.mined_pictures), rng)
    lessons = _with_non_faces(lessons, others, rng)
    stage = Stage(plan.grid, *fit_regressor(lessons, plan.width, plan.epochs, rng), threshold=0)
    gains = stage.read(others[:20_000].astype(np.float32) / FEATURE_UNIT)[:, -1]
    threshold = float(np.quantile(scores[: len(gains)] + gains, 1 - NON_FACES_PASSING))
    return replace(landmarks, checks=[*landmarks.checks, replace(stage, threshold=threshold)])


def with_thresholds(
    landmarks: Landmarks, snow: Snow, faces: Examples, unseen: Iterator[Pyramid]
) -> Landmarks:
    """Set the score that passes each check, on faces and pictures that no stage was fitted to."""
    pictures = islice(unseen, UNSEEN_PICTURES)
    scores = np.concatenate([_false_alarms(landmarks, snow, p, 24)[1] for p in pictures])
    threshold = float(np.sort(scores)[-round(FALSE_ALARMS_PER_PICTURE * UNSEEN_PICTURES)])
    running = np.array(list(_running_scores(landmarks, snow, faces)))
    early = np.quantile(running[running[:, -1] >= threshold, :-1], FACES_LOST, axis=0)
    pairs = zip(landmarks.checks, [*early, threshold], strict=True)
    return replace(landmarks, checks=[replace(stage, threshold=least) for stage, least in pairs])


def _running_scores(landmarks: Landmarks, snow: Snow, faces: Examples) -> Iterator[Array]:
    """For each face that SNoW proposes, its best window's score after each check."""
    for pyramid, scale, centre in zip(faces.pyramids, *faces.boxes(landmarks.mean), strict=True):
        windows = _proposed(snow, pyramid, 0.55 * abs(scale))
        windows = windows[np.abs(windows[:, 0] + 1j * windows[:, 1] - centre) < 0.3 * abs(scale)]
        shapes, scores = landmarks.start(windows), [windows[:, 3]]
        for stage in landmarks.checks:
            shapes, gains = stage.refine(pyramid, landmarks.mean, shapes)
            scores.append(scores[-1] + gains)
        if len(windows):
            yield np.array(scores[1:])[:, scores[-1].argmax()]


def _false_alarms(
    landmarks: Landmarks, snow: Snow, pyramid: Pyramid, min_face_px: float
) -> tuple[Array, Array]:
    return cascade.check(landmarks, pyramid, _proposed(snow, pyramid, min_face_px))


def _proposed(snow: Snow, pyramid: Pyramid, min_face_px: float) -> Array:
    windows = [snow.windows(pyramid, size)[0] for size in face_sizes(pyramid, min_face_px)]
    return cascade.distinct(np.concatenate(windows))


def _placed_so_far(landmarks: Landmarks, examples: Examples, rng: Generator) -> Array:
    """Shapes after the present stages, from fresh windows as rough as SNoW's."""
    scales, centres = examples.boxes(landmarks.mean)
    size = len(scales), STARTS_PER_FACE
    widths = np.abs(scales)[:, None] * np.exp(rng.normal(0, 0.13, size))
    centres = centres[:, None] + widths * _complex_noise(rng, 0.06, size)
    shapes = (centres[..., None] + widths[..., None] * landmarks.mean).astype(np.complex64)
    for index, pyramid in enumerate(examples.pyramids):
        for stage in landmarks.checks + landmarks.refinements:
            shapes[index], _ = stage.refine(pyramid, landmarks.mean, shapes[index])
    errors = np.abs(shapes - examples.shapes[:, None]).mean(axis=(1, 2)) / np.abs(scales)
    log.info("Landmarks: off by %.4f of the face's width", errors[examples.exact].mean())
    return shapes


def _face_lessons(
    plan: StagePlan, examples: Examples, mean: Shape, shapes: Array, rng: Generator
) -> Lessons:
    # New faces are placed worse than these, which the stages know. Borrowed errors make up for it.
    errors = (shapes - examples.shapes[:, None])[examples.exact].reshape(-1, len(mean))
    borrowed = errors[rng.integers(len(errors), size=shapes.shape[:2])]
    shapes = (shapes + borrowed * rng.normal(0, 0.5, (*shapes.shape[:2], 1))).astype(np.complex64)
    used = np.flatnonzero(examples.exact | (plan.mined_pictures > 0))
    features = [_as_bytes(plan.grid.describe(examples.pyramids[i], mean, shapes[i])) for i in used]
    scales = np.array([[fit_similarity(mean, shape)[0] for shape in shapes[i]] for i in used])
    corrections = as_points((examples.shapes[used, None] - shapes[used]) / scales[..., None])
    trust = np.where(examples.exact[used], 1, 0.2).repeat(STARTS_PER_FACE).astype(np.float32)
    return Lessons(np.concatenate(features), corrections.reshape(len(trust), -1), trust)


def _mine(
    landmarks: Landmarks, grid: EdgeGrid, snow: Snow, pictures: Iterator[Pyramid], rng: Generator
) -> tuple[Array, Array]:
    """Features and scores of the non-faces that pass the present checks."""
    features, scores = [], []
    for pyramid in pictures:
        shapes, passed = _false_alarms(landmarks, snow, pyramid, rng.uniform(20, 32))
        features.append(_as_bytes(grid.describe(pyramid, landmarks.mean, shapes)))
        scores.append(passed)
    log.info("Landmarks: %.2f non-faces a picture", np.mean([len(passed) for passed in scores]))
    return np.concatenate(features), np.concatenate(scores)


def _with_non_faces(faces: Lessons, others: Array, rng: Generator) -> Lessons:
    count = int(np.clip(len(others), len(faces.features) // 2, 3 * len(faces.features) // 2))
    others = others[np.resize(rng.permutation(len(others)), count)]
    features = np.concatenate([faces.features, others])
    order = rng.permutation(len(features))
    return Lessons(
        features[order],
        np.pad(faces.corrections, ((0, count), (0, 0)))[order],
        np.pad(faces.trust, (0, count))[order],
        is_face=order < len(faces.features),
    )


def _complex_noise(rng: Generator, deviation: float, size: tuple[int, ...]) -> Array:
    return rng.normal(0, deviation, size) + 1j * rng.normal(0, deviation, size)


def _as_bytes(features: Array) -> Array:
    return np.rint(np.minimum(features * FEATURE_UNIT, 255)).astype(np.uint8)
