"""Signing keys. The desk holds the private halves; a door holds only public ones, with roles."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field, model_validator

from kioskd.access.people import Version
from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.mqtt.topics import LABEL_PATTERN
from kioskd.store.database import new_private_file
from kioskd.validation import checked

Role = Literal["admin", "enroller", "operator", "terminal"]
KeyName = Annotated[str, Field(pattern=LABEL_PATTERN)]


class TrustedKey(Section):
    role: Role
    public_key: str = Field(max_length=200, description="Ed25519, as PEM")

    @cached_property
    def verifier(self) -> Ed25519PublicKey:
        try:
            key = pem.load_pem_public_key(self.public_key.encode())
        except (ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PublicKey):
            raise ValueError("public_key is not an Ed25519 public key in PEM")
        return key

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


@dataclass(frozen=True)
class SigningKey:
    name: str
    private: Ed25519PrivateKey

    @classmethod
    def generate(cls, name: str) -> Self:
        return cls(name, Ed25519PrivateKey.generate())

    @classmethod
    def load(cls, path: Path) -> Self:
        """The file's name is the key's."""
        try:
            private = pem.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise KioskdError("bad_keys", f"{path} is not an Ed25519 private key in PEM.")
        return cls(path.stem, private)

    def save(self, path: Path) -> None:
        form = pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
        new_private_file(path).write_bytes(self.private.private_bytes(*form))

    def trusted_as(self, role: Role) -> TrustedKey:
        form = pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo
        public_key = self.private.public_key().public_bytes(*form).decode()
        return TrustedKey(role=role, public_key=public_key)
