"""Memos: the desk's records, left with the doors in a form that they can neither read nor forge.

A desk restored from a backup, or a second desk, learns from them what it has missed.
"""

import base64
import hashlib
import hmac
import os
import zlib
from contextlib import suppress
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, ValidationError

from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.fleet.entry import Entry

NONCE_BYTES = 12
Content = TypeVar("Content", bound=BaseModel)


class PersonMemo(Section):
    entry: Entry
    version: int


class Secrets(Section):
    current: str = ""
    # From before a recovery. A thief has them too, so their memos may close but never open.
    exposed: tuple[str, ...] = ()

    def pepper(self, door: str) -> str:
        return self._derived(self.current, f"pepper {door}").hex()

    def write(self, content: BaseModel, subject: str) -> str:
        plain = zlib.compress(content.model_dump_json(exclude_defaults=True).encode())
        nonce, cipher = os.urandom(NONCE_BYTES), AESGCM(self._derived(self.current, "memos"))
        return base64.b64encode(nonce + cipher.encrypt(nonce, plain, subject.encode())).decode()

    def read(self, memo: str, subject: str, kind: type[Content]) -> tuple[Content, bool] | None:
        """The content, and whether it may open. None if no desk of this site wrote it."""
        for secret in (self.current, *self.exposed):
            with suppress(InvalidTag, ValueError):
                raw, cipher = base64.b64decode(memo), AESGCM(self._derived(secret, "memos"))
                plain = cipher.decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], subject.encode())
                try:
                    return kind.model_validate_json(zlib.decompress(plain)), secret == self.current
                except (ValidationError, zlib.error) as error:
                    sentence = "was synced by a newer kioskd; upgrade this desk"
                    raise KioskdError("newer_desk", sentence) from error
        return None

    @staticmethod
    def _derived(secret: str, purpose: str) -> bytes:
        return hmac.digest(secret.encode(), purpose.encode(), hashlib.sha256)
