"""Cards and PINs, which are kept only as Argon2id digests.

Either can name a person, so a site shares one PIN salt: with a salt each, a PIN would cost a slow
hash for everyone enrolled. Both are short enough to search, so the digests still need guarding.
"""

import hmac
from typing import Annotated

from pydantic import Field

from kioskd.access.cards import Card, read_card
from kioskd.errors import KioskdError

CardDigest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
PinDigest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}:[0-9a-f]{32}$")]  # salt:hash
# A panel must be sent the number itself, so this one alone is kept as it is.
PanelCard = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,10}$")]
Digests = dict[str, str | None]  # By a person's field

PIN_DIGITS = range(4, 13)
PIN_MEMORY_KIB, PIN_PASSES = 12 * 1024, 3  # One of OWASP's settings for Argon2id.
CARD_MEMORY_KIB, CARD_PASSES = 2 * 1024, 1  # Quick enough for the main loop.


def card_digest(number: str) -> str:
    """The one that is stored."""
    return _card_hash(read_card(number).canonical)


def card_digests(card: Card | str) -> list[str]:
    """Every digest under which this card may have been stored, the present one first."""
    spellings = (read_card(card) if isinstance(card, str) else card).spellings
    return [_card_hash(spelling) for spelling in spellings]


def _card_hash(spelling: str) -> str:
    return _argon2(spelling, b"kioskd card number", CARD_MEMORY_KIB, CARD_PASSES)


def pin_digest(pin: str, salt: str) -> str:
    """Slow on purpose: keep it off the main loop."""
    if not (pin.isascii() and pin.isdigit() and len(pin) in PIN_DIGITS):
        raise KioskdError("bad_pin", f"A PIN is {PIN_DIGITS[0]} to {PIN_DIGITS[-1]} digits.")
    return f"{salt}:{_argon2(pin, bytes.fromhex(salt), PIN_MEMORY_KIB, PIN_PASSES)}"


def peppered(digest: str, pepper: str) -> str:
    """A card's or a PIN's digest as one door keeps it, which says nothing of another door's."""
    salt, colon, hashed = digest.rpartition(":")
    return salt + colon + hmac.digest(pepper.encode(), hashed.encode(), "sha256")[:16].hex()


def is_among(digest: str | None, typed: list[str]) -> bool:
    """Whether a stored digest is one of those made from a typed PIN."""
    return digest is not None and any(hmac.compare_digest(digest, other) for other in typed)


def digest_secrets(plain: dict[str, str | None], salt: str) -> Digests:
    """Turn any of `card`, `pin` and `duress_pin` into a person's fields. Empty clears a field."""
    digests: Digests = dict.fromkeys(plain)
    for field, secret in plain.items():
        if secret:
            digests[field] = card_digest(secret) if field == "card" else pin_digest(secret, salt)
    return digests


def _argon2(secret: str, salt: bytes, memory_kib: int, passes: int) -> str:
    from argon2.low_level import Type, hash_secret_raw  # Most commands never hash.

    return hash_secret_raw(secret.encode(), salt, passes, memory_kib, 1, 16, Type.ID).hex()
