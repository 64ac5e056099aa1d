"""Faces in still photos, and who they are."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from kioskd.access.quality import is_clear_view
from kioskd.arrays import Image
from kioskd.choices import DEFAULT_DETECTOR, STILL_MIN_FACE_PX, Detector
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.photos import read_photo, read_reduced
from kioskd.match.gallery import Match
from kioskd.store.templates import Templates

SEARCHED_SIDE_PX = 4096
CORES = min(numba.config.NUMBA_DEFAULT_NUM_THREADS, 4)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Still:
    image: Image
    shrink: int  # The file is this many times larger than `image`.
    faces: list[Face]
    matches: list[Match] | None
    ms: float

    def described(self) -> list[dict[str, Any]]:
        """Each face, in the file's own pixels."""
        faces: list[dict[str, Any]] = [
            {
                "box": [round(value * self.shrink) for value in face.box],
                "score": round(face.score, 2),
                "eyes": ((face.eyes.astype(float) + 0.5) * self.shrink - 0.5).round(1).tolist(),
            }
            for face in self.faces
        ]
        for face, match in zip(faces, self.matches or (), strict=False):
            face |= {"person": match.person, "nearest": match.nearest}
            face["similarity"] = round(match.similarity, 3)
        return faces


class StillReader:
    """Unless `min_face_px` is given, a huge photo is searched at a half or a third of its size."""

    def __init__(
        self,
        method: Detector = DEFAULT_DETECTOR,
        min_face_px: int | None = None,
        skin_gate: bool = False,
        templates: Templates | None = None,
        threads: int = CORES,
    ) -> None:
        self._finder = FaceFinder(method, min_face_px or STILL_MIN_FACE_PX, skin_gate, threads)
        self._full_size = min_face_px is not None
        self._templates = templates

    def read(self, path: Path) -> Still:
        photo = (read_photo(path), 1) if self._full_size else read_reduced(path, SEARCHED_SIDE_PX)
        with event.install_recorder("numba:compiler_lock") as compiling:
            still = self.examine(*photo)
        # A kernel's first use compiles or loads it, which is no part of a photo's time.
        return self.examine(*photo) if compiling.buffer else still

    def examine(self, image: Image, shrink: int = 1) -> Still:
        began_s = time.perf_counter()
        faces, matches = self._finder.find(image), None
        if self._templates:
            named = zip(self._templates.gallery.identify_all(image, faces), faces, strict=True)
            matches = [_as_at_a_door(match, image, face) for match, face in named]
        return Still(image, shrink, faces, matches, 1000 * (time.perf_counter() - began_s))


def _as_at_a_door(match: Match, image: Image, face: Face) -> Match:
    if match.person is None or is_clear_view(image, face):
        return match
    return match._replace(person=None, reason="unknown_face")
