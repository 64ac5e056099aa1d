"""Tells a head standing in the scene from a picture held up in front of it.

The camera is fixed, so what lies beside a real head is the empty scene, and keeps still. A print
or a screen brings a background and a border of its own, and the hand that holds it shakes.
"""

from collections import deque
from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.background import Background
from kioskd.liveness.borders import BORDER_COVERAGE, Rectangle, find_borders
from kioskd.liveness.empty_scene import EmptyScene
from kioskd.liveness.view import Head, View, head_of, view_of

GLANCE_EVERY_S = 0.18
MEMORY_S = 2
GLANCES_BACK = 3
MIN_SUSPECT_SHARE = 0.25
MORE_THAN_A_HEAD, MORE_THAN_A_DOOR = 1.25, 1.7  # sides of a rectangle


class Glance(NamedTuple):
    at_s: float
    view: View
    suspect: bool


class Surround:
    """One for each camera, so that suspicion outlasts a track that is broken on purpose."""

    def __init__(self) -> None:
        self.empty = EmptyScene()
        self._glances: deque[Glance] = deque()

    @property
    def is_held(self) -> bool:
        suspect = sum(glance.suspect for glance in self._glances)
        return suspect >= MIN_SUSPECT_SHARE * len(self._glances)

    def observe(self, image: Image, face: Face, now_s: float) -> None:
        while self._glances and now_s - self._glances[0].at_s > MEMORY_S:
            self._glances.popleft()
        if self._glances and now_s - self._glances[-1].at_s < GLANCE_EVERY_S:
            return
        view = view_of(image)
        if self._glances and not view.is_sized_like(self._glances[-1].view):
            self._glances.clear()
        self._glances.append(Glance(now_s, view, self._is_suspect(view, head_of(image, face))))

    def _is_suspect(self, view: View, head: Head) -> bool:
        borders, background = find_borders(view, head), Background(view, head)
        scene, fixtures, stands_clear = self.empty.behind(view), borders, False
        if scene:
            new, showing = borders.new_since(view, scene.view), background.against(scene)
            rectangle, stands_clear = new.rectangle(), showing.open_overhead
            if showing.no_body and rectangle.sides_seen >= BORDER_COVERAGE:
                return True
            # A queue hides both sides too, but not the space overhead.
            if _is_framed(rectangle, [side and not stands_clear for side in showing.hidden]):
                return True
            fixtures = borders.without(new)
        if self._glances:
            earlier = self._glances[-min(GLANCES_BACK, len(self._glances))].view
            # Only the scene can tell a shaking camera from a screen that fills the frame.
            camera_may_move = scene.camera_moved if scene else not self.empty.was_seen
            sliding = None if stands_clear else background.sliding(earlier, camera_may_move)
            if _is_framed(borders.moved_since(view, earlier).rectangle(), sliding):
                return True
        # A screen on a stand keeps still, and may have been there long enough to be the scene.
        return fixtures.enclose_face()


def _is_framed(rectangle: Rectangle, foreign_sides: list[bool] | None) -> bool:
    """One clue is not enough: a passer-by hides one side, and a door that opens has an edge.

    With None, the change has a likely cause behind the visitor, or in a camera that shakes.
    """
    if foreign_sides is None:
        return rectangle.sides_seen >= MORE_THAN_A_DOOR
    sides = zip((rectangle.left, rectangle.right), foreign_sides, strict=True)
    walled_in = all(line.is_border or is_foreign for line, is_foreign in sides)
    return walled_in or rectangle.sides_seen >= MORE_THAN_A_HEAD
