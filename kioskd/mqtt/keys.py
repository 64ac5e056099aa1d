"""Private keys: a desk's, which signs commands, and a door's, which proves it and unseals."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kioskd.errors import KioskdError
from kioskd.store.files import new_private_file
from kioskd.store.keys import Role, TrustedKey

DoorKey = ec.EllipticCurvePrivateKey
PublicDoorKey = ec.EllipticCurvePublicKey
CURVE = ec.SECP256R1()


def load_door_key(path: Path) -> DoorKey | None:
    """None for a key of another kind, which can only be for the broker."""
    key = _load(path)
    return key if isinstance(key, DoorKey) and key.curve.name == CURVE.name else None


def as_text(key: PublicDoorKey) -> str:
    return key.public_bytes(pem.Encoding.X962, pem.PublicFormat.CompressedPoint).hex()


def from_text(text: str) -> PublicDoorKey:
    return PublicDoorKey.from_encoded_point(CURVE, bytes.fromhex(text))


def _load(path: Path) -> object:
    try:
        return pem.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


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
        private = _load(path)
        if not isinstance(private, Ed25519PrivateKey):
            raise KioskdError("bad_keys", f"{path} is not an Ed25519 private key in PEM.")
        return cls(path.stem, private)

    def save(self, path: Path) -> None:
        form = pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
        with new_private_file(path) as file:
            file.write(self.private.private_bytes(*form))

    def trusted_as(self, role: Role) -> TrustedKey:
        form = pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo
        public_key = self.private.public_key().public_bytes(*form).decode()
        return TrustedKey(role=role, public_key=public_key)
