"""Turns what the camera, card reader, PIN pad and host terminal say into decisions.

A card, a PIN or the host makes a claim: it names a person, whose face is then verified one-to-one.
Someone with no face enrolled confirms a card's or the host's claim with their PIN instead. There is
one claim at a time, and each ends in exactly one decision. Every grant passes `_decide`, which
asks the rules at that moment.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kioskd.access.backoff import DOOR, FREE_FAILURES, MAX_FAILURES, PICTURES, Backoff
from kioskd.access.doorway import Doorway
from kioskd.access.events import Decision, Factor, Method, Reason
from kioskd.access.visit import Guidance, Stance, VisitResult
from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.check import Terms
from kioskd.match.gallery import Gallery

Refusal = Callable[[str], Reason | None]  # why the rules keep this person out now, if they do

CLAIM_S = 20
# The reasons that a guesser would collect. A refusal by the rules, or a fault, is not held
# against anyone.
GUESSES = {Reason.UNKNOWN_FACE, Reason.CLOSE_CALL, Reason.CHALLENGE_FAILED, Reason.WRONG_PIN}
# Anyone can show a person's picture, so without their card or PIN these make nobody wait. They
# make liveness wary instead.
SPOOFS = {
    *(Reason.NO_SIGN_OF_LIFE, Reason.HELD_PICTURE, Reason.NOT_IN_INFRARED),
    *(Reason.LIVENESS_UNSURE, Reason.CHALLENGE_FAILED),
}


@dataclass(frozen=True, eq=False)
class Claim:
    person: str
    by: Factor
    proof: Factor
    expires_s: float
    secrets: set[Factor]  # the card and the PIN, as far as they have been given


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
        self.atm = atm
        self._has_face = has_face
        self._other_faces = 0
        self.backoff = backoff
        self.claim: Claim | None = None

    @property
    def guidance(self) -> Guidance:
        """What the door is waiting for."""
        seen = self._doorway.guidance
        if self.claim is None:
            return Guidance("show_card") if self.atm else seen
        if self.claim.proof is Factor.PIN:
            return Guidance("enter_pin")
        return seen if seen.prompt else Guidance("look_at_camera")

    @property
    def visitor(self) -> Face | None:
        return self._doorway.visitor

    @property
    def vouched_for(self) -> str | None:
        """Whoever has given both their card and their PIN, while a live face has yet to match."""
        both = self.claim and self.claim.secrets >= {Factor.CARD, Factor.PIN}
        return self.claim.person if self.claim and both and self._doorway.newcomer_is_live else None

    @property
    def whose_turn(self) -> object | None:
        """It is another object for each claim or visitor that awaits a decision."""
        return self.claim or self._doorway.newcomer

    @property
    def claim_for_pin(self) -> Claim | None:
        """The claim that a PIN typed now would confirm. A second PIN is the next person's."""
        return self.claim if self.claim and self.claim.by is not Factor.PIN else None

    @property
    def takes_pin(self) -> bool:
        return self.atm or self.claim is not None

    def wait_s(self, now_s: float) -> float:
        """How long those without a card must still wait."""
        return 0 if self.claim else self.backoff.wait_s(DOOR, now_s)

    def see(self, image: Image, faces: Sequence[Face], now_s: float) -> list[Decision]:
        if faces:
            self._other_faces = len(faces) - 1
        return self._decide_all(self._doorway.see(image, faces, self._attempt(now_s), now_s), now_s)

    def cancel_claim(self, now_s: float) -> list[Decision]:
        return self._end_claim(Reason.CANCELLED, now_s) if self.claim else []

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
            return self._end_claim(Reason.TIMED_OUT, now_s)
        return []

    def name(self, person: str | None, by: Factor, now_s: float) -> list[Decision]:
        """Make a claim. `person` is None for a card or PIN that is nobody's."""
        if self.claim and self.claim.by == Factor.HOST:
            return [Decision(Reason.BUSY, person, Method.of(by))]
        if self.claim and self.claim.person == person and by in (self.claim.by, Factor.CARD):
            self.claim.secrets.add(by)
            return []  # readers repeat a card that rests on them
        # A PIN alone opens nothing, and must not tell a card's thief that the guess was right.
        if person is None or (by == Factor.PIN and not self._has_face(person)):
            self.backoff.fail(DOOR, now_s)
            refusal = Reason.WRONG_PIN if by == Factor.PIN else Reason.UNKNOWN_CARD
            return [Decision(refusal, None, Method.of(by))]
        if reason := self._objection(person, now_s):
            return [Decision(reason, person, Method.of(by))]
        proof = Factor.FACE if self._has_face(person) else Factor.PIN
        if proof == Factor.FACE and person not in self._gallery:
            return [Decision(Reason.FACE_UNUSABLE, person, Method.of(by))]
        abandoned = self._end_claim(Reason.ABANDONED, now_s) if self.claim else []
        self.claim = Claim(person, by, proof, now_s + CLAIM_S, {by} - {Factor.HOST})
        self._other_faces = 0
        self._doorway.start_over(now_s)
        return abandoned

    def may_try_pin(self, now_s: float) -> bool:
        claim = self.claim_for_pin
        return not self.backoff.must_wait(claim.person if claim else DOOR, now_s)

    def enter_pin(self, owner: str | None, now_s: float) -> list[Decision]:
        """`owner` is whose PIN it proved to be."""
        if self.claim is None or self.claim_for_pin is None:
            return self.name(owner, Factor.PIN, now_s)
        if owner is None or owner != self.claim.person:
            return [self._decide(VisitResult(Reason.WRONG_PIN), now_s)]
        # A PIN never stands in for an enrolled face: cards are lost and PINs are overlooked.
        if self.claim.proof == Factor.FACE or self._has_face(owner):
            self.claim.secrets.add(Factor.PIN)
            return []
        return [self._decide(VisitResult(Reason.MATCH, owner), now_s)]

    def _objection(self, person: str, now_s: float) -> Reason | None:
        return Reason.BACKED_OFF if self.backoff.must_wait(person, now_s) else self._refusal(person)

    def _attempt(self, now_s: float) -> Stance | None:
        claim, wary = self.claim, self.backoff.failures.get(PICTURES, 0) > FREE_FAILURES
        if claim is None:
            must_wait = self.backoff.must_wait(DOOR, now_s)
            return (
                None if self.atm else Stance(self._gallery.identify, must_wait, Terms(False, wary))
            )
        if claim.proof is not Factor.FACE or claim.person not in self._gallery:
            return None
        # In ATM mode the first secret is always asked for, so it cannot also settle a doubt.
        second_factor = len(claim.secrets) > (self.atm and claim.by is not Factor.HOST)
        verify = partial(self._gallery.verify, claim.person)
        return Stance(verify, False, Terms(second_factor, wary))

    def _end_claim(self, reason: Reason, now_s: float) -> list[Decision]:
        """A face shown under it is judged, or a thief could try without counting."""
        return self._decide_all([*self._doorway.cut_short(None), VisitResult(reason)], now_s)

    def _decide_all(self, results: list[VisitResult], now_s: float) -> list[Decision]:
        # The first result settles a claim. A second would pass for a face recognised unaided.
        return [self._decide(each, now_s) for each in (results[:1] if self.claim else results)]

    def _decide(self, result: VisitResult, now_s: float) -> Decision:
        reason, person, why = result.reason, result.person, result.explanation
        claim = self.claim
        if claim:
            person = claim.person
        if reason is Reason.MATCH:
            objection = self._objection(person, now_s) if person else Reason.UNKNOWN_PERSON
            reason = objection or Reason.MATCH
        self._count(reason, person, now_s)
        if claim is None:
            return Decision(reason, person, Method.FACE, self._other_faces, why)
        self.claim = None
        self._doorway.close_visits()
        method = Method.of(claim.by, claim.proof)
        return Decision(reason, person, method, self._other_faces, why)

    def _count(self, reason: Reason, person: str | None, now_s: float) -> None:
        if reason is Reason.MATCH and person:
            self.backoff.forgive(PICTURES)
            self.backoff.forgive(person)
            # A grant takes back one slip, so typos never add up. It does not take back them all,
            # or someone with a card could guess others' PINs between visits.
            self.backoff.forgive(DOOR, 1 if self.claim else MAX_FAILURES)
        if reason in SPOOFS:
            self.backoff.fail(PICTURES, now_s)
        if self.claim and reason in GUESSES | SPOOFS:
            self.backoff.fail(self.claim.person, now_s)
        elif reason in GUESSES:
            self.backoff.fail(DOOR, now_s)
