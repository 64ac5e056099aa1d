"""What should show around a head: the empty scene, keeping still. Lengths are in eye distances."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.access.liveness.empty_scene import Scene
from kioskd.access.liveness.motion import follow_corners
from kioskd.access.liveness.view import LEVELS_A_LOG, SAME_THING_LIKENESS, Head, View
from kioskd.arrays import Array

GRID_PX = 3  # Neighbouring pixels say the same thing.
GRID = np.s_[::GRID_PX, ::GRID_PX]
HEAD_HALF_WIDTH, HEAD_HALF_HEIGHT, SHOULDERS = 1.6, 2.1, 1.5
CHEST, CHEST_HALF_WIDTH = 2.3, 1
MIN_AREA = 0.3
# How far each zone reaches, and how much of the scene must show in it. Big hair may fill most of
# the nearer, but only a rectangle fills its corners.
NEAR, NEAR_SHARE = 2.1, 0.15
FAR, FAR_SHARE = 3.2, 0.25
MOST = 0.6
SAME_COLOUR = 0.04 * LEVELS_A_LOG

BEYOND_HAIR = 1.2  # times the head's outline
MIN_SLIDING = 3
MARGIN = 0.07  # of the frame's width


class Clues(NamedTuple):
    foreign: list[bool]  # On the left and on the right: what is there is not the scene.
    open_overhead: bool = False  # The scene shows above the head.
    no_body: bool = False  # It shows where the chest should be.


class Background:
    def __init__(self, view: View, head: Head) -> None:
        self._view = view
        self._head = head
        height, width = view.grey.shape
        rows, columns = np.ogrid[:height:GRID_PX, :width:GRID_PX]
        self._x, self._y, self._reach = self._places(columns, rows)
        # Long hair falls straight from the widest part of the head.
        outline = np.hypot(self._x / HEAD_HALF_WIDTH, np.minimum(self._y, 0) / HEAD_HALF_HEIGHT)
        self._outline = outline * (self._y < SHOULDERS)

    def against(self, scene: Scene) -> Clues:
        """Texture is trusted whatever the light. Colour can only speak for the scene."""
        same = self._view.likeness(scene.view)[GRID] > SAME_THING_LIKENESS
        expected, bare = scene.lasting[GRID], ~scene.view.textured[GRID]
        intruding = bare & self._view.textured[GRID] & ~same
        recoloured = cv2.absdiff(self._view.colour_logs[GRID], scene.view.colour_logs[GRID])
        showing = np.where(bare, (recoloured < SAME_COLOUR).all(axis=2), same)

        around = self._outline > 1
        near, far = around & (self._reach < NEAR), around & (self._reach < FAR)
        sides = self._x < 0, self._x > 0
        foreign = [
            self._share(same, side & near & expected) < NEAR_SHARE
            or self._share(same, side & far & expected) < FAR_SHARE
            or self._share(same, around & expected) < FAR_SHARE
            or self._share(intruding, side & far) > MOST
            for side in sides
        ]
        overhead = far & (abs(self._x) < HEAD_HALF_WIDTH)
        chest = (abs(self._x) < CHEST_HALF_WIDTH) & (self._y > CHEST)
        return Clues(
            foreign,
            open_overhead=self._share(showing, overhead) > MOST,
            no_body=self._share(same, chest & expected) > MOST / 2,
        )

    def since(self, earlier: View, camera_may_move: bool) -> Clues | None:
        """Which sides have slid. None if all has, up to the frame's edge: the camera moved."""
        height, width = earlier.grey.shape
        beyond_hair = (self._outline > BEYOND_HAIR).astype(np.uint8)
        where = (cv2.resize(beyond_hair, (width, height)) > 0) & self._view.textured
        motion = follow_corners(self._view, earlier, where)
        at_margin = motion.moved[abs(motion.starts[:, 0] / width - 0.5) > 0.5 - MARGIN]
        reaches_edge = at_margin.sum() > MOST * len(at_margin)
        if camera_may_move and reaches_edge and motion.common_move() is not None:
            return None
        x, _, reach = self._places(*motion.starts.T)
        sides = (motion.moved[side & (reach < FAR)] for side in (x < 0, x > 0))
        return Clues([moved.sum() >= max(MIN_SLIDING, MOST * len(moved)) for moved in sides])

    def _places(self, columns: Array, rows: Array) -> tuple[Array, Array, Array]:
        """From between the eyes: across, down, and the size of a square that reaches there."""
        x, y, unit = self._head
        across, down = (columns - x) / unit, (rows - y) / unit
        return across, down, np.maximum(abs(across), -down - 0.3)

    def _share(self, chosen: Array, zone: Array) -> float:
        """NaN, which fails every comparison, where the zone is too small to judge."""
        area = np.count_nonzero(zone)
        enough = area > MIN_AREA * (self._head.eye_distance / GRID_PX) ** 2
        return np.count_nonzero(chosen & zone) / area if enough else np.nan
