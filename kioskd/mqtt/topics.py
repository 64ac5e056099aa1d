"""Topics: `kioskd/<door>/<leaf>`. They never hold a person's name."""

from typing import Annotated, Literal

from pydantic import Field

from kioskd.choices import LABEL_PATTERN

Leaf = Literal["status", "access", "audit", "command", "reply"]
DoorName = Annotated[str, Field(pattern=LABEL_PATTERN)]

EVERY_DOOR = "+"
MAX_COMMAND_BYTES = 16_000_000  # Base64 twice over makes that 9 MB of photos.
# A margin, so that a command somewhat too large is answered rather than dropped by the broker.
MAX_PACKET_BYTES = 2 * MAX_COMMAND_BYTES


def topic(door: str, leaf: Leaf) -> str:
    return f"kioskd/{door}/{leaf}"


def door_and_leaf(name: str) -> tuple[str, str]:
    _, door, leaf = name.split("/")
    return door, leaf
