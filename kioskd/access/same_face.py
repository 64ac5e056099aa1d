"""Whether looks, moments apart, show one face. This needs nobody to be enrolled."""

from typing import NamedTuple

from kioskd.arrays import Array, Image, Vector
from kioskd.detect.face import Face
from kioskd.match.matcher import Matcher

MAX_TURN = 0.35
NEWCOMER_LOOKS = 3
DOUBT_TAILS = 3  # Between surely the same face and surely another, in Calibration.tail.


class Look(NamedTuple):
    vector: Vector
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
    same_from = matcher.calibration.floor + float(matcher.crowding(vector[None])[0])
    other_below = same_from - DOUBT_TAILS * matcher.calibration.tail
    return Look(vector, abs(face.turn) <= MAX_TURN, vector * matcher.signs, same_from, other_below)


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
