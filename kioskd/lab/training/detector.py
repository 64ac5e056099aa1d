"""Training the detectors: the cascades, and the skin colour that can gate them."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kioskd.detect.finder import MASKED_PREFIX
from kioskd.detect.skin import chroma, distances
from kioskd.detect.stages import Landmarks
from kioskd.lab.training.examples import Examples, faceless_pictures
from kioskd.lab.training.landmarks import MASKED_PLANS, PLANS, StagePlan, add_stage, with_thresholds
from kioskd.lab.training.photos import TrainingFace, load_scenes, mean_shape
from kioskd.lab.training.variations import Variations
from kioskd.lab.training.winnow import train_snow
from kioskd.tables import save_tables

log = logging.getLogger(__name__)
SKIN_COVERED = 0.998


class Recipe(NamedTuple):
    masked: bool
    varied_faces: int
    unseen_faces: int
    plans: list[StagePlan]
    haste: float


BARE = Recipe(False, 220_000, 8000, PLANS, haste=1)
MASKED = Recipe(True, 45_000, 3000, MASKED_PLANS, haste=4)


def train_detector(
    data: Path, faces: list[TrainingFace], recipe: Recipe, models: Path, seed: int
) -> None:
    rng, prefix = np.random.default_rng(seed), MASKED_PREFIX if recipe.masked else ""
    fitted = [face for face in faces if not face.held_out]
    held_out = [face for face in faces if face.held_out]
    mean, scenes = mean_shape(fitted), load_scenes(data, held_out=False)
    log.info("Detector: drawing %d varied faces", recipe.varied_faces)
    variations = Variations(mean, scenes, rng, recipe.masked)
    examples = Examples.draw(fitted, variations, recipe.varied_faces, rng)
    faceless = faceless_pictures(scenes, fitted, rng)
    snow = train_snow(examples, mean, faceless, recipe.haste, rng)
    snow.save(models / f"{prefix}snow.npz")
    landmarks = Landmarks(mean, [], [])
    for plan in recipe.plans:
        landmarks = add_stage(landmarks, plan, examples, snow, faceless, rng)
    scenes = load_scenes(data, held_out=True)
    variations = Variations(mean, scenes, rng, recipe.masked)
    examples = Examples.draw(held_out, variations, recipe.unseen_faces, rng)
    unseen = faceless_pictures(scenes, held_out, rng)
    with_thresholds(landmarks, snow, examples, unseen).save(models / f"{prefix}landmarks.npz")


def train_skin(pixels_csv: Path, model: Path) -> None:
    rows = np.genfromtxt(pixels_csv, delimiter=",", names=True, dtype=int)
    skin = rows[rows["skin"] == 1]
    # Each distinct colour counts once, so that the commonest complexions do not own the ellipse.
    colours = np.column_stack([skin["b"], skin["g"], skin["r"]]).astype(np.uint8)
    spaces = chroma(colours)
    centres = spaces.mean(axis=1)
    whiteners = np.linalg.cholesky(np.linalg.inv([np.cov(space.T) for space in spaces]))
    reach = np.quantile(distances(colours, centres, whiteners), SKIN_COVERED)
    save_tables(model, {"centres": centres, "whiteners": whiteners, "reach": reach})
