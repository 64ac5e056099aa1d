"""The `[mqtt]` table, which a door's settings and the desk's fleet.toml share."""

import ipaddress
import ssl
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from kioskd.config import FilePath, Section
from kioskd.errors import KioskdError


class BrokerSettings(Section):
    """TLS is always verified. Only a loopback broker with no `ca_file` is spoken to in clear."""

    host: str = Field(min_length=1, max_length=253, pattern=r"^[\w.:-]+$")
    port: int | None = Field(default=None, ge=1, le=65535)
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    username: str | None = None
    password_file: FilePath | None = None

    @model_validator(mode="after")
    def _come_in_pairs(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file and key_file go together")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        return self

    @property
    def uses_tls(self) -> bool:
        try:
            loopback = ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            loopback = self.host == "localhost"
        return bool(self.ca_file or self.cert_file) or not loopback

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)

    def password(self) -> str | None:
        return self.password_file.read_text("utf-8-sig").strip() if self.password_file else None

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            sentence = f"mqtt.ca_file, cert_file or key_file cannot be used: {error}"
            raise KioskdError("bad_settings", sentence) from error
        return context


class DoorBrokerSettings(BrokerSettings):
    trusted_keys_file: FilePath | None = None  # Without one, the door obeys no command.
    home_assistant: bool = False

    @property
    def door_key_file(self) -> Path | None:
        """The bundle's key, with which the door signs, even where the broker takes a password."""
        bundled = self.trusted_keys_file and self.trusted_keys_file.with_name("door.key")
        return bundled if bundled and bundled.exists() else self.key_file
