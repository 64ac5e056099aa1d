"""Whether looks show one face: within a visit, across its proof of life, and after a denial.

None of this needs anybody to be enrolled. Faces are vectors in memory, never written anywhere.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array, Image, Vector
from kioskd.detect.face import Face
from kioskd.liveness.check import Liveness, LivenessCheck, Terms
from kioskd.liveness.verdict import Verdict
from kioskd.match.matcher import Matcher

MAX_TURN = 0.4  # Up to here, MUCT's people match nearly as well, and strangers no better.
NEWCOMER_LOOKS = 3
DOUBT_TAILS = 3  # Between surely the same face and surely another, in Calibration.tail.
MAX_GAP_S = 0.5  # Any longer out of sight is time enough to swap a head for a picture.
MAX_FRAMES = 900  # bounds the memory, at 30 s of a fast camera
REMEMBERED_S = 60
MAX_REMEMBERED = 32


class Look(NamedTuple):
    vector: Vector
    crowding: float
    facing: bool
    signed: Vector  # Its product with another vector is their likeness.
    same_from: float
    other_below: float

    def is_surely(self, faces: Array) -> Array:
        return faces @ self.signed >= self.same_from

    def may_be(self, face: Vector) -> bool:
        return bool(face @ self.signed >= self.other_below)


def look_at(matcher: Matcher, image: Image, face: Face) -> Look | None:
    """The bar is the matcher's own floor; `python -m bench.visits` measures how well it suits."""
    vector = matcher.embed(image, face)
    if vector is None:
        return None
    crowding = float(matcher.crowding(vector[None])[0])
    same_from = matcher.calibration.floor + crowding
    other_below = same_from - DOUBT_TAILS * matcher.calibration.tail
    signed = vector * matcher.likeness_signs
    return Look(vector, crowding, abs(face.turn) <= MAX_TURN, signed, same_from, other_below)


class Likeness:
    """A visitor's mean look, which notices the next in a queue taking their place."""

    def __init__(self, first: Look) -> None:
        self._total = first.vector
        self._looks = 1
        self._unlike: list[Vector] = []

    @property
    def mean(self) -> Vector:
        return self._total / (self._total @ self._total) ** 0.5

    @property
    def in_doubt(self) -> bool:
        return bool(self._unlike)

    @property
    def replaced(self) -> bool:
        return len(self._unlike) >= NEWCOMER_LOOKS

    def add(self, look: Look, known_to_differ: bool) -> None:
        # One poor first look must not define the visitor.
        if not known_to_differ and (self._looks < NEWCOMER_LOOKS or look.may_be(self.mean)):
            self._total, self._looks, self._unlike = self._total + look.vector, self._looks + 1, []
        else:  # Blurred looks are unlike each other too, and make no newcomer.
            self._unlike = [*filter(look.may_be, self._unlike), look.vector][-NEWCOMER_LOOKS:]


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

    def observe(self, image: Image, face: Face, look: Look, now_s: float, terms: Terms) -> Verdict:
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
        return self._check.observe(image, face, now_s, terms)

    def restart(self) -> None:
        self._check = None

    def confirm(self) -> None:
        if self._check:
            self._check.confirm()


class TurnedAway:
    """The faces that matched nobody a moment ago, so that stepping aside buys no fresh chance."""

    def __init__(self) -> None:
        self._faces: deque[tuple[float, Vector]] = deque(maxlen=MAX_REMEMBERED)

    def __contains__(self, look: Look) -> bool:
        return any(look.may_be(face) for _, face in self._faces)

    def remember(self, face: Vector, now_s: float) -> None:
        self._faces.append((now_s, face))

    def forget_old(self, now_s: float) -> None:
        while self._faces and now_s - self._faces[0][0] > REMEMBERED_S:
            self._faces.popleft()
