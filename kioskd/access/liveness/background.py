"""What should show beside a head: the empty scene, keeping still. Lengths are in eye distances."""

import cv2
import numpy as np

from kioskd.access.liveness.view import Head, View
from kioskd.arrays import Array

GRID_PX = 3  # Neighbouring pixels say the same thing.
HEAD_HALF_WIDTH, HEAD_HALF_HEIGHT, SHOULDERS = 1.6, 2.1, 1.5
# How far each zone reaches, and how much of the scene must show in it. Big hair may fill most of
# the nearer, but only a rectangle fills its corners.
NEAR, NEAR_SHARE = 2.1, 0.15
FAR, FAR_SHARE = 3.2, 0.25
MIN_TEXTURED_AREA = 0.3
SAME_THING_LIKENESS = 0.5

BEYOND_HAIR = 1.25  # times the head's outline
TRACKED_A_SIDE, MIN_TRACKED = 24, 6
TRACKING_WINDOW_PX = (11, 11)
MIN_SHIFT_PX = 0.25
MIN_MOVING_SHARE = 0.5


class Background:
    def __init__(self, view: View, head: Head) -> None:
        self._view = view
        rows, columns = (np.indices(view.logs[::GRID_PX, ::GRID_PX].shape) * GRID_PX).reshape(2, -1)
        x, y = (columns - head.x) / head.eye_distance, (rows - head.y) / head.eye_distance
        # Long hair falls straight from the widest part of the head.
        outline = np.hypot(x / HEAD_HALF_WIDTH, np.minimum(y, 0) / HEAD_HALF_HEIGHT)
        clear = (outline > 1) & (y < SHOULDERS)
        self._places = rows[clear], columns[clear]
        self._reach = np.maximum(abs(x), -y - 0.3)[clear]
        self._sides = x[clear] < 0, x[clear] > 0
        self._beyond_hair = outline[clear] > BEYOND_HAIR
        self._min_places = MIN_TEXTURED_AREA * (head.eye_distance / GRID_PX) ** 2

    def hidden_sides(self, scene: View, likeness: Array) -> list[bool]:
        """Whether the scene is hidden on the left of the head, and on its right."""
        expected = scene.textured[self._places]
        showing = likeness[self._places] > SAME_THING_LIKENESS

        def is_hidden(zone: Array, share: float) -> bool:
            zone = zone & expected
            return bool(zone.sum() > self._min_places and showing[zone].mean() < share)

        throughout = is_hidden(expected, FAR_SHARE)
        return [
            throughout
            or is_hidden(side & (self._reach < NEAR), NEAR_SHARE)
            or is_hidden(side & (self._reach < FAR), FAR_SHARE)
            for side in self._sides
        ]

    def moving_sides(self, earlier: View) -> list[bool]:
        """Whether the texture on the left of the head has slid since then, and on its right."""
        usable = self._beyond_hair & (self._reach < FAR) & self._view.textured[self._places]
        change = cv2.blur(cv2.absdiff(self._view.grey, earlier.grey), TRACKING_WINDOW_PX)
        return [self._has_slid(side & usable, earlier, change) for side in self._sides]

    def _has_slid(self, zone: Array, earlier: View, change: Array) -> bool:
        chosen = np.flatnonzero(zone)
        if len(chosen) < max(self._min_places, MIN_TRACKED):
            return False
        chosen = chosen[np.linspace(0, len(chosen) - 1, TRACKED_A_SIDE).astype(int)]
        rows, columns = (axis[chosen] for axis in self._places)
        here = np.column_stack([columns, rows]).astype(np.float32)
        there, found, misfit = cv2.calcOpticalFlowPyrLK(
            self._view.grey, earlier.grey, here, here.copy(), winSize=TRACKING_WINDOW_PX, maxLevel=2
        )
        # A shift counts only where it explains the change. Noise and shadows are not explained.
        explained = (found & (misfit < 0.6 * change[rows, columns, None] - 0.3)).ravel()
        slid = explained & (np.hypot(*(there - here).T) > MIN_SHIFT_PX)
        return bool(slid.mean() > MIN_MOVING_SHARE)
