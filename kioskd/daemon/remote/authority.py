"""Whose commands this door obeys, and until when."""

import logging
from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.mqtt.commands import MOMENTARY_LIFETIME_S, TrustClock
from kioskd.mqtt.envelope import Signed
from kioskd.store.clock import iso_time
from kioskd.store.door_state import TRUST, Trust
from kioskd.store.keys import TrustedKeys
from kioskd.store.state import Store

log = logging.getLogger(__name__)
SENDER_AHEAD_S = 5  # How far a sender's clock may lead, for a command that must be fresh.


class Authority:
    """The latest list of keys rules, installed or sent. A key that has left it never returns."""

    def __init__(self, store: Store, trusted_keys_file: Path | None, identity: str) -> None:
        self._store = store
        self.trusted: TrustedKeys | None = None  # Read on other threads too.
        if not trusted_keys_file:
            return
        installed, trust = TrustedKeys.load(trusted_keys_file), store.db.read(TRUST)
        # A new certificate comes from a recovered desk, whose list outranks anything a thief sent.
        reissued = trust.identity not in ("", identity)
        trust = trust.model_copy(update={"identity": identity})
        if reissued or _is_later(installed, trust):
            trust = _following(trust, installed)
        self.trusted = _following(trust, trust.current or installed).current
        try:
            store.db.write(TRUST, trust)
        except KioskdError as error:  # A full disk must not keep the door from starting.
            log.error("The trusted keys could not be saved: %s", error)

    @property
    def digest(self) -> str | None:
        return self.trusted.digest if self.trusted else None

    def offer(self, offered: TrustedKeys) -> bool:
        """Store it if it is later, and say whether it was. `adopt` follows the commit."""
        trust = self._store.db.read(TRUST).model_copy(update={"current": self.trusted})
        if later := _is_later(offered, trust):
            self._store.db.write(TRUST, _following(trust, offered))
        return later

    def retired_among(self, offered: TrustedKeys) -> list[str]:
        retired = self._store.db.read(TRUST).retired
        return [name for name, key in offered.keys.items() if key.fingerprint in retired]

    def adopt(self) -> None:
        self.trusted = self._store.db.read(TRUST).current or self.trusted

    def check_signer(self, signed: Signed) -> None:
        if not self.trusted or self.trusted.keys.get(signed.signer) != signed.key:
            raise KioskdError("unknown_key", "That key was retired while the command waited.")

    def check_current(self, signed: Signed) -> None:
        self.check_signer(signed)
        now = self._store.clock.now()
        # Setting the clock back revives no command, except the one that is needed to mend it.
        now_s = now.wall_s if isinstance(signed.command, TrustClock) else now.latest_s
        if signed.expires_s <= now_s:
            raise KioskdError("expired", f"The command has expired: it is {iso_time(now_s)} here.")
        if not signed.command.momentary:
            return
        if now.doubt:
            raise KioskdError("clock_unsure", now.doubt)
        if signed.expires_s > now_s + MOMENTARY_LIFETIME_S + SENDER_AHEAD_S:
            sentence = f"It must expire within {MOMENTARY_LIFETIME_S} s of {iso_time(now_s)}."
            raise KioskdError("expiry_too_far", sentence)


def _is_later(offered: TrustedKeys, trust: Trust) -> bool:
    return not trust.current or offered.version > trust.current.version


def _following(trust: Trust, offered: TrustedKeys) -> Trust:
    keys = {name: key for name, key in offered.keys.items() if key.fingerprint not in trust.retired}
    if not any(key.role == "admin" for key in keys.values()):
        return trust
    kept = {key.fingerprint for key in keys.values()}
    before = {key.fingerprint for key in trust.current.keys.values()} if trust.current else set()
    return Trust(
        current=TrustedKeys(version=offered.version, keys=keys),
        retired=tuple(sorted({*trust.retired, *before - kept})),
        identity=trust.identity,
    )
