"""Ties life to identity: the frames that prove life all show the face that is matched."""

import numpy as np

from kioskd.access.liveness.check import Liveness, LivenessCheck, Verdict
from kioskd.access.same_face import Look
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Face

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

    def observe(self, image: Image, face: Face, look: Look, now_s: float) -> Verdict:
        # Only a facing look can be granted, so only it must resemble every earlier frame. A
        # turn to the left need not resemble a turn to the right.
        if (
            self._check is None
            or now_s - self._seen_s > MAX_GAP_S
            or len(self._witnessed) >= MAX_FRAMES
            or (look.facing and not look.is_surely(np.array(self._witnessed)).all())
        ):
            self._check, self._witnessed = self._liveness.begin(now_s), []
        self._witnessed.append(look.vector)
        self._seen_s = now_s
        return self._check.observe(image, face, now_s)
