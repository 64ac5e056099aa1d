"""A USB card reader that types each card's number and then Enter."""

import fcntl
import os
import select
import struct
import threading
from collections.abc import Callable
from pathlib import Path

# From the kernel's linux/input.h and linux/input-event-codes.h.
INPUT_EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
EVIOCGRAB = 0x40044590
EV_KEY, PRESSED = 1, 1
ENTER_KEYS = (28, 96)
_ROWS = {2: "1234567890", 16: "QWERTYUIOP", 30: "ASDFGHJKL", 44: "ZXCVBNM"}
_KEYPAD = {71: "789", 75: "456", 79: "1230"}
KEYS = {
    code: key for first, row in (_ROWS | _KEYPAD).items() for code, key in enumerate(row, first)
}

MAX_CARD_KEYS = 128
PAUSE_S = 0.5  # a reader types a whole card without one


class CardReader:
    def __init__(self, device: Path, on_card: Callable[[str], None]) -> None:
        self._device = device
        self._on_card = on_card
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="card reader", daemon=True)
        self.fault: str | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._listen()
            except OSError as error:
                self.fault = f"The card reader {self._device} cannot be read: {error.strerror}."
            self._stopping.wait(PAUSE_S)

    def _listen(self) -> None:
        descriptor = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # Otherwise the numbers would also be typed into the console or the kiosk's browser.
            fcntl.ioctl(descriptor, EVIOCGRAB, 1)
            self.fault = None
            self._read_cards(descriptor)
        finally:
            os.close(descriptor)

    def _read_cards(self, descriptor: int) -> None:
        card = ""
        while not self._stopping.is_set():
            if not select.select([descriptor], [], [], PAUSE_S)[0]:
                card = ""
                continue
            if not (event := os.read(descriptor, INPUT_EVENT.size)):
                return
            _, _, kind, code, value = INPUT_EVENT.unpack(event)
            if (kind, value) != (EV_KEY, PRESSED):
                continue
            if code not in ENTER_KEYS:
                card = (card + KEYS.get(code, ""))[:MAX_CARD_KEYS]
            elif card:
                self._on_card(card)
                card = ""
