"""Faces that never move: posters, busts, and patterns that the detector takes for one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Box, Face

PATCH_PX = 24  # Coarse enough to average a sensor's noise away.
# Correlations. The first is a shift of about 0.5% of the face's width. A known fixture is allowed
# more, for the day's light and for passing shadows.
UNMOVED, SAME_FIXTURE = 0.996, 0.93
NOISE_LEVELS = 1.2  # what a dim picture differs by in a patch, however faint the face
SAME_PLACE = 0.4  # an overlap, which allows for the detector's jitter
CHECK_EVERY_S = 0.15  # so that a faster camera costs no more
STILL_AFTER_S = 0.5
FIXTURE_AFTER_S = 6  # longer than a try, so that a photo on a stand is denied before it is ignored
MAX_POSTER_SHARE = 1 / 3  # of the frame's width. A larger face is at the camera, not on a wall.
FORGET_AFTER_S, FORGET_FIXTURE_AFTER_S = 3, 24 * 3600  # A poster is unseen through the night.
MAX_REMEMBERED = 32


class Stillness(Enum):
    MOVING = auto()
    STILL = auto()
    ALWAYS_THERE = auto()  # still since the camera's first frame, so it never arrived
    FIXTURE = auto()


@dataclass(eq=False)
class _Spot:
    box: Box
    patch: Array
    since_s: float
    seen_s: float

    @property
    def is_fixture(self) -> bool:
        return self.seen_s - self.since_s >= FIXTURE_AFTER_S

    def is_unmoved_in(self, image: Image) -> bool:
        patch = _patch(image, self.box)
        likeness = self.patch @ patch / (np.linalg.norm(self.patch) * np.linalg.norm(patch) + 1e-6)
        needed = SAME_FIXTURE if self.is_fixture else UNMOVED
        return bool(likeness > needed or (patch - self.patch).std() < NOISE_LEVELS)


class Fixtures:
    def __init__(self) -> None:
        self._spots: list[_Spot] = []
        self._stillness: dict[Face, Stillness] = {}
        self._first_frame_s = math.inf

    def stillness(self, face: Face) -> Stillness:
        return self._stillness.get(face, Stillness.MOVING)

    def see(self, image: Image, faces: Sequence[Face], now_s: float) -> None:
        self._first_frame_s = min(self._first_frame_s, now_s)
        self._spots = [
            spot
            for spot in sorted(self._spots, key=lambda spot: spot.is_fixture)[-MAX_REMEMBERED:]
            if now_s - spot.seen_s < (FORGET_FIXTURE_AFTER_S if spot.is_fixture else FORGET_AFTER_S)
        ]
        self._stillness = {
            face: self._judge(image, self._spot(image, face, now_s)) for face in faces
        }

    def _spot(self, image: Image, face: Face, now_s: float) -> _Spot:
        for spot in [spot for spot in self._spots if spot.box.overlap(face.box) > SAME_PLACE]:
            if now_s - spot.seen_s < CHECK_EVERY_S and not spot.is_fixture:
                return spot
            if spot.is_unmoved_in(image):
                spot.seen_s = now_s
                return spot
            if not spot.is_fixture:  # A fixture is only hidden for the moment.
                self._spots.remove(spot)
        self._spots.append(_Spot(face.box, _patch(image, face.box), now_s, now_s))
        return self._spots[-1]

    def _judge(self, image: Image, spot: _Spot) -> Stillness:
        if spot.is_fixture:
            return Stillness.FIXTURE
        if spot.seen_s - spot.since_s < STILL_AFTER_S:
            return Stillness.MOVING
        never_arrived = spot.since_s - self._first_frame_s < STILL_AFTER_S
        on_the_wall = spot.box.width < MAX_POSTER_SHARE * image.shape[1]
        return Stillness.ALWAYS_THERE if never_arrived and on_the_wall else Stillness.STILL


def _patch(image: Image, box: Box) -> Array:
    side = 4 * PATCH_PX
    scale = side / box.width
    placing = np.array([[scale, 0, -scale * box.x], [0, scale, -scale * box.y]])
    cut = cv2.warpAffine(image, placing, (side, side), borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(cut, cv2.COLOR_BGR2GRAY).astype(np.float32)
    patch = cv2.resize(grey, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA).ravel()
    return patch - patch.mean()
