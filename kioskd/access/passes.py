"""The code in a visitor's QR pass. It is too long to guess, so a quick digest keeps it safe."""

import base64
import hashlib
import re
import secrets

PREFIX = "KIOSKD:"
CODE_BYTES = 15
_CODE = re.compile(f"{PREFIX}[A-Z2-7]{{24}}")


def new_code() -> str:
    """Capitals and digits alone make the coarsest QR code, which a poor camera still reads."""
    return PREFIX + base64.b32encode(secrets.token_bytes(CODE_BYTES)).decode()


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def code_digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()[:32]
