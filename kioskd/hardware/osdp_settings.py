"""Settings for OSDP, apart from the library so that a door without it can read them."""

import re
from typing import Literal, Self

from pydantic import Field, SecretStr, StrictInt, field_validator, model_validator

from kioskd.config import FilePath, Section
from kioskd.hardware.reader import BitReaderSettings

PUBLISHED_KEY = bytes(range(0x30, 0x40))  # SCBK-D, in the standard
MIN_DISTINCT_BYTES = 8  # a random key has fewer about once in 10^13
HOW_TO_MAKE_A_KEY = "make one with `openssl rand -hex 16`"

START_S = 5  # for the first handshake, during which silence is no fault


class OsdpLink(Section):
    port: FilePath
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    address: StrictInt = Field(default=0, ge=0, le=126)
    key: SecretStr | None = None
    secure_channel: Literal["required", "install", "off"] = "required"

    @property
    def key_bytes(self) -> bytes | None:
        return bytes.fromhex(self.key.get_secret_value()) if self.key else None

    @field_validator("key")
    @classmethod
    def _is_a_secret(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None:
            if not re.fullmatch(r"[0-9a-fA-F]{32}", key.get_secret_value()):
                raise ValueError(f"a key is 32 hexadecimal digits; {HOW_TO_MAKE_A_KEY}")
            raw = bytes.fromhex(key.get_secret_value())
            if raw == PUBLISHED_KEY or len(set(raw)) < MIN_DISTINCT_BYTES:
                raise ValueError(f"anyone could guess that key; {HOW_TO_MAKE_A_KEY}")
        return key

    @model_validator(mode="after")
    def _has_a_key_if_secure(self) -> Self:
        if self.secure_channel == "off" and self.key:
            raise ValueError('the key would not be used with secure_channel = "off"')
        if self.secure_channel != "off" and not self.key:
            raise ValueError(f"the secure channel needs a key; {HOW_TO_MAKE_A_KEY}")
        return self


class OsdpSettings(OsdpLink, BitReaderSettings):
    kind: Literal["osdp"]


class PanelSettings(OsdpLink):
    secure_channel: Literal["required", "off"] = "required"
    card_bits: Literal[26, 34, 37] = 26
