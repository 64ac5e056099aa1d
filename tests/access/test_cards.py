import random
import re

import pytest

from kioskd.access.cards import card_of_number, read_card
from kioskd.errors import KioskdError


def first_release_text(written):
    """What release 0.1.0 made a digest of."""
    return re.sub(r"[\s:;?%=,-]", "", written).upper().lstrip("0")


@pytest.mark.parametrize(
    ("number", "forms"),
    [
        (820999, ["820999", "0000820999", "820 999", "0xC8707", "0c:87:07", ";820999?"]),
        (820999, ["12,34567", "012, 34567", "12:34567", "12-34567", "12,34567/34"]),
        (0x0A1B2C3D, ["0x0A1B2C3D", "0A1B2C3D", "a1b2c3d", "0A 1B 2C 3D", "169,552,957"]),
        (0x00123456, ["00:12:34:56", "0X123456"]),
        (12 << 19 | 34567, ["12,34567/37"]),
        (12 << 19 | 345678, ["12,345678"]),
        (12345678, ["1234-5678"]),
    ],
)
def test_a_card_is_the_same_in_every_form(number, forms):
    assert {read_card(form) for form in forms} == {card_of_number(number)}


def test_a_reader_says_what_its_bare_digits_are():
    assert read_card("00123456", "hex") == read_card("0x123456") != read_card("123456")
    assert read_card("01234567", "facility") == read_card("12,34567")


def test_different_cards_differ():
    forms = ["12,34567", "123,4567", "1234567", "0x1234567", "12,34567/37", "123456,7", "G1234567"]
    assert len({read_card(form).canonical for form in forms}) == len(forms)


@pytest.mark.parametrize(
    "written",
    ["0012345678", "00:4a:1b:ff", "0x1234", "012,34567", "1234-5678", "EMP-0042", "123456,789012"],
)
def test_a_card_stored_by_the_first_release_is_found_as_it_was_typed(written):
    assert first_release_text(written) in read_card(written).spellings


def test_an_older_card_is_found_by_its_bits_only_if_its_form_is_certain():
    def found(written, *form):
        card = card_of_number(read_card(written).number, *form)
        return first_release_text(written) in card.spellings

    assert found("0A1B2C3D") and found("0x0A1B2C3D")
    assert found("820999", "decimal") and found("12,34567", "facility")
    assert not found("820999") and not found("12,34567")


def test_no_other_card_takes_an_older_ones_place():
    stored = first_release_text("12,34567")
    others = [read_card("123,4567"), read_card("0x1234567"), read_card("18,54919")]
    others += [card_of_number(1234567), card_of_number(1234567, "facility")]
    assert not any(stored in card.spellings for card in others)


@pytest.mark.parametrize("form", [None, "decimal", "hex", "facility"])
def test_no_two_numbers_share_a_spelling(form):
    numbers = {*range(1, 3000), *range(65000, 67000), *range(99000, 103000)}
    spellings = [each for number in numbers for each in card_of_number(number, form).spellings]
    assert len(spellings) == len(set(spellings))


@pytest.mark.parametrize(
    "written", ["", "000", "0,0", "1.2E+11", "١٢٣", "#820999", "256,1/26", "9" * 129, "1," * 9999]
)
def test_what_is_no_card_is_refused(written):
    with pytest.raises(KioskdError) as refused:
        read_card(written)
    assert refused.value.code == "bad_card"


def test_any_text_is_a_card_or_a_refusal_and_never_shows_its_number():
    rng, cards = random.Random(1), []
    for _ in range(5000):
        written = "".join(rng.choices("00123456789AFXxg,,:-/ ;?=#²\n", k=rng.randrange(10)))
        try:
            cards.append(read_card(written, rng.choice(["decimal", "hex", "facility"])))
        except KioskdError as error:
            assert error.code == "bad_card"
    assert len(cards) > 1000
    assert all(card.canonical.startswith("#") for card in cards)
    assert all(older.isalnum() for card in cards for older in card.older_spellings)
    assert "820999" not in repr(read_card("820999"))
