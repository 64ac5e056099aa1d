"""What should show around a head: the empty scene, keeping still. Lengths are in eye distances."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.empty_scene import Scene
from kioskd.liveness.motion import follow_corners
from kioskd.liveness.view import LEVELS_A_LOG, SAME_THING_LIKENESS, Head, View

GRID_PX = 3  # Neighbouring pixels say the same thing.
GRID = np.s_[::GRID_PX, ::GRID_PX]
HEAD_HALF_WIDTH, HEAD_HALF_HEIGHT, SHOULDERS = 1.6, 2.1, 1
BIG_HAIR = 1.45  # times the head's outline
CHEST, CHEST_HALF_WIDTH = 2.3, 1
REACH = 3.4
MIN_AREA = 0.3
LITTLE, MOST = 0.2, 0.6
SAME_COLOUR = 0.04 * LEVELS_A_LOG
MIN_SLIDING = 3  # corners
MARGIN = 0.07  # of the frame's width


class Showing(NamedTuple):
    hidden: list[bool]  # On the left and on the right: what is there is not the scene.
    open_overhead: bool  # The scene shows above the head.
    no_body: bool  # It shows where the chest should be.


class Background:
    def __init__(self, view: View, head: Head) -> None:
        self._view = view
        self._head = head
        height, width = view.grey.shape
        rows, columns = np.ogrid[:height:GRID_PX, :width:GRID_PX]
        self._x, self._y, self._near = self._places(columns, rows)
        # Long hair falls straight from the widest part of the head.
        outline = np.hypot(self._x / HEAD_HALF_WIDTH, np.minimum(self._y, 0) / HEAD_HALF_HEIGHT)
        self._outline = outline * (self._y < SHOULDERS)

    def against(self, scene: Scene) -> Showing:
        """Texture is trusted whatever the light. Colour can only speak for the scene."""
        same = self._view.likeness(scene.view)[GRID] > SAME_THING_LIKENESS
        expected, bare = scene.lasting[GRID], ~scene.view.textured[GRID]
        intruding = bare & self._view.textured[GRID] & ~same
        recoloured = cv2.absdiff(self._view.colour_logs[GRID], scene.view.colour_logs[GRID])
        showing = np.where(bare, (recoloured < SAME_COLOUR).all(axis=2), same)

        around = self._outline > 1
        beside = around & self._near
        hidden = [
            self._share(same, side & beside & expected) < LITTLE
            or self._share(same, around & expected) < LITTLE
            or self._share(intruding, side & beside) > MOST
            for side in (self._x < 0, self._x > 0)
        ]
        chest = (abs(self._x) < CHEST_HALF_WIDTH) & (self._y > CHEST)
        return Showing(
            hidden,
            open_overhead=self._share(showing, beside & (abs(self._x) < HEAD_HALF_WIDTH)) > MOST,
            no_body=self._share(same, chest & expected) > MOST / 2,
        )

    def sliding(self, earlier: View, camera_may_move: bool) -> list[bool] | None:
        """Which sides have slid, clear of the hair. None if all has, up to the frame's edge."""
        height, width = earlier.grey.shape
        clear = cv2.resize((self._outline > BIG_HAIR).astype(np.uint8), (width, height)) > 0
        motion = follow_corners(self._view, earlier, clear & self._view.textured)
        x, _, near = self._places(*motion.starts.T)
        at_margin = abs(motion.starts[:, 0] / width - 0.5) > 0.5 - MARGIN
        if camera_may_move and _mostly(motion.moved[at_margin], 1) and _mostly(motion.moved, 1):
            return None
        return [_mostly(motion.moved[side & near], MIN_SLIDING) for side in (x < 0, x > 0)]

    def _places(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        """From between the eyes: across, down, and whether that is within reach."""
        x, y, unit = self._head
        across, down = (columns - x) / unit, (rows - y) / unit
        return across, down, np.maximum(abs(across), -down) < REACH

    def _share(self, chosen: Array, zone: Array) -> float:
        """NaN, which fails every comparison, where the zone is too small to judge."""
        area = np.count_nonzero(zone)
        enough = area > MIN_AREA * (self._head.eye_distance / GRID_PX) ** 2
        return np.count_nonzero(chosen & zone) / area if enough else np.nan


def _mostly(moved: Array, at_least: int) -> bool:
    return bool(moved.sum() >= max(at_least, MOST * len(moved)))
