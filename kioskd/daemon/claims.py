"""Finds whose card, PIN or pass was presented, and hands that to the gatekeeper."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from kioskd.access.cards import Card, read_card
from kioskd.access.credentials import card_digests, is_among, pin_digest
from kioskd.access.events import Decision, DoorEvent, Factor, Method, Reason
from kioskd.access.gatekeeper import Claim, Gatekeeper
from kioskd.access.passes import code_digest
from kioskd.arrays import Image
from kioskd.daemon.door import Door
from kioskd.daemon.inbox import Inbox
from kioskd.daemon.pass_reader import PassReader
from kioskd.daemon.policy import Policy
from kioskd.daemon.ways import Presented
from kioskd.errors import KioskdError
from kioskd.hardware.reader import Misread, ReaderSettings, Reading, Tamper, TypedPin
from kioskd.store.state import Store

MISREAD_EVERY_S = 10  # A noisy wire can send many a second.
WALKING_IN_S = 8  # A visitor whose pass has opened the door is no stranger to be refused.


class HeardPin(NamedTuple):
    digests: list[str]
    alarmed_for: str | None  # The person whose duress PIN it is


class Claims:
    """`take`, `present_card`, `type_pin` and `cancel` may be called from any thread."""

    def __init__(
        self, store: Store, gatekeeper: Gatekeeper, door: Door, policy: Policy, inbox: Inbox
    ) -> None:
        self._store = store
        self._gatekeeper = gatekeeper
        self._door = door
        self._policy, self._ways = policy, policy.ways
        self._inbox = inbox
        self._hasher = ThreadPoolExecutor(1, "PIN hasher")
        self._hashing = threading.Lock()
        self._hashers_store = Store(store.db.path.parent, read_only=True)
        self._passes = PassReader()
        self._misread_s: dict[str, float] = defaultdict(lambda: -math.inf)
        self.walking_in_until_s = -math.inf

    def take(self, reader: ReaderSettings, reading: Reading) -> None:
        match reading:
            case Card():
                self._present(Presented(reader, reading))
            case TypedPin(digits):
                self.type_pin(digits, reader)
            case Tamper(active):
                event = DoorEvent("tamper" if active else "tamper_cleared", detail=reader.part)
                self._door.backlog.notice(event)
            case Misread(why) if time.monotonic() - self._misread_s[reader.name] > MISREAD_EVERY_S:
                self._misread_s[reader.name] = time.monotonic()
                self._door.backlog.notice(DoorEvent("misread", detail=f"{reader.part}: {why}"))
                self._inbox.post(partial(self._door.signal, False, reader.name))

    def present_card(self, number: str) -> None:
        card = None
        with suppress(KioskdError):
            card = read_card(number)
        self._present(Presented(None, card))

    def type_pin(self, pin: str, reader: ReaderSettings | None = None) -> None:
        if self._hashing.acquire(blocking=False):  # A flood of guesses must not build a queue.
            self._inbox.post(partial(self._await_pin, self._hasher.submit(self._hear, pin), reader))

    def look_for_pass(self, image: Image, now_s: float) -> None:
        """Only while this door holds one."""
        is_wanted = self._passes.is_due(now_s) and self._policy.takes_passes
        if is_wanted and (code := self._passes.read(image, now_s)):
            self._use_pass(code, now_s)

    def cancel(self) -> None:
        self._inbox.post(
            lambda: self._door.conclude(*self._gatekeeper.cancel_claim(time.monotonic()))
        )

    def close(self) -> None:
        self._hasher.shutdown()
        self._hashers_store.db.close()

    def _present(self, presented: Presented) -> None:
        digests = card_digests(presented.card) if presented.card else []
        self._inbox.post(partial(self._name_by_card, digests, presented))

    def _name_by_card(self, digests: list[str], presented: Presented) -> None:
        holder = self._store.credentials.of_card(*digests)
        person = holder.id if holder else None
        if self._ways.is_behind_camera(presented.reader):
            self._decide(person, presented, partial(self._alone, person, Method.CARD))
        else:
            name = partial(self._gatekeeper.name, person, Factor.CARD, time.monotonic())
            self._decide(person, presented, name)

    def _use_pass(self, code: str, now_s: float) -> None:
        holder = self._store.credentials.of_qr(code_digest(code))
        claim = self._gatekeeper.claim
        if holder and claim and claim.person == holder.id:
            return
        if holder and (self._gatekeeper.atm or (claim and claim.by == Factor.HOST)):
            self._door.conclude(*self._gatekeeper.name(holder.id, Factor.QR, now_s))
            return
        (decision,) = self._alone(holder.id if holder else None, Method.QR)
        if decision.granted:
            self.walking_in_until_s = now_s + WALKING_IN_S
        self._door.conclude(decision)

    def _alone(self, person: str | None, method: Method) -> list[Decision]:
        """For what needs no face: a pass, or a card on the way out."""
        if person is None:
            unknown = Reason.UNKNOWN_PASS if method is Method.QR else Reason.UNKNOWN_CARD
            return [Decision(unknown, None, method)]
        return [Decision(self._policy.refusal(person) or Reason.MATCH, person, method)]

    def _decide(
        self, person: str | None, presented: Presented, decide: Callable[[], list[Decision]]
    ) -> None:
        """Where a claim was made is remembered for as long as it lasts, and no longer."""
        before, earlier = self._gatekeeper.claim, dict(self._ways.presented)
        self._ways.presented |= {person: presented, None: presented}
        try:
            self._door.conclude(*decide())
        finally:
            claim = self._gatekeeper.claim
            known = earlier if claim is before else {person: presented}
            self._ways.presented = {k: v for k, v in known.items() if claim and k == claim.person}

    def _hear(self, pin: str) -> HeardPin:
        """Off the loop, which may be waiting for the disk. Even a PIN that must wait is hashed,
        since it may be a call for help. Nothing at the door shows that it was.
        """
        try:
            credentials = self._hashers_store.credentials
            typed = _digests(pin, credentials.pin_salts())
            holder = credentials.of_pin(typed)
            if holder and is_among(holder.duress_pin, credentials.as_stored(typed)):
                self._door.backlog.notice(DoorEvent("duress", holder.id))
                return HeardPin(typed, holder.id)
            return HeardPin(typed, None)
        finally:
            self._hashing.release()

    def _await_pin(self, heard: Future[HeardPin], reader: ReaderSettings | None) -> None:
        use = partial(self._use_pin, heard, self._gatekeeper.claim_for_pin, reader)
        heard.add_done_callback(lambda _: self._inbox.post(use))

    def _use_pin(
        self, heard: Future[HeardPin], claim: Claim | None, reader: ReaderSettings | None
    ) -> None:
        typed, alarmed_for = heard.result()
        digests = self._store.credentials.as_stored(typed)
        if is_inside := self._ways.is_behind_camera(reader):
            claim = None  # It is someone else's, on the other side.
        # With a claim, only that person's PINs count, whoever else may share them.
        holder = (
            self._store.people.get(claim.person) if claim else self._store.credentials.of_pin(typed)
        )
        duress = holder is not None and is_among(holder.duress_pin, digests)
        owner = holder.id if holder and (duress or is_among(holder.pin, digests)) else None
        if duress and owner != alarmed_for:  # Someone shares it, so only the claim tells whose.
            self._door.backlog.notice(DoorEvent("duress", owner))
        if is_inside and reader:  # A PIN opens nothing there, so guesses learn nothing.
            self._door.signal(False, reader.name)
        elif not self._gatekeeper.may_try_pin(time.monotonic()):
            self._door.conclude(Decision(Reason.BACKED_OFF, method=Method.PIN))
        elif self._gatekeeper.claim_for_pin is claim:
            enter = partial(self._gatekeeper.enter_pin, owner, time.monotonic())
            if claim:
                self._door.conclude(*enter())
            else:
                self._decide(owner, Presented(reader), enter)


def _digests(pin: str, salts: list[str]) -> list[str]:
    try:
        return [pin_digest(pin, salt) for salt in salts]
    except KioskdError:  # too short or too long to be anyone's
        return []
