"""Follows faces from frame to frame, and picks the one that the door attends to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kioskd.detect.face import Box, Face

LOST_AFTER_S = 1.5  # a glance at a phone does not end a visit
MISSED_FOR_S = 0.3  # a face missed for a frame or two still stands before those behind it
MAX_STEP_WIDTHS = 1.0
MAX_GROWTH = 1.6
# Two people side by side must not take the door's attention from each other on every frame.
NEARER_BY = 1.1


@dataclass(eq=False)
class Track:
    face: Face
    seen_s: float


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._attended: Track | None = None

    def follow(self, faces: Sequence[Face], now_s: float) -> Track | None:
        """Continue or start a track for each face; return the nearest, if it is in this frame."""
        unmatched, present = list(self.tracks), []
        for face in sorted(faces, key=lambda face: -face.box.width):
            track = min(unmatched, key=lambda track: _step(track.face.box, face.box), default=None)
            if track and _step(track.face.box, face.box) <= MAX_STEP_WIDTHS:
                unmatched.remove(track)
                track.face, track.seen_s = face, now_s
            else:
                track = Track(face, now_s)
            present.append(track)
        self.tracks = present + [t for t in unmatched if now_s - t.seen_s < LOST_AFTER_S]
        recent = (track for track in self.tracks if now_s - track.seen_s < MISSED_FOR_S)
        self._attended = max(recent, key=self._nearness, default=None)
        return self._attended if self._attended in present else None

    def _nearness(self, track: Track) -> float:
        return track.face.box.width * (NEARER_BY if track is self._attended else 1)


def _step(before: Box, after: Box) -> float:
    """How far a face would have moved, in its own widths."""
    narrow, wide = sorted((before.width, after.width))
    if wide > narrow * MAX_GROWTH:
        return math.inf
    return math.dist(before.centre, after.centre) / wide
