"""Signing and sealing, since MQTT does not say who published, and a broker reads what it carries.

A command is a JWT, which may then be sealed to the door's key with HPKE. A door signs whatever it
publishes, in an MQTT property that other subscribers never see.
"""

import base64
import re
import secrets
import time
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric import ec
from jwt import Key, PyJWS, PyJWTError
from jwt.algorithms import OKPAlgorithm
from jwt.utils import base64url_decode
from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from kioskd.access.people import Name
from kioskd.errors import KioskdError
from kioskd.mqtt.commands import COMMANDS, Command
from kioskd.mqtt.keys import DoorKey, PublicDoorKey, SigningKey, from_text
from kioskd.mqtt.topics import MAX_COMMAND_BYTES
from kioskd.store.keys import TrustedKey, TrustedKeys
from kioskd.validation import checked

MAX_HEADER_BYTES = 512
MAX_VALUES = 20_000
ID_PATTERN = r"[A-Za-z0-9_.:-]{1,64}"
ID_SEARCH_CHARS = 4096
_ID = re.compile(rf'"jti"\s*:\s*"({ID_PATTERN})"'.encode())
_JWS = PyJWS(algorithms=["EdDSA"])
SEALED = b"sealed:"
_HPKE = hpke.Suite(hpke.KEM.P256, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_ECDSA = ec.ECDSA(hashes.SHA256())


class TokenClaims(BaseModel):
    """What every command carries beside its own fields."""

    jti: str = Field(pattern=f"^{ID_PATTERN}$", description="The command's own id")
    aud: str = Field(description="The door")
    exp: float = Field(allow_inf_nan=False, description="Expiry, in seconds since 1970")
    iat: float | None = None
    actor: Name | None = Field(default=None, description="Who used the key, for the audit trail")
    reply_key: str | None = Field(
        default=None, pattern="^0[23][0-9a-f]{64}$", description="P-256, to seal the result to"
    )
    command: str


@dataclass(frozen=True)
class Signed:
    """A command whose signature, door and role have been checked, but not yet its expiry."""

    id: str
    expires_s: float
    signer: str
    key: TrustedKey
    command: Command
    actor: str | None = None
    reply_key: str | None = None


def sign(key: SigningKey, door: str, command: Command, **more: str) -> tuple[str, bytes]:
    """The command's new id, and the message to publish."""
    command_id, expiry_s = secrets.token_hex(16), int(time.time() + command.lifetime_s)
    claims = {"jti": command_id, "aud": door, "exp": expiry_s, "command": command.command}
    claims |= more | command.model_dump(mode="json", exclude_unset=True)
    token = _JWS.encode(to_json(claims), Key.load(key.private, "EdDSA"), headers={"kid": key.name})
    return command_id, token.encode()


def verify(message: bytes, door: str, trusted: TrustedKeys | None) -> Signed:
    if len(message) > MAX_COMMAND_BYTES:
        sentence = f"A command is at most {MAX_COMMAND_BYTES // 10**6} MB. Shrink the photos."
        raise KioskdError("too_large", sentence)
    signer, key, payload = _check_signature(message.strip(), trusted)
    if payload.count(b",") > MAX_VALUES:  # Reporting millions of wrong ones would take gigabytes.
        raise KioskdError("too_large", f"A command holds at most {MAX_VALUES:,} values.")
    claims = checked(TokenClaims, payload, "bad_command")
    if claims.aud != door:
        raise KioskdError("wrong_door", f"This is {door}; the command names another door.")
    if not (kind := COMMANDS.get(claims.command)):
        raise KioskdError("unknown_command", f"The commands are {', '.join(sorted(COMMANDS))}.")
    if (role := key.role) != "admin" and role not in kind.roles:
        raise KioskdError("not_allowed", f"A key with role {role} cannot sign {claims.command}.")
    fields: dict[str, Any] = from_json(payload)
    own = {name: value for name, value in fields.items() if name not in TokenClaims.model_fields}
    command = checked(kind, to_json(own), "bad_command")
    if claims.reply_key:
        try:
            from_text(claims.reply_key)
        except ValueError:
            raise KioskdError("bad_command", "reply_key: this is no point of P-256.") from None
    return Signed(claims.jti, claims.exp, signer, key, command, claims.actor, claims.reply_key)


def seal(message: bytes, key: PublicDoorKey, topic: str) -> bytes:
    """It opens only with that key, and only as a message on that topic."""
    return SEALED + _HPKE.encrypt(message, key, topic.encode())


def unseal(message: bytes, key: DoorKey | None, topic: str) -> bytes:
    """A message that is not sealed comes back as it is."""
    if not message.startswith(SEALED):
        return message
    with suppress(InvalidTag, ValueError):
        if key:
            return _HPKE.decrypt(message[len(SEALED) :], key, topic.encode())
    raise KioskdError("bad_seal", "This was not sealed to this door's key.")


def signature_of(key: DoorKey, topic: str, payload: bytes) -> str:
    return base64.b64encode(key.sign(topic.encode() + b"\n" + payload, _ECDSA)).decode()


def is_signed_by(key: PublicDoorKey, topic: str, payload: bytes, signature: str) -> bool:
    try:
        key.verify(base64.b64decode(signature), topic.encode() + b"\n" + payload, _ECDSA)
    except (InvalidSignature, ValueError):
        return False
    return True


def claimed_id(message: bytes) -> str | None:
    """For the reply to a refused command; nothing else may rely on it. Anyone can send 32 MB of
    JSON, so only the two ends are searched.
    """
    start, end = message.find(b".") + 1, max(message.rfind(b"."), 0)
    skipped = max(end - start - ID_SEARCH_CHARS, 0) // 4 * 4
    for first in (start, start + skipped):
        piece = message[first : min(first + ID_SEARCH_CHARS + 4, end)]
        with suppress(ValueError):
            if found := _ID.search(base64url_decode(piece)):
                return found[1].decode()
    return None


def _check_signature(token: bytes, trusted: TrustedKeys | None) -> tuple[str, TrustedKey, bytes]:
    """PyJWT's `decode` walks the payload byte by byte in Python, which for a photo starves the
    door's loop for half a second. So it gets the header and the signature separately.
    """
    try:
        header_text, payload, signature_text = token.split(b".", 2)
        header = _JWS.get_unverified_header(header_text[:MAX_HEADER_BYTES] + b"..")
        signature = base64url_decode(signature_text)
        if header.get("alg") != "EdDSA":
            raise ValueError("another algorithm")
        signer = header.get("kid", "")
        if not trusted or not (key := trusted.keys.get(signer)):
            sentence = "The header's kid does not name a key that this door trusts."
            raise KioskdError("unknown_key", sentence)
        if not OKPAlgorithm().verify(header_text + b"." + payload, key.verifier, signature):
            raise KioskdError("bad_signature", "The signature is not that key's.")
        return signer, key, base64url_decode(payload).removeprefix(BOM_UTF8)
    except (PyJWTError, ValueError) as error:
        raise KioskdError("not_signed", "A command must be a JWT signed with EdDSA.") from error
