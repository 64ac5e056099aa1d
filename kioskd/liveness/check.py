"""Decides whether a tracked face is alive. Until that is proven, it is not."""

from random import Random
from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.choices import LivenessMode
from kioskd.detect.face import Face
from kioskd.liveness.challenge import Challenge
from kioskd.liveness.signs import Signs
from kioskd.liveness.surround import Surround

# A video shows life at once, but the hand that holds it needs a moment to give itself away.
MIN_WATCH_S = 0.55
PROMPT_AFTER_S = 1


class Verdict(NamedTuple):
    live: bool
    reason: str
    prompt: str | None = None


LIVE = Verdict(True, "live")


class LivenessCheck:
    """The evidence about one track. Without a surround to watch, liveness is off."""

    def __init__(
        self, surround: Surround | None, challenge: Challenge | None, now_s: float
    ) -> None:
        self._surround = surround
        self._challenge = challenge
        self._began_s = now_s
        self.signs = Signs()

    def observe(self, image: Image, face: Face, now_s: float) -> Verdict:
        if self._surround is None:
            return LIVE
        self._surround.observe(image, face, now_s)
        if self._challenge:
            self._challenge.observe(face.turn, now_s)

        watched_s = now_s - self._began_s
        if self._surround.is_held:
            return Verdict(False, "held_picture")
        self.signs.observe(image, face, now_s)
        if self._challenge and not self._challenge.passed:
            return Verdict(False, "challenge_failed", self._challenge.prompt)
        if watched_s < MIN_WATCH_S or not self.signs.suffice:
            prompt = "blink_or_turn" if watched_s > PROMPT_AFTER_S else None
            return Verdict(False, "no_sign_of_life", prompt)
        return LIVE


class Liveness:
    """One camera's liveness: what it knows of the scene, and a check for each track."""

    def __init__(self, mode: LivenessMode, rng: Random) -> None:
        self._surround = None if mode == "off" else Surround()
        self._challenge_rng = rng if mode == "challenge" else None

    def see_empty(self, image: Image, now_s: float) -> None:
        if self._surround:
            self._surround.empty.see(image, now_s)

    def begin(self, now_s: float) -> LivenessCheck:
        challenge = Challenge(self._challenge_rng) if self._challenge_rng else None
        return LivenessCheck(self._surround, challenge, now_s)
