"""The reader's device node is a named pipe here, carrying the kernel's input events."""

import os

from kioskd.hardware import card_reader
from kioskd.hardware.card_reader import EV_KEY, EVIOCGRAB, INPUT_EVENT, CardReader
from tests.support.broker import wait_until

ONE, ZERO, A, KEYPAD_7, SHIFT, ENTER = 2, 11, 30, 71, 42, 28


def typed(*codes):
    return b"".join(INPUT_EVENT.pack(0, 0, EV_KEY, code, down) for code in codes for down in (1, 0))


def test_cards_are_read_from_a_reader_that_is_plugged_in_late(tmp_path, monkeypatch):
    requests, cards, device = [], [], tmp_path / "event0"
    monkeypatch.setattr(card_reader.fcntl, "ioctl", lambda _, request, on: requests.append(request))
    reader = CardReader(device, cards.append)
    reader.start()
    try:
        assert "No such file" in wait_until(lambda: reader.fault)
        os.mkfifo(device)
        with device.open("r+b", buffering=0) as keyboard:
            keyboard.write(typed(ONE, ZERO, SHIFT, A, ENTER, ENTER, KEYPAD_7, ENTER))
            wait_until(lambda: cards == ["10A", "7"])
            assert (reader.fault, requests[-1]) == (None, EVIOCGRAB)
    finally:
        reader.stop()
