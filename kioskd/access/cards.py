"""Card numbers: one card, however it is written or read.

A card is the number in its data bits. Release 0.1.0 stored only a digest of the text without its
separators, which no longer says whether `1234567` was decimal, hexadecimal or `12,34567`. So
canonical text starts with `#`, which that release refused, and the two can never be confused.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kioskd.errors import KioskdError

Form = Literal["decimal", "hex", "facility"]  # the last is the facility, then five digits
MAX_LENGTH = 128
_SEPARATORS = re.compile(r"[\s:;?%=,-]")
_HEX_BYTES = re.compile(r"[0-9A-F]{2}(:[0-9A-F]{2}){2,}")
# With more digits before it, a hyphen only groups them.
_FACILITY_AND_NUMBER = re.compile(r"([0-9]+\s*[,:]|[0-9]{1,3}\s*-)\s*([0-9]+)(?:/(26|34|37))?")


class Layout(NamedTuple):
    facility_bits: int
    number_bits: int

    def join(self, facility: int, number: int) -> int | None:
        fits = facility < 1 << self.facility_bits and number < 1 << self.number_bits
        return facility << self.number_bits | number if fits else None


# By length with parity: HID's open formats H10301, H10306 and H10304.
LAYOUTS = {26: Layout(8, 16), 34: Layout(16, 16), 37: Layout(16, 19)}


@dataclass(frozen=True, repr=False)  # No log may hold a card's number.
class Card:
    canonical: str  # the text whose digest is stored
    older_spellings: tuple[str, ...] = field(default=(), compare=False)

    @property
    def spellings(self) -> tuple[str, ...]:
        """Digest each as it is, and take the first that somebody holds."""
        return (self.canonical, *self.older_spellings)

    @property
    def number(self) -> int | None:
        return int(self.canonical[1:]) if self.canonical[1:].isdecimal() else None


def read_card(written: str, digits_are: Form = "decimal") -> Card:
    """From a person, a spreadsheet or a reader that types. `digits_are` settles bare digits."""
    text = written.upper().strip(" \t\r\n:;?%=,-") if len(written) <= 4 * MAX_LENGTH else ""
    if pair := _FACILITY_AND_NUMBER.fullmatch(text):
        return _read_pair(_SEPARATORS.sub("", pair[1]), pair[2], pair[3])
    plain = _SEPARATORS.sub("", text)
    as_typed = plain.lstrip("0")
    if not re.fullmatch(rf"[0-9A-Z]{{1,{MAX_LENGTH}}}", as_typed):
        raise _bad_card()
    if plain.isdecimal() and digits_are != "hex" and not _HEX_BYTES.fullmatch(text):
        if digits_are == "facility":
            return _read_pair(plain[:-5] or "0", plain[-5:].zfill(5), None)
        return _numbered(int(plain), as_typed)
    if re.fullmatch(r"(0X)?[0-9A-F]+", plain):
        return _numbered(int(plain, 16), as_typed)
    return Card(f"#={as_typed}", (as_typed,))


def card_of_number(number: int, older_cards: Form | None = None) -> Card:
    """From a reader that sends bits. `older_cards` is how 0.1.0 was given this site's cards.
    Without it, bare digits are not looked up: in another form, they are another card."""
    facility, rest = divmod(number, 1 << 16)
    forms = {"decimal": f"{number}", "hex": f"{number:X}", "facility": f"{facility}{rest:05}"}
    return _numbered(number, forms[older_cards].lstrip("0") if older_cards else None)


def _read_pair(facility: str, number: str, length: str | None) -> Card:
    # `123,4567` was stored as `12,34567` was. Only the one with all five digits may claim that.
    as_typed = (facility + number).lstrip("0") if len(number) >= 5 and not length else None
    for layout in [LAYOUTS[int(length)]] if length else LAYOUTS.values():
        if (joined := layout.join(int(facility), int(number))) is not None:
            return _numbered(joined, as_typed)
    if length:
        raise KioskdError("bad_card", f"That facility and number do not fit a {length}-bit card.")
    return Card(f"#{int(facility)},{int(number)}", (as_typed,) if as_typed else ())


def _numbered(number: int, older: str | None) -> Card:
    if not number:
        raise _bad_card()
    digits = f"{number:X}"
    # A letter, or what is left of `0x`, shows that the stored text was hexadecimal.
    surely_hex = [None if digits.isdecimal() else digits, "X" + "0" * (len(digits) % 2) + digits]
    return Card(f"#{number}", tuple(dict.fromkeys(filter(None, [older, *surely_hex]))))


def _bad_card() -> KioskdError:
    return KioskdError(
        "bad_card",
        f"A card number is up to {MAX_LENGTH} letters and digits, and not zero: decimal, "
        "hexadecimal after 0x, or a facility and a number with a comma between them.",
    )
