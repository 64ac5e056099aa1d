"""Ties life to identity: the frames that prove life all show the face that is matched."""

import numpy as np

from kioskd.access.liveness.check import Liveness, LivenessCheck, Verdict
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Face

SAME_FACE_COSINE = 0.35
MAX_GAP_S = 0.5
MAX_FRAMES = 900


class ProofOfLife:
    """A liveness check that starts again when the face may have been exchanged.

    A real head that blinks and is then swapped for a photo must leave the photo nothing, nor
    may a head shown for a moment between two showings of the photo.
    """

    def __init__(self, liveness: Liveness) -> None:
        self._liveness = liveness
        self._check: LivenessCheck | None = None
        self._witnessed: list[Vector] = []
        self._seen_s = 0.0

    def observe(
        self, image: Image, face: Face, vector: Vector, facing: bool, now_s: float
    ) -> Verdict:
        # Only a facing look can be granted, so only it must resemble every earlier frame. A
        # turn to the left need not resemble a turn to the right.
        if (
            self._check is None
            or now_s - self._seen_s > MAX_GAP_S
            or len(self._witnessed) >= MAX_FRAMES
            or (facing and (np.array(self._witnessed) @ vector).min() < SAME_FACE_COSINE)
        ):
            self._check, self._witnessed = self._liveness.begin(now_s), []
        self._witnessed.append(vector)
        self._seen_s = now_s
        return self._check.observe(image, face, now_s)
