"""The ways in which faces vary, learnt from the Face Research Lab London Set.

The set is by Lisa DeBruine and Benedict Jones, under CC BY. The model keeps its mean and its
strongest modes, and no sitter's place among them, so it cannot give a sitter back. To rebuild it:

    python -m kioskd.lab.simulation.face_model LONDON_FOLDER
"""

import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.geometry import Shape, as_points, as_shape
from kioskd.lab.simulation import canvas
from kioskd.lab.training.photos import read_shapes
from kioskd.tables import SHIPPED_MODELS, Tables, save_tables

MODEL_PATH = SHIPPED_MODELS / "generated-faces.npz"
SHAPE_MODES, TEXTURE_MODES = 30, 60  # of the 101 that 102 sitters have
TEXTURE_SHAPE = (canvas.HEIGHT_PX, canvas.WIDTH_PX, 3)
# Textures are logarithms, in which complexion is a sum. The offset keeps shadows from ruling.
BLACK_OFFSET = 24


class FaceModel(NamedTuple):
    """Row 0 of each table is the mean. Each further row is one deviation along a mode."""

    shapes: Shape
    textures: Array


@cache
def load_face_model() -> FaceModel:
    tables = Tables(MODEL_PATH)
    strip = cv2.imdecode(tables.array("textures_jpeg", "uint8", "bytes"), cv2.IMREAD_COLOR)
    scales = tables.array("texture_scales", "float32", TEXTURE_MODES + 1, 1, 1, 1)
    textures = (np.asarray(strip, np.float32).reshape(-1, *TEXTURE_SHAPE) - 128) * scales
    textures[0] += tables.number("mean_level")
    return FaceModel(as_shape(tables.array("shapes", "float32", SHAPE_MODES + 1, 189, 2)), textures)


def fit_face_model(london: Path) -> None:
    sitters = read_shapes(london / "landmarks189.csv")
    upright = np.array([(s - s[:2].mean()) / (s[1] - s[0]) for s in sitters.values()])
    mean_shape = upright.mean(axis=0)
    logs = np.array([_texture(london / name, s, mean_shape) for name, s in sitters.items()])
    mean_level = float(logs.mean())
    near_face = canvas.filled(mean_shape[canvas.FACE_AND_EARS] * 1.08, 1)[..., None]
    textures = _mean_and_modes((logs - mean_level) * near_face, TEXTURE_MODES)
    scales = np.abs(textures).max(axis=(1, 2, 3), keepdims=True) / 127
    strip = np.vstack(list(np.rint(textures / scales + 128).astype(np.uint8)))
    arrays = {
        "shapes": _mean_and_modes(as_points(upright), SHAPE_MODES),
        "textures_jpeg": cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, 95])[1],
        "texture_scales": scales,
        "mean_level": mean_level,
    }
    save_tables(MODEL_PATH, arrays)


def _texture(photo: Path, shape: Shape, mean_shape: Shape) -> Array:
    """The logarithm of a sitter's photo, warped to the mean shape."""
    centre, across = shape[:2].mean(), shape[1] - shape[0]
    places = canvas.bent_places(mean_shape, (shape - centre) / across)
    picture = np.asarray(cv2.imread(str(photo)), np.float32)
    return np.log(canvas.sampled(picture, as_points(places * across + centre)) + BLACK_OFFSET)


def _mean_and_modes(examples: Array, count: int) -> Array:
    mean = examples.mean(axis=0)
    rows = (examples - mean).reshape(len(examples), -1)
    _, strengths, modes = np.linalg.svd(rows, full_matrices=False)
    modes = modes[:count] * strengths[:count, None] / len(rows) ** 0.5
    modes *= np.sign(modes.sum(axis=1, keepdims=True))
    return np.array([mean, *modes.reshape(count, *mean.shape)], np.float32)


if __name__ == "__main__":
    fit_face_model(Path(sys.argv[1]))
