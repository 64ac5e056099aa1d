"""Rebuilding every model from a folder of training data."""

import logging
from pathlib import Path

from kioskd.lab.training.detector import BARE, MASKED, train_detector
from kioskd.lab.training.matcher import train_matcher
from kioskd.lab.training.photos import load_faces
from kioskd.lab.training.skin import train_skin

log = logging.getLogger(__name__)


def train_all(data: Path, models: Path, seed: int) -> None:
    log.info("Reading the photos")
    faces = load_faces(data)
    log.info("Step 1 of 3: skin colour")
    train_skin(data / "skin-pixels.csv", models / "skin.npz")
    log.info("Step 2 of 3: the detector and landmarks, which take the longest")
    for recipe in BARE, MASKED:
        train_detector(data, faces, recipe, models, seed)
    log.info("Step 3 of 3: the matcher")
    train_matcher(data, faces, models, seed)
