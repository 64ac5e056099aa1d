"""Finds whose card or PIN was presented, and hands that to the gatekeeper."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from kioskd.access.credentials import card_digests, is_among, pin_digest
from kioskd.access.events import Decision, DoorEvent, Factor, Method, Reason
from kioskd.access.gatekeeper import Claim, Gatekeeper
from kioskd.daemon.door import Door
from kioskd.daemon.inbox import Inbox
from kioskd.errors import KioskdError
from kioskd.store.state import Store


class Claims:
    """`present_card`, `type_pin` and `cancel` may be called from any thread."""

    def __init__(self, store: Store, gatekeeper: Gatekeeper, door: Door, inbox: Inbox) -> None:
        self._store = store
        self._gatekeeper = gatekeeper
        self._door = door
        self._inbox = inbox
        self._hasher = ThreadPoolExecutor(1, "PIN hasher")
        self._hashing = False

    def present_card(self, number: str) -> None:
        try:
            digests = card_digests(number)
        except KioskdError:
            digests = []
        self._inbox.post(partial(self._name_by_card, digests))

    def type_pin(self, pin: str) -> None:
        self._inbox.post(partial(self._hash_pin, pin))

    def cancel(self) -> None:
        self._inbox.post(
            lambda: self._door.conclude(*self._gatekeeper.cancel_claim(time.monotonic()))
        )

    def close(self) -> None:
        self._hasher.shutdown()

    def _name_by_card(self, digests: list[str]) -> None:
        holder = self._store.credentials.of_card(*digests)
        person = holder.id if holder else None
        self._door.conclude(*self._gatekeeper.name(person, Factor.CARD, time.monotonic()))

    def _hash_pin(self, pin: str) -> None:
        # One at a time, or many guesses could be let through before the first had failed.
        if self._hashing:
            return
        # Even a PIN that must wait is hashed, since it may be a call for help.
        allowed = self._gatekeeper.may_try_pin(time.monotonic())
        claim = self._gatekeeper.claim_for_pin
        hashing = self._hasher.submit(_digests, pin, self._store.credentials.pin_salts())
        self._hashing = True
        hashing.add_done_callback(
            lambda _: self._inbox.post(partial(self._use_pin, hashing, claim, allowed))
        )

    def _use_pin(self, hashed: Future[list[str]], claim: Claim | None, allowed: bool) -> None:
        self._hashing = False
        typed = hashed.result()
        digests = self._store.credentials.as_stored(typed)
        # With a claim, only that person's PINs count, whoever else may share them.
        holder = (
            self._store.people.get(claim.person) if claim else self._store.credentials.of_pin(typed)
        )
        duress = holder is not None and is_among(holder.duress_pin, digests)
        owner = holder.id if holder and (duress or is_among(holder.pin, digests)) else None
        if duress:  # At once, whether or not the face then passes. Nothing at the door shows it.
            self._door.note(DoorEvent("duress", owner))
        if not allowed:
            self._door.conclude(Decision(Reason.BACKED_OFF, method=Method.PIN))
        elif self._gatekeeper.claim_for_pin is claim:
            self._door.conclude(*self._gatekeeper.enter_pin(owner, time.monotonic()))


def _digests(pin: str, salts: list[str]) -> list[str]:
    try:
        return [pin_digest(pin, salt) for salt in salts]
    except KioskdError:  # too short or too long to be anyone's
        return []
