"""What every reader and panel has in common, whatever its wires."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import Field

from kioskd.access.cards import Card, Form
from kioskd.access.credentials import PIN_DIGITS
from kioskd.access.routine import Zone
from kioskd.choices import Direction
from kioskd.config import Section

CARD_READER = "card_reader"  # The name of the one that `access.card_reader` sets
KEY_PAUSE_S = 5  # after which half a PIN is not left for the next person


class ReaderSettings(Section):
    name: str = Field(default="reader", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    direction: Direction | None = None  # None is the door's.
    zone: Zone | None = None

    @property
    def part(self) -> str:
        """Its name among the door's faults."""
        return self.name if self.name == CARD_READER else f"reader {self.name}"


class BitReaderSettings(ReaderSettings):
    older_cards: Form | None = None


@dataclass(frozen=True)
class TypedPin:
    digits: str = field(repr=False)


@dataclass(frozen=True)
class Misread:
    """Something was presented, and cannot be trusted to be anybody's."""

    why: str


@dataclass(frozen=True)
class Tamper:
    active: bool


Reading = Card | TypedPin | Misread | Tamper
OnReading = Callable[[Reading], None]  # called on the reader's thread, so it must not wait


class Reader(Protocol):
    @property
    def settings(self) -> ReaderSettings: ...

    @property
    def fault(self) -> str | None: ...

    def signal(self, granted: bool) -> None:
        """Show a decision, if the reader can."""

    def show_released(self, released: bool) -> None:
        """Show the lock's state, if the reader can."""


class Panel(Protocol):
    """Another maker's controller, which takes this door for one of its readers and decides."""

    @property
    def fault(self) -> str | None: ...

    @property
    def card_bits(self) -> int: ...

    def send(self, card: Card) -> None:
        """It goes at once or never. Raises KioskdError if it cannot go."""


class UnlitReader:
    """A reader whose lights are its own, or are wired to `[pins]`."""

    def signal(self, granted: bool) -> None:
        pass

    def show_released(self, released: bool) -> None:
        pass


class Keypad:
    """Gathers digits until `#`. Any other key clears them."""

    def __init__(self) -> None:
        self._digits = ""
        self._pressed_s = -math.inf

    def press(self, key: str, now_s: float) -> TypedPin | None:
        digits = self._digits if now_s - self._pressed_s <= KEY_PAUSE_S else ""
        self._pressed_s = now_s
        # One digit too many is kept, so that a long entry is not cut down to somebody's PIN.
        self._digits = (digits + key)[: PIN_DIGITS[-1] + 1] if "0" <= key <= "9" else ""
        return TypedPin(digits) if key == "#" and digits else None

    def clear(self) -> None:
        self._digits = ""
