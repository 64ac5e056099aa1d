"""Prints and screens held up to the camera, in true perspective."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.lab.simulation.canvas import sampled
from kioskd.lab.simulation.scene import NOISE_LEVELS, lobby, overlay, with_noise
from kioskd.lab.simulation.visits import FPS

FOCAL_LENGTH_PX = 600
PAPER, BEZEL = (236, 238, 238), (22, 20, 20)


@dataclass(frozen=True)
class Handling:
    """How a picture is held. Movements swing between plus and minus these amounts."""

    zoom: float = 0.8  # camera pixels for each of the picture's
    border_px: int = 12
    shake_px: float = 6
    tilt_deg: float = 15
    bend: float = 0  # how far the edges curl, as a share of the distance to them
    glare: float = 0  # grey levels
    blur_px: float = 0.6
    noise_levels: float = NOISE_LEVELS
    fps: float = FPS
    seed: int = 0


WAVED = Handling(shake_px=12, tilt_deg=20, bend=0.3)
STEADY = Handling(shake_px=3, tilt_deg=3)


def held_print(
    photo: Image, seconds: float = 3, handling: Handling = WAVED, backdrop: Image | None = None
) -> Iterator[Image]:
    return _held(repeat(photo, round(seconds * handling.fps)), PAPER, handling, backdrop)


def held_screen(
    video: Iterable[Image], handling: Handling = STEADY, backdrop: Image | None = None
) -> Iterator[Image]:
    return _held(video, BEZEL, handling, backdrop)


def _held(
    pictures: Iterable[Image], border: tuple[int, ...], handling: Handling, backdrop: Image | None
) -> Iterator[Image]:
    backdrop = lobby() if backdrop is None else backdrop
    rng = np.random.default_rng(handling.seed)
    rates, phases = rng.uniform(1, 5, 8), rng.uniform(0, 2 * np.pi, 8)
    bend_axis = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.3)
    for index, picture in enumerate(pictures):
        swings = np.sin(rates * index / handling.fps + phases)
        margins = (handling.border_px,) * 4
        sheet = cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=border)
        sheet = cv2.resize(sheet, None, None, handling.zoom, handling.zoom, cv2.INTER_AREA)
        sheet = cv2.cvtColor(_lit(sheet, swings[6:], handling.glare), cv2.COLOR_BGR2BGRA)
        pixels = _sheet_pixels(
            sheet, backdrop, swings + rng.normal(0, 0.04, 8), bend_axis, handling
        )
        view = overlay(backdrop, sampled(sheet, pixels))
        view = cv2.GaussianBlur(view, (0, 0), handling.blur_px * rng.uniform(0.5, 1.5))
        yield with_noise(view, rng, handling.noise_levels)


def _lit(sheet: Image, swings: Array, glare: float) -> Image:
    """Add the reflection of a lamp, which slides over the sheet as it tilts."""
    height, width = sheet.shape[:2]
    x, y = np.linspace(-1, 1, width) - swings[0] / 2, np.linspace(-1, 1, height) - swings[1] / 2
    spot = np.outer(glare * np.exp(-12 * y**2), np.exp(-12 * x**2)).astype(np.uint8)
    return cv2.add(sheet, cv2.cvtColor(spot, cv2.COLOR_GRAY2BGR))


def _sheet_pixels(
    sheet: Array, view: Image, swings: Array, bend_axis: float, handling: Handling
) -> Array:
    """For each of the camera's pixels, the place on the sheet that its ray strikes."""
    height, width = view.shape[:2]
    coarse = (np.indices((height // 8, width // 8))[::-1] + 0.5) * 8
    rays = np.dstack([*coarse, np.full_like(coarse[0], FOCAL_LENGTH_PX)])
    rays -= (width / 2, height / 2, 0)
    rotation = cv2.Rodrigues(np.radians(handling.tilt_deg) * swings[:3] * (1, 1, 0.3))[0]
    centre = np.array([0, 0, FOCAL_LENGTH_PX]) + handling.shake_px * swings[3:6] * (1, 1, 2)
    rays, camera = rays @ rotation, -centre @ rotation

    half_size = np.array(sheet.shape[1::-1]) / 2
    across = np.array([np.cos(bend_axis), np.sin(bend_axis)])
    reach = half_size @ np.abs(across)
    depth = np.zeros(rays.shape[:2])
    for _ in range(6):
        places = camera[:2] + rays[..., :2] * ((depth - camera[2]) / rays[..., 2])[..., None]
        curl = np.minimum((places @ across / reach) ** 2, 1.5)
        depth = (depth + handling.bend * swings[6] * reach * curl) / 2
    return cv2.resize((places + half_size).astype(np.float32), (width, height))
