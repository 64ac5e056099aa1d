"""Training the detector: the SNoW cascade, then the landmark cascade that checks its finds."""

import logging
from pathlib import Path

import numpy as np

from kioskd.lab.training.examples import Examples, faceless_pictures
from kioskd.lab.training.landmarks import train_landmarks, with_thresholds
from kioskd.lab.training.photos import TrainingFace, load_scenes, mean_shape
from kioskd.lab.training.variations import Variations
from kioskd.lab.training.winnow import train_snow

log = logging.getLogger(__name__)

VARIED_FACES = 220_000
UNSEEN_FACES = 8000


def train_detector(data: Path, faces: list[TrainingFace], models: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    fitted = [face for face in faces if not face.held_out]
    held_out = [face for face in faces if face.held_out]
    mean, scenes = mean_shape(fitted), load_scenes(data, held_out=False)
    log.info("Detector: drawing %d varied faces", VARIED_FACES)
    examples = Examples.draw(fitted, Variations(mean, scenes, rng), VARIED_FACES, rng)
    faceless = faceless_pictures(scenes, fitted, rng)
    snow = train_snow(examples, mean, faceless, rng)
    snow.save(models / "snow.npz")
    landmarks = train_landmarks(examples, mean, snow, faceless, rng)
    scenes = load_scenes(data, held_out=True)
    examples = Examples.draw(held_out, Variations(mean, scenes, rng), UNSEEN_FACES, rng)
    unseen = faceless_pictures(scenes, held_out, rng)
    with_thresholds(landmarks, snow, examples, unseen).save(models / "landmarks.npz")
