"""Tells a head standing in the scene from a picture held up in front of it.

The camera is fixed, so what lies beside a real head is the empty scene, and keeps still. A print
or a screen brings a background and a border of its own, and the hand that holds it shakes.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from kioskd.access.liveness.borders import Borders, Head
from kioskd.access.liveness.empty_scene import EmptyScene
from kioskd.access.liveness.view import View
from kioskd.arrays import Array, Image
from kioskd.detect.face import Face

GLANCE_EVERY_S = 0.18
MEMORY_S = 2
MIN_SUSPECT_SHARE = 0.25
UNMOVED_LIKENESS = 0.8  # lost by a shift of a four-hundredth of the frame
SAME_THING_LIKENESS = 0.5
MIN_SHOWING_SHARE = 0.3
# In eye distances from between the eyes, with room for hair and hats.
HALF_WIDTH, CROWN, SHOULDERS, NEARBY = 2.0, -2.6, 1.3, 3.6
MIN_TEXTURED_AREA = 0.5


class Glance(NamedTuple):
    at_s: float
    view: View
    clear: Array  # where the visitor is not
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
        x, y = face.eyes.mean(axis=0) * view.scale
        head = Head(x, y, face.eye_distance_px * view.scale)
        zones = Zones(view, head)
        self._glances.append(Glance(now_s, view, zones.clear, self._suspect(view, head, zones)))

    def _suspect(self, view: View, head: Head, zones: "Zones") -> bool:
        borders = Borders(view, head)
        if borders.enclose_face():
            return True
        if scene := self.scene.view:
            likeness = view.likeness(scene)
            if borders.surround_face(likeness < SAME_THING_LIKENESS):
                return True
            if zones.are_lost(scene.textured, likeness > SAME_THING_LIKENESS):
                return True
        if not self._glances:
            return False
        earlier = self._glances[0]
        unmoved = view.likeness(earlier.view) > UNMOVED_LIKENESS
        background = earlier.view.textured & earlier.clear
        return borders.surround_face(~unmoved) or zones.are_lost(background, unmoved)


class Zones:
    """The parts of a view in which the background should show."""

    def __init__(self, view: View, head: Head) -> None:
        rows, columns = np.indices(view.logs.shape, sparse=True)
        x, y = (columns - head.x) / head.eye_distance, (rows - head.y) / head.eye_distance
        self.clear = ((abs(x) > HALF_WIDTH) | (y < CROWN)) & (y < SHOULDERS)
        near = self.clear & (abs(x) < NEARBY) & (y > -NEARBY)
        self._around = [
            near & (x < -HALF_WIDTH),
            near & (x > HALF_WIDTH),
            near & (abs(x) <= HALF_WIDTH),
        ]
        self._min_area = MIN_TEXTURED_AREA * head.eye_distance**2

    def are_lost(self, expected: Array, showing: Array) -> bool:
        """On every side of the head, or throughout. A passer-by hides one side only."""

        def shows(zone: Array) -> bool | None:
            wanted = zone & expected
            area = np.count_nonzero(wanted)
            if area < self._min_area:
                return None
            return bool(np.count_nonzero(wanted & showing) > MIN_SHOWING_SHARE * area)

        around = [shows(zone) for zone in self._around]
        return (around.count(False) >= 2 and True not in around) or shows(self.clear) is False
