"""What the camera sees when nobody is there."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.liveness.motion import follow_corners
from kioskd.liveness.view import SAME_THING_LIKENESS, View, view_of

# A screen held up before its video shows a face must not become the scene.
SETTLED_AFTER_S = 8
STILL_SHARE = 0.6
DARK_LEVEL, LIGHTS_ON_RATIO = 20, 3
MARGINS = np.s_[:, :20], np.s_[:, -20:], np.s_[:20]


class Scene(NamedTuple):
    view: View
    lasting: Array  # the pixels whose texture stays, unlike that of noise, leaves or traffic
    camera_moved: bool = False


class EmptyScene:
    """Believes the first view at once, and a later one when it has lasted."""

    def __init__(self) -> None:
        self._scene: Scene | None = None
        self._candidate: View | None = None
        self._candidate_since_s = -math.inf

    @property
    def was_seen(self) -> bool:
        return self._scene is not None

    def see(self, image: Image, now_s: float) -> None:
        if now_s - self._candidate_since_s < SETTLED_AFTER_S:
            return
        view, before = view_of(image), self._candidate
        self._candidate, self._candidate_since_s = view, now_s
        if before is None or not view.is_sized_like(before):
            self._scene = Scene(view, view.textured)
            return
        same = before.likeness(view) > SAME_THING_LIKENESS
        if (same | ~(before.textured | view.textured)).mean() > STILL_SHARE:
            self._scene = Scene(before, before.textured & same)

    def behind(self, view: View) -> Scene | None:
        """The scene, moved along with a camera that shakes or was nudged."""
        if self._scene is None:
            return None
        empty, lasting, _ = self._scene
        if not view.is_sized_like(empty) or _lights_came_on(empty, view):
            return None
        move = follow_corners(empty, view, lasting).common_move()
        if move is None:
            return self._scene
        small, lasting = (
            cv2.warpAffine(picture, move, view.grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            for picture in (empty.small, lasting.astype(np.uint8))
        )
        return Scene(View(small), lasting > 0, camera_moved=True)


def _lights_came_on(before: View, after: View) -> bool:
    """A screen in the dark lights only its own part of the frame."""
    return bool(before.grey.mean() < DARK_LEVEL) and all(
        after.grey[margin].mean() > LIGHTS_ON_RATIO * before.grey[margin].mean()
        for margin in MARGINS
    )
