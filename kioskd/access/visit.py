"""One person's time in front of the camera.

Invariants:
- A visit is matched only on a frame that itself matches, is live and faces the camera, and whose
  person holds the majority of the tally.
- A visit reports one denial, besides failed challenges, and one match, and nothing after the match.
- A denied visitor who stays gets two more tries, unreported unless one succeeds, and then none.
- A tally is started afresh only at a tenth of the risk: time at the door buys little.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from kioskd.access.continuity import Likeness, Look, ProofOfLife, TurnedAway, look_at
from kioskd.access.events import Explanation, Reason
from kioskd.access.tally import FIRST_CHANCE, LATER_CHANCE, MIN_LOOKS, Tally
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Box, Face
from kioskd.imaging.quality import Quality
from kioskd.liveness.check import Liveness, Terms
from kioskd.liveness.verdict import Colour, Doubt, Verdict
from kioskd.match.gallery import Match
from kioskd.match.matcher import Matcher

Recognise = Callable[[Vector, float], Match]  # Takes its crowding too.

TRIES = 3
CHALLENGED_TRY_S = 20  # the light, and then five slow turns of the head


class Phase(Enum):
    BETWEEN_TRIES = auto()  # and before the first
    HELD_BACK = auto()  # ready to try, but the door is backing off
    TRYING = auto()
    OVER = auto()  # matched, or out of tries


@dataclass(frozen=True)
class VisitResult:
    reason: Reason
    person: str | None = None
    explanation: Explanation | None = field(default=None, compare=False)


class Stance(NamedTuple):
    """How the door takes a face at this moment."""

    recognise: Recognise
    must_wait: bool
    terms: Terms


class Guidance(NamedTuple):
    prompt: str | None = None
    colour: Colour | None = None


class Stages(NamedTuple):
    matcher: Matcher
    liveness: Liveness
    min_face_px: int
    try_s: float
    covering: Callable[[Image, Face], str | None] = lambda _image, _face: None
    quality: Callable[[Image, Box], Quality | None] = lambda _image, _box: None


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
        self._try_began_s, self._try_s = 0.0, stages.try_s
        self._looks_in_try = self._covered_in_try = 0
        self._denial: VisitResult | None = None
        self._likeness: Likeness | None = None
        self._quality: Quality | None = None
        self._nearest: Match | None = None
        self.matched: str | None = None
        self.has_shown_life = False
        self.guidance = Guidance()

    @property
    def has_had_verdict(self) -> bool:
        return self._phase is Phase.OVER or self._denial is not None

    @property
    def is_live(self) -> bool:
        """In the present try, and for the face that is in view now."""
        proven = bool(self._verdict and self._verdict.live) and self._phase is Phase.TRYING
        return proven and bool(self._likeness and not self._likeness.in_doubt)

    @property
    def is_someone_else(self) -> bool:
        """The next in the queue has taken this face's place without the track breaking."""
        return self._likeness is not None and self._likeness.replaced

    def successor(self) -> "Visit":
        return Visit(self._stages, self._turned_away, self.matched or self._let_in)

    def see(self, image: Image, face: Face, stance: Stance, now_s: float) -> VisitResult | None:
        recognise, must_wait, terms = stance
        near = face.box.width >= self._stages.min_face_px
        may_try = self._phase is not Phase.OVER and not must_wait
        if near and may_try and self._phase is not Phase.TRYING:
            self._phase, self._try_began_s = Phase.TRYING, now_s
        # Strangers in the same mask look alike, so a covered face is not matched at all.
        covered = near and may_try and self._stages.covering(image, face) is not None
        self._covered_in_try += covered
        look, match = None if covered else look_at(self._stages.matcher, image, face), None
        if look and may_try:
            self._verdict = self._life.observe(image, face, look, now_s, terms)
            self.has_shown_life |= self._verdict.doubt in (None, Doubt.LIVENESS_UNSURE)
        # Which frames count is settled before they are matched, so it favours no stranger.
        if look and look.facing and near:
            match = recognise(look.vector, look.crowding)
            self._compare_with_visitor(look, match)
            self._note_nearest(image, face, match)
            if must_wait and self._phase is not Phase.OVER and not self._looks_in_try:
                self._phase = Phase.HELD_BACK
        result = self._weigh(match, now_s) if near and may_try else None
        self.guidance = self._guide(near, bool(look and look.facing), must_wait)
        if covered and self._phase is not Phase.OVER:
            self.guidance = Guidance("uncover_face")
        return result

    def leave(self) -> VisitResult | None:
        """The face has gone. A glance from someone passing was no attempt."""
        looks = max(self._looks_in_try, self._covered_in_try)
        attempted = looks >= MIN_LOOKS or self._phase is Phase.HELD_BACK
        return self.cut_short() if attempted else None

    def end(self, now_s: float) -> None:
        if self._likeness and self._standard is LATER_CHANCE and not self.matched:
            self._turned_away.remember(self._likeness.mean, now_s)

    def cut_short(self, reason: Reason | None = None) -> VisitResult | None:
        """End the present try, for the given reason or else for what its evidence lacks."""
        self._life.restart()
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
                return self._admit(match.person)
        verdict = self._verdict
        failed = verdict is not None and verdict.doubt is Doubt.CHALLENGE_FAILED
        if verdict and verdict.challenging:
            self._try_s = CHALLENGED_TRY_S
        if failed or now_s - self._try_began_s >= self._try_s:
            return self._deny(self._what_is_lacking())
        return None

    def _admit(self, person: str | None) -> VisitResult | None:
        self.matched = person
        self.close()
        self._life.confirm()
        return None if person == self._let_in else VisitResult(Reason.MATCH, person)

    def _is_proven(self, match: Match) -> bool:
        return (
            match.person is not None
            and match.person == self._tally.person
            and bool(self._verdict and self._verdict.live)
            and bool(self._likeness and not self._likeness.in_doubt)
        )

    def _what_is_lacking(self) -> VisitResult:
        if self._covered_in_try and self._looks_in_try < MIN_LOOKS:
            return VisitResult(Reason.FACE_COVERED)
        if not self._looks_in_try:
            held_back = self._phase is Phase.HELD_BACK
            return VisitResult(Reason.BACKED_OFF if held_back else Reason.NO_CLEAR_VIEW)
        if self._tally.person is None:
            return VisitResult(Reason(self._tally.refusal))
        if self._verdict and self._verdict.doubt:
            return VisitResult(Reason(self._verdict.doubt), self._tally.person)
        return VisitResult(Reason.NO_CLEAR_VIEW, self._tally.person)

    def _deny(self, result: VisitResult) -> VisitResult | None:
        # Looking away cannot be granted, so it uses up no try.
        if self._looks_in_try >= MIN_LOOKS:
            self._tries_left -= 1
            if self._tally.person is None:
                self._raise_the_bar()
        self._phase = Phase.BETWEEN_TRIES if self._tries_left else Phase.OVER
        self._looks_in_try, self._covered_in_try, self._let_in = 0, 0, None
        if self._try_s != self._stages.try_s:  # The next try gets a challenge of its own.
            self._life.restart()
            self._verdict, self._try_s = None, self._stages.try_s
        result = replace(result, explanation=self._explanation())
        earlier, self._denial = self._denial, result
        # Each failed challenge is a guess, and must count.
        return None if earlier and result.reason is not Reason.CHALLENGE_FAILED else result

    def _note_nearest(self, image: Image, face: Face, match: Match) -> None:
        nearer = self._nearest is None or match.margin > self._nearest.margin
        if nearer:
            self._nearest = match
        # Measuring takes half a millisecond, which a visit that is going well is spared.
        if nearer if match.person is None else self._looks_in_try == 3 * MIN_LOOKS:
            self._quality = self._stages.quality(image, face.box)

    def _explanation(self) -> Explanation | None:
        if not (match := self._nearest):
            return None
        margin = round(match.margin, 1) if match.nearest and math.isfinite(match.margin) else None
        return Explanation(
            self._quality._asdict() if self._quality else None, match.nearest, margin
        )

    def _raise_the_bar(self) -> None:
        self._standard = LATER_CHANCE
        self._tally = Tally(self._standard)

    def _compare_with_visitor(self, look: Look, match: Match) -> None:
        if self._likeness:
            another = self.matched is not None and match.person not in (None, self.matched)
            self._likeness.add(look, known_to_differ=another)
        else:
            self._likeness = Likeness(look)
        is_new = self._standard is FIRST_CHANCE and self._tally.looks < MIN_LOOKS
        if is_new and look in self._turned_away:
            self._raise_the_bar()

    def _guide(self, near: bool, facing: bool, must_wait: bool) -> Guidance:
        if self._phase is Phase.OVER:
            return Guidance("done" if self.matched else "step_back")
        if must_wait:
            return Guidance("wait")
        if not near:
            return Guidance("come_closer")
        if self._verdict and self._verdict.prompt:
            return Guidance(self._verdict.prompt, self._verdict.colour)
        return Guidance(None if facing else "look_at_camera")
