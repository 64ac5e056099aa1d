"""Tells a head standing in the doorway from a picture held up in front of it.

A print or a screen has a border, hides what is beside the head, and shakes with the hand.
"""

import math
from collections import deque
from typing import NamedTuple

from kioskd.arrays import Array
from kioskd.liveness.borders import (
    BORDER_COVERAGE,
    MORE_THAN_A_DOOR,
    MORE_THAN_A_HEAD,
    Rectangle,
    find_borders,
)
from kioskd.liveness.comparison import SceneComparison
from kioskd.liveness.cue import Evidence, Glance, Sighting
from kioskd.liveness.motion import follow_corners
from kioskd.liveness.scene import Scene
from kioskd.liveness.small_frame import Head, SmallFrame
from kioskd.liveness.zones import REACH, Zones

MEMORY_S = 2
GLANCES_BACK = 3  # about half a second, in which even a steady hand drifts
MIN_SUSPECT_SHARE = 0.25  # A border shows in only some glances, and a real head's in almost none.
LITTLE, MOST = 0.2, 0.6
MIN_SLIDING = 3  # corners: one or two may be a leaf, or a slip of the tracking
MARGIN = 0.07  # of the frame's width, at each side


class _Noted(NamedTuple):
    at_s: float
    frame: SmallFrame
    head: Head
    suspect: bool


class Framing:
    """One for each camera, so that suspicion outlasts a track that is broken on purpose."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._noted: deque[_Noted] = deque()
        self._evidence = Evidence.NONE

    def forget_old(self, now_s: float) -> None:
        while self._noted and now_s - self._noted[0].at_s > MEMORY_S:
            self._noted.popleft()

    def observe(self, sighting: Sighting) -> Evidence:
        glance, noted = sighting.glance, self._noted
        if glance is None:
            return self._evidence
        if noted and not glance.frame.is_sized_like(noted[0].frame):
            noted.clear()
        noted.append(_Noted(sighting.at_s, glance.frame, glance.head, self._is_suspect(glance)))
        # A framed poster casts no suspicion on the visitor beside it.
        reach_px = REACH * glance.head.eye_distance
        here = [
            each.suspect for each in noted if math.dist(each.head[:2], glance.head[:2]) < reach_px
        ]
        held = sum(here) >= MIN_SUSPECT_SHARE * len(here)
        self._evidence = Evidence.AGAINST if held else Evidence.NONE
        return self._evidence

    def _is_suspect(self, glance: Glance) -> bool:
        frame, zones = glance.frame, glance.zones
        borders, behind = find_borders(frame, glance.head), self._scene.behind(glance)
        fixed, stands_clear = borders, False
        if behind and behind.comparison.shown < MOST and self._scene.is_unconfirmed_behind(glance):
            behind = None
        if behind:
            comparison = behind.comparison
            new = borders.new_since(frame, behind.known.frame)
            rectangle = new.rectangle()
            stands_clear = zones.share(comparison.showing, zones.overhead) > MOST
            no_body = zones.share(comparison.same_texture, zones.chest & comparison.textured)
            if no_body > MOST / 2 and rectangle.sides_seen >= BORDER_COVERAGE:
                return True
            # A queue hides both sides too, but not the space overhead.
            hidden = [side and not stands_clear for side in _hidden_sides(comparison, zones)]
            # With the doorway in place on both sides, a scrap of edge is no top to a picture.
            has_corner = rectangle.top.is_border or rectangle.sides_seen >= MORE_THAN_A_DOOR
            if _is_framed(rectangle, hidden) and (any(hidden) or has_corner):
                return True
            fixed = borders.without(new)
        if self._noted:
            earlier = self._noted[-min(GLANCES_BACK, len(self._noted))].frame
            # Only the scene can tell a shaking camera from a screen that fills the frame.
            camera_may_move = not self._scene.was_seen_dark
            if behind:
                camera_may_move = behind.comparison.is_in_place or behind.comparison.shown > MOST
            sliding = None if stands_clear else _sliding_sides(glance, earlier, camera_may_move)
            if _is_framed(borders.moved_since(frame, earlier).rectangle(), sliding):
                return True
        # A screen on a stand keeps still, and may have been there since the door started.
        return fixed.enclose_face()


def _hidden_sides(comparison: SceneComparison, zones: Zones) -> list[bool]:
    """By texture alone, which holds in any light."""
    return [
        zones.share(comparison.same_texture, side & comparison.textured) < LITTLE
        or zones.share(comparison.intruding, side) > MOST
        for side in (zones.left, zones.right)
    ]


def _sliding_sides(glance: Glance, earlier: SmallFrame, camera_may_move: bool) -> list[bool] | None:
    """Which sides have slid, clear of the hair. None if all has, up to the frame's edge."""
    frame, zones = glance.frame, glance.zones
    motion = follow_corners(frame, earlier, zones.clear_of_hair & frame.textured)
    x, _, near = zones.places(*motion.starts.T)
    at_margin = abs(motion.starts[:, 0] / frame.grey.shape[1] - 0.5) > 0.5 - MARGIN
    if camera_may_move and _mostly(motion.moved[at_margin], 1) and _mostly(motion.moved, 1):
        return None
    return [_mostly(motion.moved[side & near], MIN_SLIDING) for side in (x < 0, x > 0)]


def _mostly(moved: Array, at_least: int) -> bool:
    return bool(moved.sum() >= max(at_least, MOST * len(moved)))


def _is_framed(rectangle: Rectangle, foreign_sides: list[bool] | None) -> bool:
    """One clue is not enough: a passer-by hides one side, and a door that opens has an edge.

    With None, the change has a likely cause behind the visitor, or in a camera that shakes.
    """
    if foreign_sides is None:
        has_end = rectangle.top.is_border or rectangle.bottom.is_border  # Two uprights are a door.
        return has_end and rectangle.sides_seen >= MORE_THAN_A_DOOR
    sides = zip((rectangle.left, rectangle.right), foreign_sides, strict=True)
    walled_in = all(line.is_border or is_foreign for line, is_foreign in sides)
    return walled_in or rectangle.sides_seen >= MORE_THAN_A_HEAD
