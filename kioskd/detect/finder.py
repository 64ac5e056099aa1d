"""Faces in a picture: a detector proposes windows, which the landmark cascade checks and fits."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.choices import DEFAULT_DETECTOR, DEFAULT_MIN_FACE_PX, Detector
from kioskd.detect import cascade
from kioskd.detect.cascade import strongest
from kioskd.detect.face import Box, Face
from kioskd.detect.haar import Haar
from kioskd.detect.skin import Skin
from kioskd.detect.snow import OPEN_GATE, WINDOW_PX, Snow, face_sizes
from kioskd.detect.stages import Landmarks, load_landmarks, windows_of
from kioskd.imaging.geometry import as_points
from kioskd.imaging.pyramid import Pyramid
from kioskd.tables import SHIPPED_MODELS

Result = TypeVar("Result")

MASKED_PREFIX = "masked-"  # Names the files of the cascades for a face whose lower half is covered.
MASKED_FROM_PX = 40
SAME_FACE_REACH = 0.5
FOLLOWED_SCORE = 4.0  # Stands in for the SNoW score of a face that was there a moment ago.
# Work is cut into the same pieces for any number of threads, so the results are the same too.
WINDOWS_PER_JOB = 48
FACES_PER_JOB = 2
# Below this many pixels in the first level, waking a thread costs more than it saves.
THREADED_FROM_PX = 60_000


class FaceFinder:
    def __init__(
        self,
        method: Detector = DEFAULT_DETECTOR,
        min_face_px: int = DEFAULT_MIN_FACE_PX,
        skin_gate: bool = False,
        threads: int = 1,
        models: Path = SHIPPED_MODELS,
    ) -> None:
        cv2.setNumThreads(1)  # Its pool spins between calls that each take microseconds.
        self.min_face_px = min_face_px
        self.landmarks = load_landmarks(models)
        self._method = method
        self._snow = Snow.load(models / "snow.npz")
        # Models trained before there were masked cascades lack them.
        masked = models if (models / f"{MASKED_PREFIX}snow.npz").exists() else SHIPPED_MODELS
        self._masked_snow = Snow.load(masked / f"{MASKED_PREFIX}snow.npz")
        self._masked_checks = Landmarks.load(masked / f"{MASKED_PREFIX}landmarks.npz")
        self._haar = Haar() if method == "haar" else None
        self._skin = Skin(models / "skin.npz") if skin_gate or method == "skin" else None
        self._helpers = threads - 1
        self._pool = ThreadPoolExecutor(threads, "finder")  # It starts a thread only when needed.

    def warm_up(self) -> None:
        """Compile the kernels, or load them from their cache."""
        side = 2 * self.min_face_px
        image = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)
        self.find(image)  # It has no face, so the masked cascade runs too.
        pyramid = Pyramid(image)
        self._fitted(pyramid, self.landmarks.start(np.ones((1, 4), np.float32)), np.ones(1, "f4"))

    def find(self, image: Image) -> list[Face]:
        """Every bare face, the largest first. Where there is none, every masked one."""
        pyramid = Pyramid(image)
        return self._fitted(pyramid, *self.locate(image, pyramid))

    def follow(self, image: Image, faces: Sequence[Face]) -> list[Face]:
        """The same faces in a later frame, without a search. Those that have gone are left out."""
        pyramid = Pyramid(image)
        windows = np.array(
            [(*face.box.centre, face.box.width, FOLLOWED_SCORE) for face in faces], np.float32
        )
        return self._fitted(
            pyramid, *self._checked(self.landmarks, pyramid, windows.reshape(-1, 4))
        )

    def locate(self, image: Image, pyramid: Pyramid) -> tuple[Array, Array]:
        """Detection alone: each face's rough shape, and its score."""
        if self._haar:
            return self._faces_among(
                self.landmarks, pyramid, [self._haar.windows(pyramid, self.min_face_px)]
            )
        if self._skin and self._method == "skin":
            return self._faces_among(
                self.landmarks, pyramid, [self._skin.windows(image, self.min_face_px)]
            )
        gate = self._skin.gate(image, self.min_face_px) if self._skin else None
        gate = OPEN_GATE if gate is None else gate
        sizes = face_sizes(pyramid, self.min_face_px)
        large = (
            pyramid.height * pyramid.width * (WINDOW_PX / self.min_face_px) ** 2 >= THREADED_FROM_PX
        )
        levels = self._each(lambda size: self._snow.windows(pyramid, size, gate), sizes, large)
        found = self._faces_among(self.landmarks, pyramid, [windows for windows, _ in levels])
        if len(found[0]):
            return found
        masked = [
            self._masked_snow.windows_in(codes, size, pyramid.width, gate)
            for size, (_, codes) in zip(sizes, levels, strict=True)
            if size >= MASKED_FROM_PX
        ]
        return self._faces_among(self._masked_checks, pyramid, masked)

    def _faces_among(
        self, checks: Landmarks, pyramid: Pyramid, windows: list[Array]
    ) -> tuple[Array, Array]:
        everywhere = np.concatenate([np.zeros((0, 4), np.float32), *windows])
        candidates = cascade.distinct(everywhere)
        # Most candidates are other views of the likeliest, and need no check once that is a face.
        likeliest = cascade.check(checks, pyramid, candidates[:1])
        others = cascade.beside(
            candidates[1:], windows_of(checks.mean, *likeliest), SAME_FACE_REACH
        )
        return self._checked(checks, pyramid, others, likeliest)

    def _checked(
        self, checks: Landmarks, pyramid: Pyramid, windows: Array, *known: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        jobs = _pieces(windows, WINDOWS_PER_JOB)
        checked = [*known, *self._each(lambda job: cascade.check(checks, pyramid, job), jobs)]
        shapes, scores = (np.concatenate(parts) for parts in zip(*checked, strict=True))
        if len(scores) < 2:
            return shapes, scores
        kept = strongest(windows_of(self.landmarks.mean, shapes, scores), SAME_FACE_REACH)
        return shapes[kept], scores[kept]

    def _fitted(self, pyramid: Pyramid, shapes: Array, scores: Array) -> list[Face]:
        if not len(shapes):
            return []
        jobs = _pieces(shapes, FACES_PER_JOB)
        shapes = np.concatenate(self._each(lambda job: self.landmarks.refine(pyramid, job), jobs))
        windows = windows_of(self.landmarks.mean, shapes, scores).tolist()
        faces = [
            Face(Box.square(x, y, size), score, points)
            for (x, y, size, score), points in zip(windows, as_points(shapes), strict=True)
        ]
        return sorted(faces, key=lambda face: -face.box.width)

    def _each(
        self, work: Callable[[Any], Result], jobs: Sequence[Any], worth_threads: bool = True
    ) -> list[Result]:
        if not (self._helpers and worth_threads and len(jobs) > 1):
            return list(map(work, jobs))
        # This thread takes jobs too. Waking it for each result would cost more than a job.
        waiting = enumerate(jobs)

        def take_jobs() -> dict[int, Result]:
            return {index: work(job) for index, job in waiting}

        helping = [self._pool.submit(take_jobs) for _ in range(self._helpers)]
        done = take_jobs()
        for helper in helping:
            done |= helper.result()
        return [done[index] for index in range(len(jobs))]


def _pieces(rows: Array, length: int) -> list[Array]:
    """At least one piece, even of nothing."""
    return [rows[start : start + length] for start in range(0, len(rows) or 1, length)]
