"""The reader's device node is a named pipe here, carrying the kernel's input events."""

import os
import random

from kioskd.access.cards import read_card
from kioskd.hardware import card_reader
from kioskd.hardware.card_reader import (
    EV_KEY,
    EV_SYN,
    EVIOCGRAB,
    INPUT_EVENT,
    KEYS,
    SYN_DROPPED,
    TypedLines,
    UsbReader,
    UsbSettings,
)
from kioskd.hardware.pins import PinSettings
from kioskd.hardware.reader import Misread
from kioskd.hardware.readers import open_readers
from tests.support.broker import wait_until

ONE, ZERO, A, KEYPAD_7, SHIFT, COMMA, ENTER = 2, 11, 30, 71, 42, 51, 28
DROPPED = INPUT_EVENT.pack(0, 0, EV_SYN, SYN_DROPPED, 0)


def typed(*codes):
    return b"".join(INPUT_EVENT.pack(0, 0, EV_KEY, code, down) for code in codes for down in (1, 0))


def test_cards_are_read_from_a_reader_that_is_plugged_in_late(tmp_path, monkeypatch):
    requests, cards, device = [], [], tmp_path / "event0"
    monkeypatch.setattr(card_reader.fcntl, "ioctl", lambda _, request, on: requests.append(request))
    reader = UsbReader(UsbSettings(kind="usb", device=device), cards.append)
    with reader.thread.running():
        assert "No such file" in wait_until(lambda: reader.fault)
        os.mkfifo(device)
        with device.open("r+b", buffering=0) as keyboard:
            keyboard.write(typed(ONE, ZERO, SHIFT, A, ENTER, ENTER, KEYPAD_7, ENTER))
            wait_until(lambda: cards == [read_card("10A"), read_card("7")])
            assert (reader.fault, requests[-1]) == (None, EVIOCGRAB)


def test_a_typed_card_keeps_its_form_and_one_that_lost_keys_is_not_presented(tmp_path, monkeypatch):
    monkeypatch.setattr(card_reader.fcntl, "ioctl", lambda *_: None)
    heard, usb = [], UsbSettings(kind="usb", device=tmp_path / "event0")
    os.mkfifo(usb.device)
    with (
        usb.device.open("r+b", buffering=0) as keyboard,
        open_readers([usb], PinSettings(), lambda _, reading: heard.append(reading)),
    ):
        keyboard.write(typed(ONE) + DROPPED + typed(ONE, ZERO, ENTER))
        keyboard.write(typed(ONE, COMMA, KEYPAD_7, ENTER, ZERO, ENTER))
        wait_until(lambda: len(heard) == 3)
    assert heard == [
        Misread("keys were lost"),
        read_card("1,7"),
        Misread("it is not a card number"),
    ]


def test_wherever_keys_are_lost_no_other_number_is_made():
    rng, read = random.Random(11), 0
    for _ in range(500):
        cards = [rng.choices(range(ONE, ZERO + 1), k=10) for _ in range(3)]
        stream = b"".join(typed(*card, ENTER) for card in cards)
        events = list(INPUT_EVENT.iter_unpack(stream))
        start = rng.randrange(len(events))
        events[start : start + rng.randint(1, 30)] = [INPUT_EVENT.unpack(DROPPED)]
        lines = TypedLines()
        numbers = [line for event in events if isinstance(line := lines.take(*event[2:]), str)]
        assert set(numbers) <= {"".join(KEYS[code] for code in card) for card in cards}
        read += len(numbers)
    assert read > 500
