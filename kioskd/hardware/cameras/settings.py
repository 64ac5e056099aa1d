"""The `[camera]` table."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from kioskd.config import FilePath, Section, beside_settings

SCHEMES = ("rtsp", "rtsps", "http", "https")
Rotation = Literal[0, 90, 180, 270]
Share = Annotated[float, Field(ge=0, le=1)]


def _has_a_size(area: tuple[float, ...]) -> tuple[float, ...]:
    left, top, right, bottom = area
    if left >= right or top >= bottom:
        raise ValueError("an area is [left, top, right, bottom], such as [0, 0, 0.3, 1]")
    return area


Area = Annotated[tuple[Share, Share, Share, Share], AfterValidator(_has_a_size)]


class SourceSettings(Section):
    """What any camera has, the infrared one included."""

    source: str | None = Field(default=None, min_length=1, coerce_numbers_to_str=True, repr=False)
    width_px: int = Field(default=640, ge=160, le=4096)
    height_px: int = Field(default=480, ge=120, le=4096)
    fps: float = Field(default=15, ge=5, le=120)
    rotation: Rotation = 0
    mirrored: bool = False
    pixel_aspect: float | None = Field(default=None, ge=0.25, le=4)
    ca_file: FilePath | None = None

    @property
    def scheme(self) -> str:
        """Empty for a camera that is not on the network."""
        scheme, found, _ = (self.source or "").partition("://")
        return scheme if found else ""

    @field_validator("source")
    @classmethod
    def _locate(cls, source: str | None, info: ValidationInfo) -> str | None:
        if source is None or source.isdecimal() or source == "picamera":
            return source
        if "://" not in source:
            return str(beside_settings(Path(source), info))
        if not source.startswith(tuple(f"{scheme}://" for scheme in SCHEMES)):
            raise ValueError(f"a network camera's address starts with {'://, '.join(SCHEMES)}://")
        login, at, rest = source.rpartition("@")
        # Brackets in a password would be taken for an IPv6 host's.
        source = login.replace("[", "%5B").replace("]", "%5D") + at + rest
        if not _is_address(source):
            raise ValueError(
                "this is no address. In a password, write / as %2F, ? as %3F and # as %23"
            )
        return source

    @model_validator(mode="after")
    def _verifies_something(self) -> Self:
        if self.ca_file and self.scheme not in ("rtsps", "https"):
            raise ValueError(
                "ca_file does nothing unless source is an rtsps:// or https:// address"
            )
        return self


class CameraSettings(SourceSettings):
    source: str = Field(default="0", min_length=1, coerce_numbers_to_str=True, repr=False)
    ignore: tuple[Area, ...] = ()


def _is_address(source: str) -> bool:
    """A misread one would put part of the password where a host's name goes, and so in errors."""
    try:
        address = urlsplit(source)
        return bool(address.hostname) and address.port != 0 and "@" not in address.fragment
    except ValueError:
        return False
