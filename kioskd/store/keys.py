"""The signing keys that a door obeys: public halves only, each with a role."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from kioskd.access.people import Version
from kioskd.choices import LABEL_PATTERN
from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.validation import checked

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Role = Literal["admin", "enroller", "operator", "terminal"]
KeyName = Annotated[str, Field(pattern=LABEL_PATTERN)]


class TrustedKey(Section):
    role: Role
    public_key: str = Field(max_length=200, description="Ed25519, as PEM")

    @cached_property
    def verifier(self) -> "Ed25519PublicKey":
        from cryptography.exceptions import UnsupportedAlgorithm  # A door on its own has no keys.
        from cryptography.hazmat.primitives import serialization as pem
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            key = pem.load_pem_public_key(self.public_key.encode())
        except (ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PublicKey):
            raise ValueError("public_key is not an Ed25519 public key in PEM")
        return key

    @property
    def fingerprint(self) -> str:
        return self.verifier.public_bytes_raw().hex()

    @model_validator(mode="after")
    def _loads(self) -> Self:
        _ = self.verifier
        return self


class TrustedKeys(Section):
    """A door follows the list with the highest version that it has seen."""

    version: Version
    keys: dict[KeyName, TrustedKey] = Field(max_length=1000)

    @model_validator(mode="after")
    def _has_an_admin(self) -> Self:
        if not any(key.role == "admin" for key in self.keys.values()):
            raise ValueError("one key must be an admin's, or the list could never change again")
        return self

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    @staticmethod
    def load(path: Path) -> "TrustedKeys":
        try:
            text = path.read_text("utf-8-sig", errors="replace")
            return checked(TrustedKeys, text.encode(), "bad_keys")
        except (OSError, KioskdError) as error:
            raise KioskdError("bad_keys", f"{path} is not a list of keys: {error}") from error
