"""Invents a person from a number: a random point in the face model, with hair and clothes."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.geometry import Shape
from kioskd.lab.simulation import canvas
from kioskd.lab.simulation.canvas import X, Y, bump, filled, mottle
from kioskd.lab.simulation.face_model import BLACK_OFFSET, load_face_model

HAIR_COLOURS = [(24, 24, 28), (30, 38, 54), (40, 54, 76), (40, 56, 94), (84, 114, 136)]
# The model makes look-alikes more often than nature does. The first people are drawn from these
# seeds, which two matchers find as unlike each other as real strangers are.
CAST = (
    *(1458, 1027, 1425, 1052, 1033, 1418, 1170, 1167, 1450, 1155, 1371, 1223),
    *(1480, 1251, 1451, 1472, 1352, 1311, 1373, 1158, 1055, 1278, 1195, 1023),
)


class GeneratedPerson(NamedTuple):
    paint: Array  # BGR and opacity, in the mean shape, so that eyes and lips are at known places
    paint_pixels: Array  # for each pixel of this person's own shape, where to find its paint
    depth: Array  # towards the camera, in eye distances, in this person's own shape
    skin: Array
    shirt: Array


@lru_cache(maxsize=32)
def invent_person(number: int) -> GeneratedPerson:
    rng = np.random.default_rng(CAST[number] if number < len(CAST) else number + max(CAST))
    shapes, textures = load_face_model()
    shape = shapes[0] + rng.normal(0, 0.9, len(shapes) - 1).clip(-1.8, 1.8) @ shapes[1:]
    weights = rng.normal(0, 1.3, len(textures) - 1).clip(-2, 2).astype(np.float32)
    weights[1:6] *= 0.35  # These are mostly fringes and beards, which have no opposite.
    complexion = rng.uniform(-1.9, 0.9)
    below_fringe = np.clip(1.8 + 1.8 * Y, 0.25, 1)[..., None]
    features = np.tensordot(weights[1:], textures[2:], 1) * below_fringe
    log_face = textures[0] + complexion * textures[1] + features
    log_face += (0.014 * mottle(rng, 0.8, 0.8) + 0.014 * mottle(rng, 2, 2))[..., None]
    face = np.exp(log_face) - BLACK_OFFSET

    hair_colour = HAIR_COLOURS[rng.integers(len(HAIR_COLOURS) if complexion > -0.3 else 2)]
    paint = _with_hair(face, shapes[0], np.array(hair_colour), rng)
    pixels = canvas.in_pixels(canvas.bent_places(shape, shapes[0]) + _quirks(rng))
    skin = np.average(face, axis=(0, 1), weights=bump(0.6j, 0.6, 0.5))
    return GeneratedPerson(
        paint, pixels, canvas.sampled(_depth(), pixels), skin, rng.uniform(30, 150, 3)
    )


def _quirks(rng: np.random.Generator) -> Shape:
    """Small, symmetrical changes to the line of each brow, lid, nostril and lip."""
    across, down = mottle(rng, 6, 6), mottle(rng, 6, 6)
    return 0.007 * (across - across[:, ::-1] + 1j * (down + down[:, ::-1]))


def _with_hair(face: Array, shape: Shape, colour: Array, rng: np.random.Generator) -> Array:
    half_width, height, ends = rng.uniform(1.2, 1.36), rng.uniform(1.3, 1.5), rng.uniform(0, 1.3)
    from_crown = np.hypot(X / half_width, np.minimum(Y + 0.3, 0) / height)
    from_crown += np.maximum(Y - ends + 0.4, 0) ** 2 * 0.6 + 0.012 * mottle(rng, 2, 4)
    beside_neck = np.clip((np.abs(X) - Y * 0.65) * 30 + 1, 0, 1)
    hair_cover = np.clip((1 - from_crown) * 30, 0, 1) * beside_neck

    # Strands fall away from a parting.
    from_parting = canvas.PLACES - complex(rng.uniform(-0.5, 0.5), -1.45)
    along = np.angle(from_parting * -1j) / 4 + 1j * (np.abs(from_parting) / 2 - 1)
    strands = canvas.sampled(mottle(rng, 0.5, 6), canvas.in_pixels(along * 1.8))
    hair = colour * (0.85 + 0.16 * strands + 0.5 * bump(-1.3j, 0.8, 0.25))[..., None]

    below_temples = np.clip(Y * 5 + 0.5, 0, 1)
    brow = np.clip(filled(shape[canvas.FACE] * 0.96, 3) * 1.6 - 0.5 + 0.05 * strands, 0, 1)
    cheeks = filled(shape[canvas.FACE_AND_EARS if ends < 0.8 else canvas.FACE] * 0.975, 1)
    face_cover = brow * (1 - below_temples) + cheeks * below_temples
    hair_cover *= 1 - face_cover
    colours = face * face_cover[..., None] + hair * hair_cover[..., None]
    return cv2.merge([colours.astype(np.float32), (face_cover + hair_cover).astype(np.float32)])


def _depth() -> Array:
    """An egg with a nose, lips, a chin and eye sockets, in an adult's proportions."""
    egg = 1.25 * np.sqrt(np.maximum(1 - (X / 1.4) ** 2 - ((Y - 0.2) / 2.2) ** 2, 0))
    nose = 0.22 * bump(0.52j, 0.17, 0.15) + 0.13 * bump(0.2j, 0.11, 0.25)
    sockets = 0.1 * (bump(-0.45, 0.22, 0.14) + bump(0.45, 0.22, 0.14))
    jaw = 0.13 * bump(1.08j, 0.3, 0.18) + 0.25 * bump(1.7j, 0.4, 0.25)
    return cv2.GaussianBlur((egg + nose - sockets + jaw).astype(np.float32), (0, 0), 1.5)
