"""Whose commands this door obeys, and until when."""

from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.mqtt.commands import MOMENTARY_LIFETIME_S, TrustClock
from kioskd.mqtt.keys import TrustedKeys
from kioskd.mqtt.signing import Signed
from kioskd.store.clock import TOLERANCE_S, iso_time
from kioskd.store.state import Store


class Authority:
    """The later of two lists of keys rules: the one installed, and the last one sent."""

    def __init__(self, store: Store, trusted_keys_file: Path | None) -> None:
        self._store = store
        lists = [TrustedKeys.load(trusted_keys_file)] if trusted_keys_file else []
        if lists and (sent := store.db.note("trusted_keys")):
            lists.append(TrustedKeys.model_validate(sent))
        self.trusted = max(lists, key=lambda keys: keys.version, default=None)

    @property
    def digest(self) -> str | None:
        return self.trusted.digest if self.trusted else None

    def store(self, trusted: TrustedKeys) -> None:
        if self.trusted and trusted.version <= self.trusted.version:
            sentence = f"The keys are at version {self.trusted.version}, which is not older."
            raise KioskdError("stale_version", sentence)
        self._store.db.set_note("trusted_keys", trusted.model_dump())

    def adopt(self, trusted: TrustedKeys) -> None:
        self.trusted = trusted

    def check_current(self, signed: Signed) -> None:
        if not self.trusted or signed.signer not in self.trusted.keys:
            raise KioskdError("unknown_key", "That key was retired while the command waited.")
        now = self._store.clock.now()
        # Setting the clock back revives no command, except the one that is needed to mend it.
        now_s = now.wall_s if isinstance(signed.command, TrustClock) else now.latest_s
        if signed.expires_s <= now_s:
            raise KioskdError("expired", f"The command has expired: it is {iso_time(now_s)} here.")
        if not signed.command.momentary:
            return
        if now.doubt:
            raise KioskdError("clock_unsure", now.doubt)
        if signed.expires_s > now_s + MOMENTARY_LIFETIME_S + TOLERANCE_S:
            sentence = f"It must expire within {MOMENTARY_LIFETIME_S} s of {iso_time(now_s)}."
            raise KioskdError("expiry_too_far", sentence)
