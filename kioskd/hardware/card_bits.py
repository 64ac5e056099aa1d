"""Cards as the bits that Wiegand and OSDP carry: even parity, the number, odd parity."""

from kioskd.access.cards import LAYOUTS, Card, Form, card_of_number
from kioskd.errors import KioskdError
from kioskd.hardware.reader import Misread


def to_bits(card: Card, length: int) -> str:
    if card.number is None or card.number >> (length - 2):
        raise KioskdError("bad_card", f"That card's number does not fit {length} bits.")
    return _with_parity(f"{card.number:0{length - 2}b}")


def from_bits(bits: str, older_cards: Form | None) -> Card | Misread:
    if len(bits) not in LAYOUTS:
        return Misread(f"{len(bits)} bits is not a known card format")
    if bits != _with_parity(bits[1:-1]):
        return Misread("the parity is wrong")
    return from_number(int(bits[1:-1], 2), older_cards)


def from_number(number: int, older_cards: Form | None) -> Card | Misread:
    return card_of_number(number, older_cards) if number else Misread("the number is zero")


def _with_parity(data: str) -> str:
    half = (len(data) + 1) // 2  # In 37 bits, both halves cover the middle one.
    return f"{data[:half].count('1') % 2}{data}{1 - data[-half:].count('1') % 2}"
