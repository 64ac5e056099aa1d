import random
import time

import pytest

from kioskd.access.cards import card_of_number, read_card
from kioskd.hardware.card_bits import from_bits, to_bits
from kioskd.hardware.gpio import Edge
from kioskd.hardware.pins import PinSettings, pin_factory
from kioskd.hardware.reader import Misread, TypedPin
from kioskd.hardware.readers import open_readers
from kioskd.hardware.wiegand import KEYS, WiegandDecoder, WiegandSettings
from tests.support.broker import wait_until

READER = WiegandSettings(kind="wiegand", d0=20, d1=21, direction="out", zone="pharmacy")
# Parity, facility, number, parity.
FRAMES = {
    "12,34567": "1 00001100 1000011100000111 1",
    "4660,22136": "1 0001001000110100 0101011001111000 1",
    "1,131073": "0 0000000000000001 0100000000000000001 1",
}


def edges_of(*frames, apart_s=0.5):
    edges, at_s = [], 100.0
    for frame in frames:
        at_s += apart_s
        for bit in frame.replace(" ", ""):
            at_s += 0.002
            edges.append(Edge(20 + int(bit), False, at_s, len(edges) + 1))
    return edges


def decode(edges):
    return WiegandDecoder(READER).read(edges, quiet_until_s=1e9)


def keys(text, width=4):
    codes = [KEYS.index(key) for key in text]
    return [f"{~code << 4 & 0xF0 | code:08b}"[-width:] for code in codes]


@pytest.mark.parametrize(("written", "frame"), FRAMES.items())
def test_each_format_is_read_and_any_one_wrong_bit_is_noticed(written, frame):
    bits = frame.replace(" ", "")
    assert decode(edges_of(frame)) == [read_card(written)]
    assert to_bits(read_card(written), len(bits)) == bits
    for at, bit in enumerate(bits):
        spoilt = f"{bits[:at]}{1 - int(bit)}{bits[at + 1 :]}"
        assert from_bits(spoilt, None) == Misread("the parity is wrong")


def test_a_long_card_that_lost_edges_is_not_taken_for_a_short_one():
    card = FRAMES["12,34567"]
    edges = edges_of("10110100" + card, card)
    assert decode(edges[8:]) == [Misread("bits were lost"), read_card("12,34567")]


def test_edges_queued_out_of_order_keep_their_place():
    edges = edges_of(FRAMES["12,34567"])
    edges[0], edges[1] = edges[1], edges[0]
    assert decode(edges) == [read_card("12,34567")]


@pytest.mark.parametrize("width", [4, 8])
def test_a_keypad_gives_a_pin_at_hash_and_clears_at_star(width):
    assert decode(edges_of(*keys("#77*0493#", width))) == [TypedPin("0493")]


def test_half_a_pin_is_not_left_for_the_next_person_and_a_long_one_is_not_cut_to_fit():
    assert decode(edges_of(*keys("493#"), apart_s=6)) == []
    assert decode(edges_of(*keys("49"), FRAMES["12,34567"], *keys("1234#")))[1:] == [
        TypedPin("1234")
    ]
    assert len(decode(edges_of(*keys("1" * 40 + "#")))[0].digits) == 13


def test_however_edges_are_lost_or_read_no_other_card_is_made():
    rng, whole = random.Random(26), 0
    for _ in range(400):
        lengths = rng.choices([26, 34, 37], k=3)
        cards = [card_of_number(rng.randrange(1, 1 << (n - 2))) for n in lengths]
        edges = edges_of(*map(to_bits, cards, lengths))
        start = rng.randrange(len(edges) - 12)
        del edges[start : start + rng.choice([0, 1, 3, 8, 11])]
        decoder, readings = WiegandDecoder(READER), []
        while edges:
            batch, edges = edges[: (count := rng.randint(1, 40))], edges[count:]
            readings += decoder.read(batch, edges[0].at_s if edges else 1e9)
        read = [each for each in readings if not isinstance(each, Misread)]
        assert read and set(read) <= set(cards)
        whole += read == cards
    assert 0 < whole < 400


def test_endless_noise_is_one_misread():
    assert decode(edges_of("01" * 5000)) == [Misread("bits were lost")]


def test_a_card_on_the_pins_arrives_with_its_readers_direction_and_zone():
    board, heard = pin_factory("mock"), []
    board.reset()
    with open_readers([READER], PinSettings(factory="mock"), lambda *each: heard.append(each)):
        at_s = time.monotonic() + 0.2  # so that a slow test does not split the frame
        for bit in FRAMES["12,34567"].replace(" ", ""):
            board.pin(20 + int(bit)).drive(False, at_s)
            board.pin(20 + int(bit)).drive_high()
        ((reader, card),) = wait_until(lambda: heard)
    assert (reader.direction, reader.zone, card) == ("out", "pharmacy", read_card("820999"))
