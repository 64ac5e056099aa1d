"""The desk's signing keys, and the list of them that every door is brought to."""

import re
import time
from pathlib import Path

from kioskd.access.people import next_version
from kioskd.errors import KioskdError
from kioskd.mqtt.keys import Role, SigningKey, TrustedKey, TrustedKeys
from kioskd.validation import checked

TRUSTED_KEYS_NAME = "trusted-keys.json"
OWN_NAME = re.compile(r"admin-\d+")


class Keyring:
    """Retired keys stay in `keys/`: a door that was off trusts no other until it is handed over."""

    def __init__(self, fleet_folder: Path) -> None:
        self.trusted_file = fleet_folder / TRUSTED_KEYS_NAME
        self._folder = fleet_folder / "keys"
        self._loaded: tuple[tuple[int, int], TrustedKeys] | None = None

    @property
    def trusted(self) -> TrustedKeys:
        """Read again whenever it changes: `sync --watch` outlives a rotation."""
        stamp = self.trusted_file.stat()
        if not self._loaded or self._loaded[0] != (stamp.st_ino, stamp.st_mtime_ns):
            self._loaded = (stamp.st_ino, stamp.st_mtime_ns), TrustedKeys.load(self.trusted_file)
        return self._loaded[1]

    @property
    def signer(self) -> SigningKey:
        """The desk's own key or, in a copy of the folder made for someone else, theirs."""
        for name in sorted(self.trusted.keys, key=lambda name: not OWN_NAME.fullmatch(name)):
            if self.path_of(name).exists():
                return SigningKey.load(self.path_of(name))
        raise KioskdError("bad_keys", f"{self._folder} holds none of the trusted keys.")

    def retired(self) -> list[SigningKey]:
        trusted = self.trusted.keys
        paths = sorted(self._folder.glob("*.key"))
        return [SigningKey.load(path) for path in paths if path.stem not in trusted]

    def path_of(self, name: str) -> Path:
        return self._folder / f"{name}.key"

    def rotate(self) -> str:
        """Make the desk's admin key, retiring the present one if there is one. Returns its name."""
        number = 1
        while self.path_of(f"admin-{number}").exists():
            number += 1
        retiring = self.signer.name if self.trusted_file.exists() else None
        self._change(SigningKey.generate(f"admin-{number}"), "admin", retiring)
        return f"admin-{number}"

    def add(self, name: str, role: Role) -> Path:
        """Make a key for another system, such as a host terminal. Returns its private file."""
        if OWN_NAME.fullmatch(name):
            raise KioskdError("bad_keys", f"Names like {name!r} are kept for this desk's own keys.")
        if name in self.trusted.keys or self.path_of(name).exists():
            raise KioskdError("bad_keys", f"There has already been a key called {name!r}.")
        self._change(SigningKey.generate(name), role, None)
        return self.path_of(name)

    def drop(self, name: str) -> None:
        if name not in self.trusted.keys:
            raise KioskdError("bad_keys", f"No trusted key is called {name!r}.")
        if name == self.signer.name:
            raise KioskdError("bad_keys", "This desk signs with that key: use `fleet rotate-key`.")
        self._change(None, "admin", name)

    def _change(self, new: SigningKey | None, role: Role, dropped: str | None) -> None:
        old = self.trusted if self.trusted_file.exists() else None
        keys: dict[str, TrustedKey] = dict(old.keys) if old else {}
        keys.pop(dropped or "", None)
        if new:
            keys[new.name] = new.trusted_as(role)
        version = next_version(old.version if old else 0, time.time())
        trusted = checked(TrustedKeys, {"version": version, "keys": keys}, "bad_keys")
        if new:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            new.save(self.path_of(new.name))
        draft = self.trusted_file.with_suffix(".new")
        draft.write_text(trusted.model_dump_json(indent=2))
        draft.replace(self.trusted_file)
        self._loaded = None
