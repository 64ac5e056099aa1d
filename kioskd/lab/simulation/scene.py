"""What a fixed camera at a door sees: a lobby, whoever stands in it, and the sensor's noise."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.imaging.geometry import affine_matrix, as_points
from kioskd.lab.simulation import canvas
from kioskd.lab.simulation.head import Pose, draw_head
from kioskd.lab.simulation.person import GeneratedPerson

WIDTH_PX, HEIGHT_PX = 640, 480
NOISE_LEVELS = 2

# Right halves of outlines, in eye distances from between the eyes.
NECK = np.array([0.8 + 0.8j, 0.8 + 1.9j, 0.95 + 2.3j, 1.4 + 2.6j, 1.4 + 4j])
SHIRT = np.array([3.05j, 0.6 + 2.85j, 1.0 + 2.3j, 2.3 + 2.8j, 2.8 + 3.2j, 3.1 + 4.2j, 3.3 + 12j])


class Stance(NamedTuple):
    between_eyes_px: complex = 320 + 200j
    eye_distance_px: float = 64
    roll_deg: float = 0


@cache
def lobby() -> Image:
    """The empty view. Its door frame surrounds a visitor, as a screen's edges would."""
    rng = np.random.default_rng(0)
    view = np.full((HEIGHT_PX, WIDTH_PX, 3), (176, 190, 198), np.uint8)
    for corner, opposite, colour in [
        ((0, 400), (640, 480), (104, 116, 128)),
        ((150, 30), (490, 410), (70, 84, 104)),
        ((166, 46), (314, 410), (214, 200, 176)),
        ((326, 46), (474, 410), (206, 194, 172)),
        ((166, 250), (474, 258), (120, 120, 124)),
        ((526, 110), (616, 230), (60, 70, 80)),
        ((533, 117), (609, 223), (150, 196, 214)),
        ((48, 350), (104, 424), (62, 82, 140)),
    ]:
        cv2.rectangle(view, corner, opposite, colour, cv2.FILLED)
    for x, y, angle, green in rng.uniform((40, 170, 0, 80), (112, 340, 180, 150), (70, 4)):
        cv2.ellipse(view, ((x, y), (44, 13), angle), (50, green, 56), cv2.FILLED, cv2.LINE_AA)
    light = cv2.resize(
        rng.uniform(0.85, 1.05, (4, 5)), view.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return (cv2.GaussianBlur(view, (0, 0), 1.3) * light[..., None]).astype(np.uint8)


def draw_person(backdrop: Image, person: GeneratedPerson, pose: Pose, stance: Stance) -> Image:
    view = backdrop.copy()
    for half, colour in ((NECK, person.skin * 0.72), (SHIRT, person.shirt)):
        outline = np.r_[half, -half[::-1].conj()] * stance.eye_distance_px + stance.between_eyes_px
        sixteenths = np.rint(as_points(outline) * 16).astype(np.int32)
        cv2.fillPoly(view, [sixteenths], colour.tolist(), cv2.LINE_AA, shift=4)

    scale = stance.eye_distance_px / canvas.EYE_DISTANCE_PX * 1j ** (stance.roll_deg / 90)
    placing = affine_matrix(scale, stance.between_eyes_px - scale * canvas.ORIGIN_PX)
    head = (draw_head(person, pose) * np.array([1, 1, 1, 255], np.float32)).clip(0, 255)
    return overlay(view, cv2.warpAffine(head.astype(np.uint8), placing, view.shape[1::-1]))


def overlay(view: Image, layer: Array) -> Image:
    """The layer is BGR and opacity, its colours already multiplied by the opacity."""
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
    behind = cv2.multiply(view, clear, scale=1 / 255)
    return cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))


def with_noise(view: Image, rng: np.random.Generator, levels: float = NOISE_LEVELS) -> Image:
    start = rng.integers(len(_noise()) - view.size)
    noise = _noise()[start : start + view.size].reshape(view.shape)
    return cv2.addWeighted(view, 1, noise, levels, 0, dtype=cv2.CV_8U)


@cache
def _noise() -> Array:
    """Drawing fresh noise for each frame would cost more than all the rest of it."""
    return np.random.default_rng(0).standard_normal(2 * WIDTH_PX * HEIGHT_PX * 3, np.float32)
