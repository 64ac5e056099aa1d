"""Follows faces from frame to frame, and picks the one that the door attends to."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import permutations

from kioskd.detect.face import Box, Face
from kioskd.liveness.fixtures import Stillness

LOST_AFTER_S = 1.5  # a glance at a phone does not end a visit
MISSED_FOR_S = 0.3  # a face missed for a frame or two still stands before those behind it
MAX_STEP_WIDTHS = 1.0
MAX_GROWTH = 1.6
# Two people side by side must not take the door's attention from each other on every frame.
NEARER_BY = 1.1
# Where a badge hangs, and how large a face on a shirt can be, in widths of the wearer's face.
CHEST_BELOW, CHEST_BESIDE, MAX_PRINTED_SIZE = 1.0, 1.2, 1.7


@dataclass(eq=False)
class Track:
    face: Face
    seen_s: float
    stillness: Stillness = Stillness.MOVING
    wearer: "Track | None" = None  # on whose chest this face has been seen


class Tracker:
    def __init__(self, min_face_px: int) -> None:
        self.tracks: list[Track] = []
        self._min_face_px = min_face_px
        self._attended: Track | None = None

    def follow(self, faces: Mapping[Face, Stillness], now_s: float) -> None:
        """Continue or start a track for each face."""
        unmatched, present = list(self.tracks), []
        for face in sorted(faces, key=lambda face: -face.box.width):
            track = min(unmatched, key=lambda track: _step(track.face.box, face.box), default=None)
            if track and _step(track.face.box, face.box) <= MAX_STEP_WIDTHS:
                unmatched.remove(track)
                track.face, track.seen_s = face, now_s
            else:
                track = Track(face, now_s)
            track.stillness = faces[face]
            present.append(track)
        for upper, lower in permutations(present, 2):
            if self._is_near(upper) and _is_on_chest(lower.face.box, upper.face.box):
                lower.wearer = upper
        self.tracks = present + [t for t in unmatched if now_s - t.seen_s < LOST_AFTER_S]

    def attend(self, decided: Collection[Track], now_s: float) -> Track | None:
        """The nearest face that moves and awaits its verdict, if it is in this frame."""

        def claim_to_attention(track: Track) -> tuple[bool, bool, bool, bool, float]:
            width = track.face.box.width * (NEARER_BY if track is self._attended else 1)
            moves, waits = track.stillness is Stillness.MOVING, track not in decided
            return self._is_near(track), moves, waits, track.wearer is None, width

        recent = (track for track in self.tracks if now_s - track.seen_s < MISSED_FOR_S)
        self._attended = max(recent, key=claim_to_attention, default=None)
        return self._attended if self._attended and self._attended.seen_s == now_s else None

    def _is_near(self, track: Track) -> bool:
        return track.face.box.width >= self._min_face_px


def _is_on_chest(lower: Box, upper: Box) -> bool:
    across, down = (a - b for a, b in zip(lower.centre, upper.centre, strict=True))
    return (
        down > CHEST_BELOW * upper.width
        and abs(across) < CHEST_BESIDE * upper.width
        and lower.width < MAX_PRINTED_SIZE * upper.width
    )


def _step(before: Box, after: Box) -> float:
    """How far a face would have moved, in its own widths."""
    narrow, wide = sorted((before.width, after.width))
    if wide > narrow * MAX_GROWTH:
        return math.inf
    return math.dist(before.centre, after.centre) / wide
