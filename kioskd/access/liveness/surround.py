"""Tells a head standing in the scene from a picture held up in front of it.

The camera is fixed, so what lies beside a real head is the empty scene, and keeps still. A print
or a screen brings a background and a border of its own, and the hand that holds it shakes.
"""

from collections import deque
from typing import NamedTuple

from kioskd.access.liveness.background import Background, Clues
from kioskd.access.liveness.borders import BORDER_COVERAGE, Borders, find_borders, warm_up
from kioskd.access.liveness.empty_scene import EmptyScene
from kioskd.access.liveness.view import Head, View, head_of, view_of
from kioskd.arrays import Image
from kioskd.detect.face import Face

GLANCE_EVERY_S = 0.18
MEMORY_S = 2
GLANCES_BACK = 3
MIN_SUSPECT_SHARE = 0.25
# Of four sides. Fingers may cover parts of them, and a head and shoulders reach about 1.6.
MIN_RECTANGLE_SIDES = 2.3
MIN_END_COVERAGE = 0.5


class Glance(NamedTuple):
    at_s: float
    view: View
    suspect: bool


class Surround:
    """One for each camera, so that suspicion outlasts a track that is broken on purpose."""

    def __init__(self) -> None:
        self.empty = EmptyScene()
        self._glances: deque[Glance] = deque()
        warm_up()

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
        if scene := self.empty.behind(view):
            clues = background.against(scene)
            if _is_framed(borders.new_since(view, scene.view), clues):
                return True
            if clues.open_overhead:
                return False
        if self._glances:
            earlier = self._glances[-min(GLANCES_BACK, len(self._glances))].view
            # Only the scene can tell a shaking camera from a screen that fills the frame.
            camera_may_move = scene.camera_moved if scene else not self.empty.was_seen
            moving = background.since(earlier, camera_may_move)
            if moving and _is_framed(borders.moved_since(view, earlier), moving):
                return True
        return borders.enclose_face()


def _is_framed(borders: Borders, clues: Clues) -> bool:
    """One clue is not enough: a passer-by hides one side, and a door that opens has an edge."""
    lines, (top, bottom) = borders.sides(), borders.top_and_bottom()
    sides = [
        max(line.coverage, BORDER_COVERAGE * foreign)
        for line, foreign in zip(lines, clues.foreign, strict=True)
    ]
    ends = top.coverage, bottom.coverage
    if sum((*sides, *ends)) >= MIN_RECTANGLE_SIDES and max(ends) >= MIN_END_COVERAGE:
        return True
    if clues.no_body and any(line.is_border for line in (*lines, bottom)):
        return True
    # A queue fills both sides too, but not the space overhead.
    return min(sides) >= BORDER_COVERAGE and not clues.open_overhead
