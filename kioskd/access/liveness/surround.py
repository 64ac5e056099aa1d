"""Tells a head standing in the scene from a picture held up in front of it.

The camera is fixed, so what lies beside a real head is the empty scene, and keeps still. A print
or a screen brings a background and a border of its own, and the hand that holds it shakes.
"""

from collections import deque
from typing import NamedTuple

from kioskd.access.liveness.background import Background
from kioskd.access.liveness.borders import Borders
from kioskd.access.liveness.empty_scene import EmptyScene
from kioskd.access.liveness.view import UNMOVED_LIKENESS, Head, View
from kioskd.arrays import Array, Image
from kioskd.detect.face import Face

GLANCE_EVERY_S = 0.18
MEMORY_S = 2
GLANCES_BACK = 3
MIN_SUSPECT_SHARE = 0.25


class Glance(NamedTuple):
    at_s: float
    view: View
    suspect: bool


class Surround:
    """One for each camera, so that suspicion outlasts a track that is broken on purpose."""

    def __init__(self) -> None:
        self.scene = EmptyScene()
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
        view = View(image)
        if self._glances and not view.is_sized_like(self._glances[-1].view):
            self._glances.clear()
        self._glances.append(Glance(now_s, view, self._is_suspect(view, view.locate(face))))

    def _is_suspect(self, view: View, head: Head) -> bool:
        borders, background = Borders(view, head), Background(view, head)
        if (scene := self.scene.view) and scene.is_sized_like(view):
            likeness = view.likeness(scene)
            if _is_framed(borders, likeness, background.hidden_sides(scene, likeness)):
                return True
        if self._glances:
            earlier = self._glances[-min(GLANCES_BACK, len(self._glances))].view
            if _is_framed(borders, view.likeness(earlier), background.moving_sides(earlier)):
                return True
        return borders.enclose_face()


def _is_framed(borders: Borders, likeness: Array, foreign_sides: list[bool]) -> bool:
    """One clue is not enough: a passer-by hides one side, and a door that opens has an edge."""
    changed = likeness < UNMOVED_LIKENESS
    edges = borders.sides_in(changed)
    if all(edge or foreign for edge, foreign in zip(edges, foreign_sides, strict=True)):
        return True
    return any(edges) and borders.top_or_bottom_in(changed)
