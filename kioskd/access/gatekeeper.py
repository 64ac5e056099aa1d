"""Turns what the camera, card reader, PIN pad and host terminal say into decisions.

A card, a PIN or the host makes a claim: it names a person, whose face is then verified one-to-one.
Someone with no face enrolled confirms a card's or the host's claim with their PIN instead. There is
one claim at a time, and each ends in exactly one decision. Every grant passes `_decide`, which
asks the rules at that moment.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kioskd.access.backoff import DOOR, Backoff
from kioskd.access.doorway import Doorway
from kioskd.access.events import Decision, Factor, Method, Reason
from kioskd.access.visit import Recognise, VisitResult
from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.match.gallery import Gallery

Refusal = Callable[[str], Reason | None]  # why the rules keep this person out now, if they do

CLAIM_S = 20
# The reasons that a guesser would collect. A refusal by the rules, or a fault, is not held
# against anyone.
FAILURES = {
    *(Reason.UNKNOWN_FACE, Reason.CLOSE_CALL),
    *(Reason.NO_SIGN_OF_LIFE, Reason.HELD_PICTURE, Reason.CHALLENGE_FAILED),
    *(Reason.WRONG_PIN, Reason.ABANDONED),
}


@dataclass(frozen=True, eq=False)
class Claim:
    person: str
    by: Factor
    proof: Factor
    expires_s: float


class Gatekeeper:
    def __init__(
        self,
        doorway: Doorway,
        gallery: Gallery,
        refusal: Refusal,
        backoff: Backoff,
        atm: bool,
        has_face: Callable[[str], bool],
    ) -> None:
        self._doorway = doorway
        self._gallery = gallery
        self._refusal = refusal
        self._atm = atm
        self._has_face = has_face
        self._other_faces = 0
        self.backoff = backoff
        self.claim: Claim | None = None

    @property
    def prompt(self) -> str | None:
        if self.claim is None:
            return "show_card" if self._atm else self._doorway.prompt
        if self.claim.proof == Factor.PIN:
            return "enter_pin"
        return self._doorway.prompt or "look_at_camera"

    @property
    def takes_pin(self) -> bool:
        return self._atm or self.claim is not None

    def see(self, image: Image, faces: Sequence[Face], now_s: float) -> list[Decision]:
        if faces:
            self._other_faces = len(faces) - 1
        must_wait = self.claim is None and self.backoff.must_wait(DOOR, now_s)
        results = self._doorway.see(image, faces, self._recognise(), must_wait, now_s)
        return self._decide_all(results, now_s)

    def cut_short(self, reason: Reason | None, now_s: float) -> list[Decision]:
        """Deny the visits in progress, for the given reason or for what their evidence lacks."""
        results = self._doorway.cut_short(reason)
        if reason and self.claim and self.claim.proof == Factor.FACE:
            results.append(VisitResult(reason))
        return self._decide_all(results, now_s)

    def stop(self, now_s: float) -> list[Decision]:
        decisions = self.cut_short(Reason.STOPPING, now_s)
        return [self._decide(VisitResult(Reason.STOPPING), now_s)] if self.claim else decisions

    def look_away(self, now_s: float) -> None:
        """The camera is wanted for something else."""
        self._doorway.start_over(now_s)

    def tick(self, now_s: float) -> list[Decision]:
        self.backoff.forget_old(now_s)
        if self.claim and now_s >= self.claim.expires_s:
            # A face shown in the last seconds is judged, or a thief could try without counting.
            return self._decide_all(
                [*self._doorway.cut_short(None), VisitResult(Reason.TIMED_OUT)], now_s
            )
        return []

    def name(self, person: str | None, by: Factor, now_s: float) -> list[Decision]:
        """Make a claim. `person` is None for a card or PIN that is nobody's."""
        if self.claim and self.claim.by == Factor.HOST:
            return [Decision(Reason.BUSY, person, Method.of(by))]
        if self.claim and (self.claim.person, self.claim.by) == (person, by):
            return []  # readers repeat a card that rests on them
        # A PIN alone opens nothing, and must not tell a card's thief that the guess was right.
        if person is None or (by == Factor.PIN and not self._has_face(person)):
            self.backoff.fail(DOOR, now_s)
            return [
                Decision(
                    Reason.WRONG_PIN if by == Factor.PIN else Reason.UNKNOWN_CARD,
                    None,
                    Method.of(by),
                )
            ]
        if reason := self._objection(person, now_s):
            return [Decision(reason, person, Method.of(by))]
        proof = Factor.FACE if self._has_face(person) else Factor.PIN
        if proof == Factor.FACE and person not in self._gallery:
            return [Decision(Reason.FACE_UNUSABLE, person, Method.of(by))]
        abandoned = [self._decide(VisitResult(Reason.ABANDONED), now_s)] if self.claim else []
        self.claim = Claim(person, by, proof, now_s + CLAIM_S)
        self._other_faces = 0
        self._doorway.start_over(now_s)
        return abandoned

    def may_try_pin(self, now_s: float) -> bool:
        return not self.backoff.must_wait(self.claim.person if self.claim else DOOR, now_s)

    def enter_pin(self, owner: str | None, now_s: float) -> list[Decision]:
        """`owner` is whose PIN it proved to be."""
        if self.claim is None:
            return self.name(owner, Factor.PIN, now_s)
        if owner is None or owner != self.claim.person:
            return [self._decide(VisitResult(Reason.WRONG_PIN), now_s)]
        # A PIN never stands in for an enrolled face: cards are lost and PINs are overlooked.
        if self.claim.proof == Factor.FACE or self._has_face(owner):
            return []
        return [self._decide(VisitResult(Reason.MATCH, owner), now_s)]

    def _objection(self, person: str, now_s: float) -> Reason | None:
        return Reason.BACKED_OFF if self.backoff.must_wait(person, now_s) else self._refusal(person)

    def _recognise(self) -> Recognise | None:
        if self.claim is None:
            return None if self._atm else self._gallery.identify
        if self.claim.proof == Factor.FACE and self.claim.person in self._gallery:
            return partial(self._gallery.verify, person=self.claim.person)
        return None

    def _decide_all(self, results: list[VisitResult], now_s: float) -> list[Decision]:
        # The first result settles a claim. A second would pass for a face recognised unaided.
        return [self._decide(each, now_s) for each in (results[:1] if self.claim else results)]

    def _decide(self, result: VisitResult, now_s: float) -> Decision:
        reason, person = result
        claim = self.claim
        if claim:
            person = claim.person
        if reason == Reason.MATCH:
            reason = (
                (self._objection(person, now_s) or Reason.MATCH)
                if person
                else Reason.UNKNOWN_PERSON
            )
        for who in ([] if claim else [DOOR]) + ([person] if person else []):
            if reason == Reason.MATCH:
                self.backoff.forgive(who)
            elif reason in FAILURES:
                self.backoff.fail(who, now_s)
        if claim is None:
            return Decision(reason, person, Method.FACE, self._other_faces)
        self.claim = None
        self._doorway.close_visits()
        method = Method.of(claim.by, claim.proof)
        return Decision(reason, person, method, self._other_faces)
