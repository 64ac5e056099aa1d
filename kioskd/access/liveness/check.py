"""Decides whether a tracked face is alive. Until that is proven, it is not."""

from random import Random
from typing import Literal, NamedTuple

from kioskd.arrays import Image
from kioskd.detect.face import Face

Mode = Literal["passive", "challenge", "off"]


class Verdict(NamedTuple):
    live: bool
    reason: str
    prompt: str | None = None


class LivenessCheck:
    """The evidence about one track."""

    def __init__(self, mode: Mode) -> None:
        self._mode = mode

    def observe(self, image: Image, face: Face, now_s: float) -> Verdict:
        return Verdict(True, "live") if self._mode == "off" else Verdict(False, "no_sign_of_life")


class Liveness:
    """One camera's liveness: what it knows of the scene, and a check for each track."""

    def __init__(self, mode: Mode, rng: Random) -> None:
        self._mode = mode
        self._rng = rng

    def see_empty(self, image: Image, now_s: float) -> None:
        """Learn the scene from a frame with no face in it."""

    def begin(self, now_s: float) -> LivenessCheck:
        return LivenessCheck(self._mode)
