"""Light and cameras, from first principles: exposure, a screen's glow, and near infrared."""

from typing import Literal

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.imaging.geometry import affine_matrix
from kioskd.lab.simulation import canvas
from kioskd.lab.simulation.head import Pose, draw_head
from kioskd.lab.simulation.person import GeneratedPerson
from kioskd.lab.simulation.scene import Stance

Surface = Literal["skin", "paper", "display"]

_LEVELS = np.arange(256, dtype=np.float32) / 255
LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)  # sRGB
ROOM_LAMP = np.array([0.5, -0.5, 0.7])  # above and to one side
DIFFUSE_SHARE = 0.5  # of the room's light, which comes from all around
GLASS_TO_SKIN = 0.12  # Glass reflects 4%, and skin about a third.
WALL_SHARE = 0.04  # The wall is five times as far from the screen as the face is.


def encoded(light: Array) -> Image:
    return np.searchsorted((LINEAR[1:] + LINEAR[:-1]) / 2, light).astype(np.uint8)


def exposed(view: Image, stops: float, balance: tuple[float, ...] = (1, 1, 1)) -> Image:
    """`balance` multiplies blue, green and red."""
    return cv2.LUT(view, encoded(LINEAR[None, :, None] * 2**stops * np.array(balance)))


def lit_by_screen(
    view: Image, glow: Array, colour: tuple[int, int, int] | None, surface: Surface
) -> Image:
    """`glow` is from `screen_glow`. The colour is red, green and blue."""
    if colour is None:
        return view
    light, added = LINEAR[view], glow[..., None] * LINEAR[list(colour[::-1])]
    return encoded(light + added * (GLASS_TO_SKIN / 3 if surface == "display" else light))


def screen_glow(
    view: Image, person: GeneratedPerson, stance: Stance, surface: Surface, strength: float
) -> Array:
    """The screen's light on each place, as a share of the room's, which is `strength` head on.

    A picture of the person is flat, whatever it shows. A head follows Lambert's law.
    """
    if surface != "skin":
        return np.full(view.shape[:2], strength, np.float32)
    down, across = np.gradient(cv2.GaussianBlur(person.depth, (0, 0), 2) * canvas.EYE_DISTANCE_PX)
    normals = np.dstack([-across, -down, np.ones_like(down)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    room = DIFFUSE_SHARE + (1 - DIFFUSE_SHARE) * np.maximum(normals @ ROOM_LAMP, 0)
    scale = stance.eye_distance_px / canvas.EYE_DISTANCE_PX
    placing = affine_matrix(scale, stance.between_eyes_px - scale * canvas.ORIGIN_PX)
    opacity = draw_head(person, Pose())[..., 3]
    on_head = (opacity * normals[..., 2] / room + (1 - opacity) * WALL_SHARE).astype(np.float32)
    return strength * cv2.warpAffine(on_head, placing, view.shape[1::-1], borderValue=WALL_SHARE)


def in_infrared(view: Image, zoom: float = 0.85, shift_px: complex = 30 + 8j) -> Image:
    """From a camera with a wider lens, beside the first. Red is the nearest band to infrared.

    Give it the view with any display drawn dark, as displays are there.
    """
    centre = complex(*view.shape[1::-1]) / 2
    placing = affine_matrix(zoom, centre * (1 - zoom) + shift_px)
    grey = cv2.warpAffine(view[..., 2], placing, view.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
