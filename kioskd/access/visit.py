"""One person's time in front of the camera.

Invariants:
- A visit is matched only on a frame that itself matches, is live and faces the camera, and whose
  person holds the majority of the try's looks.
- A visit reports at most one denial and at most one match, and nothing after the match.
- A denied visitor who stays gets two more tries, unreported unless one succeeds. They are
  stricter, and then there are none: time spent at the door buys no further chances.
"""

from collections.abc import Callable
from typing import NamedTuple

from kioskd.access.events import GRANTED
from kioskd.access.liveness.check import Liveness, Verdict
from kioskd.access.same_face import ProofOfLife
from kioskd.access.tally import MIN_LOOKS, Tally
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Face
from kioskd.match.gallery import Match
from kioskd.match.matcher import Matcher

Recognise = Callable[[Vector], Match]

TRIES = ((MIN_LOOKS, 0.5), (2 * MIN_LOOKS, 0.75), (2 * MIN_LOOKS, 0.75))  # matches, share of looks
MAX_TURN = 0.35
SOMEONE_ELSE_COSINE = 0.25


class Outcome(NamedTuple):
    reason: str
    person: str | None = None


class Stages(NamedTuple):
    matcher: Matcher
    liveness: Liveness
    min_face_px: int
    try_s: float


class Visit:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._life = ProofOfLife(stages.liveness)
        self._verdict: Verdict | None = None
        self._tries = list(TRIES)
        self._tally = Tally(*TRIES[0])
        self._try_began_s: float | None = None
        self._kept_waiting = False
        self._denied = False
        self._matched: str | None = None
        self._likeness: Vector | None = None
        self._unlike_looks = 0
        self.prompt: str | None = None

    @property
    def is_someone_else(self) -> bool:
        """The next in the queue has taken this face's place without the track breaking."""
        return self._unlike_looks >= MIN_LOOKS

    def look(
        self, image: Image, face: Face, recognise: Recognise, must_wait: bool, now_s: float
    ) -> Outcome | None:
        near = face.box.width >= self._stages.min_face_px
        trying = near and bool(self._tries) and not must_wait
        if trying and self._try_began_s is None:
            self._try_began_s = now_s
        vector = self._stages.matcher.embed(image, face)
        facing = vector is not None and abs(face.turn) <= MAX_TURN
        match = None
        if vector is not None and self._tries and not must_wait:
            self._verdict = self._life.observe(image, face, vector, facing, now_s)
        # Which frames count is settled before they are matched, so it favours no stranger.
        if vector is not None and near and facing:
            match = recognise(vector)
            self._compare_with_visitor(vector, match)
            self._kept_waiting |= must_wait
        self.prompt = self._guidance(near, facing, must_wait)
        return self._weigh(match, now_s) if trying else None

    def leave(self) -> Outcome | None:
        """The face has gone. A glance from someone passing was no attempt."""
        return self.cut_short() if self._tally.looks >= MIN_LOOKS or self._kept_waiting else None

    def cut_short(self, reason: str | None = None) -> Outcome | None:
        """End the present try, for the given reason or else for what its evidence lacks."""
        self._life = ProofOfLife(self._stages.liveness)
        if self._try_began_s is None and not self._kept_waiting:
            return None
        return self._deny(Outcome(reason) if reason else self._what_is_lacking())

    def close(self) -> None:
        """Allow no more tries."""
        self._tries, self._denied = [], True

    def _weigh(self, match: Match | None, now_s: float) -> Outcome | None:
        if match:
            if not self._tally.looks:
                self._try_began_s, self._kept_waiting = now_s, False
            self._tally.add(match)
            live = self._verdict is not None and self._verdict.live
            if live and match.person is not None and match.person == self._tally.person:
                self._matched, self.prompt = match.person, None
                self.close()
                return Outcome(GRANTED, match.person)
        if self._try_began_s is not None and now_s - self._try_began_s >= self._stages.try_s:
            return self._deny(self._what_is_lacking())
        return None

    def _what_is_lacking(self) -> Outcome:
        if not self._tally.looks:
            return Outcome("backed_off" if self._kept_waiting else "no_clear_view")
        if self._tally.person is None:
            return Outcome(self._tally.refusal)
        if self._verdict and not self._verdict.live:
            return Outcome(self._verdict.reason, self._tally.person)
        return Outcome("no_clear_view", self._tally.person)

    def _deny(self, outcome: Outcome) -> Outcome | None:
        # Looking away cannot be granted, so it uses up no try.
        if self._tally.looks >= MIN_LOOKS:
            self._tries = self._tries[1:]
        if self._tries:
            self._tally = Tally(*self._tries[0])
        self._try_began_s = None
        already_denied, self._denied = self._denied, True
        return None if already_denied else outcome

    def _compare_with_visitor(self, vector: Vector, match: Match) -> None:
        if self._likeness is None:
            self._likeness = vector
        another_person = self._matched is not None and match.person not in (None, self._matched)
        if another_person or _cosine(self._likeness, vector) < SOMEONE_ELSE_COSINE:
            self._unlike_looks += 1
        else:
            self._likeness, self._unlike_looks = self._likeness + vector, 0

    def _guidance(self, near: bool, facing: bool, must_wait: bool) -> str | None:
        if not self._tries:
            return None if self._matched else "step_back"
        if must_wait:
            return "wait"
        if not near:
            return "come_closer"
        return (self._verdict and self._verdict.prompt) or (None if facing else "look_at_camera")


def _cosine(total: Vector, unit: Vector) -> float:
    return float(total @ unit / (total @ total) ** 0.5)
