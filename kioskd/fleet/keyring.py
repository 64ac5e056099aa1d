"""The private signing keys that this desk holds."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.mqtt.keys import SigningKey
from kioskd.store.keys import TrustedKeys

TRUSTED_KEYS_NAME = "trusted-keys.json"
OWN_NAME = re.compile(r"admin-\d+")


class Keyring:
    """Retired keys stay in `keys/`: a door that was off trusts no other until its next sync."""

    def __init__(self, fleet_folder: Path) -> None:
        self.folder = fleet_folder / "keys"
        self._load = cache(SigningKey.load)

    def held(self) -> list[SigningKey]:
        """The desk's own first, the newest first."""
        paths = sorted(
            self.folder.glob("*.key"),
            key=lambda path: (bool(OWN_NAME.fullmatch(path.stem)), len(path.stem), path.stem),
            reverse=True,
        )
        return [self._load(path) for path in paths]

    def signer(self, trusted: TrustedKeys) -> SigningKey:
        """The desk's own key or, in a copy of the folder made for someone else, theirs."""
        for key in self.held():
            if (known := trusted.keys.get(key.name)) and known == key.trusted_as(known.role):
                return key
        raise KioskdError("bad_keys", f"{self.folder} holds none of the trusted keys.")

    def make_own(self, taken: Collection[str] = ()) -> SigningKey:
        number = 1
        while f"admin-{number}" in taken or (self.folder / f"admin-{number}.key").exists():
            number += 1
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        key = SigningKey.generate(f"admin-{number}")
        key.save(self.folder / f"{key.name}.key")
        return key
