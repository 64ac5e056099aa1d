"""Rebuilding every model from the training data."""

import importlib.util
import logging
from pathlib import Path

import numpy as np

from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.lab.training.detector import BARE, MASKED, train_detector, train_skin
from kioskd.lab.training.identities import SMALLEST_FACE_PX, Identities, faces_of, list_photos
from kioskd.lab.training.matcher import train_matcher
from kioskd.lab.training.photos import TrainingFace, load_faces
from kioskd.lab.training.portraits import Portraits
from kioskd.lab.training.variations import Lamps

log = logging.getLogger(__name__)


def train_all(data: Path, identities: Path, models: Path, seed: int, steps: int) -> None:
    log.info("Reading the photos")
    faces, photos = load_faces(data), list_photos(identities, data)
    if not importlib.util.find_spec("torch"):
        raise KioskdError("missing_extra", "Training needs PyTorch: pip install '.[train]'.")
    log.info("Step 1 of 3: skin colour")
    train_skin(data / "skin-pixels.csv", models / "skin.npz")
    log.info("Step 2 of 3: the detectors and landmarks")
    for recipe in BARE, MASKED:
        train_detector(data, faces, recipe, models, seed)
    log.info("Step 3 of 3: the networks and the matcher, which take the longest")
    _train_recognition(data, identities, faces, photos, models, seed, steps)


def _train_recognition(
    data: Path,
    folder: Path,
    faces: list[TrainingFace],
    photos: dict[str, list[Path]],
    models: Path,
    seed: int,
    steps: int,
) -> None:
    from kioskd.lab.training.covering import train_covering
    from kioskd.lab.training.layers import exported
    from kioskd.lab.training.network import Schedule, Trainer

    rng, finder = np.random.default_rng(seed), FaceFinder("snow", SMALLEST_FACE_PX, models=models)
    identities = Identities.gather(photos, finder)
    portraits = Portraits(finder.landmarks.mean, Lamps(faces), rng)
    train_covering(folder, identities, portraits, models, seed)
    trainer = Trainer(identities, Identities.by_group(faces, finder.landmarks), seed)
    trainer.run(portraits, Schedule(steps), models / "checkpoint.pt", rng)
    scarce = {person: photos[person] for person in trainer.people[trainer.scarce_people()]}
    train_matcher(data, faces + faces_of(scarce, finder), exported(trainer.average), models, seed)
