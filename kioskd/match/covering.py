"""Whether a face is behind a mask or sunglasses. Strangers who wear the same ones look alike."""

import functools
from pathlib import Path
from typing import Literal

import numpy as np

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.detect.stages import load_landmarks
from kioskd.match.network import Network, cut_once
from kioskd.tables import SHIPPED_MODELS, Tables

Covering = Literal["mask", "sunglasses"]
COVERINGS: tuple[Covering, ...] = "mask", "sunglasses"


def covering(image: Image, face: Face, models: Path = SHIPPED_MODELS) -> Covering | None:
    """Head scarves, beards and clear glasses are none."""
    evidence = _network(models)(cut_once(image, face, load_landmarks(models).mean).planes)
    return COVERINGS[int(np.argmax(evidence))] if evidence.max() > 0 else None


@functools.cache
def _network(models: Path) -> Network:
    return Network.load(Tables(models / "covering.npz"), len(COVERINGS))
