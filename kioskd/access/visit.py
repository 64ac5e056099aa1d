"""One person's time in front of the camera.

Invariants:
- A visit is matched only on a frame that itself matches, is live and faces the camera, and whose
  person holds the majority of the tally.
- A visit reports at most one denial and at most one match, and nothing after the match.
- A denied visitor who stays gets two more tries, unreported unless one succeeds, and then none.
- A tally is started afresh only at a tenth of the risk: time at the door buys little.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from kioskd.access.continuity import Likeness, Look, ProofOfLife, TurnedAway, look_at
from kioskd.access.events import Reason
from kioskd.access.tally import FIRST_CHANCE, LATER_CHANCE, MIN_LOOKS, Tally
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Face
from kioskd.liveness.check import Liveness, Verdict
from kioskd.match.gallery import Match
from kioskd.match.matcher import Matcher

Recognise = Callable[[Vector], Match]

TRIES = 3


class Phase(Enum):
    BETWEEN_TRIES = auto()  # and before the first
    HELD_BACK = auto()  # ready to try, but the door is backing off
    TRYING = auto()
    OVER = auto()  # matched, or out of tries


class VisitResult(NamedTuple):
    reason: Reason
    person: str | None = None


class Stages(NamedTuple):
    matcher: Matcher
    liveness: Liveness
    min_face_px: int
    try_s: float


class Visit:
    def __init__(self, stages: Stages, turned_away: TurnedAway, let_in: str | None = None) -> None:
        """`let_in` was matched in this very place a moment ago, and may only have grimaced."""
        self._let_in = let_in
        self._stages = stages
        self._turned_away = turned_away
        self._life = ProofOfLife(stages.liveness)
        self._verdict: Verdict | None = None
        self._standard = FIRST_CHANCE
        self._tally = Tally(self._standard)
        self._tries_left = TRIES
        self._phase = Phase.BETWEEN_TRIES
        self._try_began_s = 0.0
        self._looks_in_try = 0
        self._denial: VisitResult | None = None
        self._matched: str | None = None
        self._likeness: Likeness | None = None
        self.prompt: str | None = None

    @property
    def is_someone_else(self) -> bool:
        """The next in the queue has taken this face's place without the track breaking."""
        return self._likeness is not None and self._likeness.replaced

    def successor(self) -> "Visit":
        return Visit(self._stages, self._turned_away, self._matched or self._let_in)

    def see(
        self, image: Image, face: Face, recognise: Recognise, must_wait: bool, now_s: float
    ) -> VisitResult | None:
        near = face.box.width >= self._stages.min_face_px
        may_try = self._phase is not Phase.OVER and not must_wait
        if near and may_try and self._phase is not Phase.TRYING:
            self._phase, self._try_began_s = Phase.TRYING, now_s
        look, match = look_at(self._stages.matcher, image, face), None
        if look and may_try:
            self._verdict = self._life.observe(image, face, look, now_s)
        # Which frames count is settled before they are matched, so it favours no stranger.
        if look and look.facing and near:
            match = recognise(look.vector)
            self._compare_with_visitor(look, match)
            if must_wait and self._phase is not Phase.OVER and not self._looks_in_try:
                self._phase = Phase.HELD_BACK
        self.prompt = self._guidance(near, bool(look and look.facing), must_wait)
        return self._weigh(match, now_s) if near and may_try else None

    def leave(self) -> VisitResult | None:
        """The face has gone. A glance from someone passing was no attempt."""
        attempted = self._looks_in_try >= MIN_LOOKS or self._phase is Phase.HELD_BACK
        return self.cut_short() if attempted else None

    def end(self, now_s: float) -> None:
        if self._likeness and self._standard is LATER_CHANCE and not self._matched:
            self._turned_away.remember(self._likeness.mean, now_s)

    def cut_short(self, reason: Reason | None = None) -> VisitResult | None:
        """End the present try, for the given reason or else for what its evidence lacks."""
        self._life = ProofOfLife(self._stages.liveness)
        if self._phase in (Phase.BETWEEN_TRIES, Phase.OVER):
            return None
        return self._deny(VisitResult(reason) if reason else self._what_is_lacking())

    def close(self) -> None:
        """Allow no more tries."""
        self._phase = Phase.OVER

    def _weigh(self, match: Match | None, now_s: float) -> VisitResult | None:
        if match:
            if not self._looks_in_try:
                self._try_began_s = now_s
            self._looks_in_try += 1
            self._tally.add(match)
            if self._is_proven(match):
                self._matched, self.prompt = match.person, None
                self.close()
                return (
                    None
                    if match.person == self._let_in
                    else VisitResult(Reason.MATCH, match.person)
                )
        if now_s - self._try_began_s >= self._stages.try_s:
            return self._deny(self._what_is_lacking())
        return None

    def _is_proven(self, match: Match) -> bool:
        return (
            match.person is not None
            and match.person == self._tally.person
            and bool(self._verdict and self._verdict.live)
            and bool(self._likeness and not self._likeness.in_doubt)
        )

    def _what_is_lacking(self) -> VisitResult:
        if not self._looks_in_try:
            held_back = self._phase is Phase.HELD_BACK
            return VisitResult(Reason.BACKED_OFF if held_back else Reason.NO_CLEAR_VIEW)
        if self._tally.person is None:
            return VisitResult(Reason(self._tally.refusal))
        if self._verdict and not self._verdict.live:
            return VisitResult(Reason(self._verdict.reason), self._tally.person)
        return VisitResult(Reason.NO_CLEAR_VIEW, self._tally.person)

    def _deny(self, result: VisitResult) -> VisitResult | None:
        # Looking away cannot be granted, so it uses up no try.
        if self._looks_in_try >= MIN_LOOKS:
            self._tries_left -= 1
            if self._tally.person is None:
                self._raise_the_bar()
        self._phase = Phase.BETWEEN_TRIES if self._tries_left else Phase.OVER
        self._looks_in_try, self._let_in = 0, None
        earlier, self._denial = self._denial, result
        return None if earlier else result

    def _raise_the_bar(self) -> None:
        self._standard = LATER_CHANCE
        self._tally = Tally(self._standard)

    def _compare_with_visitor(self, look: Look, match: Match) -> None:
        if self._likeness:
            another = self._matched is not None and match.person not in (None, self._matched)
            self._likeness.add(look, known_to_differ=another)
        else:
            self._likeness = Likeness(look)
        is_new = self._standard is FIRST_CHANCE and self._tally.looks < MIN_LOOKS
        if is_new and look in self._turned_away:
            self._raise_the_bar()

    def _guidance(self, near: bool, facing: bool, must_wait: bool) -> str | None:
        if self._phase is Phase.OVER:
            return None if self._matched else "step_back"
        if must_wait:
            return "wait"
        if not near:
            return "come_closer"
        return (self._verdict and self._verdict.prompt) or (None if facing else "look_at_camera")
