"""A USB card reader that types each card's number and then Enter."""

import fcntl
import os
import struct
from typing import Literal

from kioskd.access.cards import Form, read_card
from kioskd.config import FilePath
from kioskd.errors import KioskdError
from kioskd.hardware.device_thread import DeviceThread
from kioskd.hardware.reader import Misread, OnReading, ReaderSettings, UnlitReader

# From the kernel's linux/input.h and linux/input-event-codes.h.
INPUT_EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
EVIOCGRAB = 0x40044590
EV_SYN, SYN_DROPPED = 0, 3
EV_KEY, PRESSED = 1, 1
ENTER_KEYS = (28, 96)
_ROWS = {2: "1234567890-", 16: "QWERTYUIOP", 30: "ASDFGHJKL:", 44: "ZXCVBNM,"}
_KEYPAD = {71: "789-", 75: "456", 79: "1230"}
KEYS = {
    code: key for first, row in (_ROWS | _KEYPAD).items() for code, key in enumerate(row, first)
}

MAX_CARD_KEYS = 256
PAUSE_S = 0.5  # a reader types a whole card without one


class UsbSettings(ReaderSettings):
    kind: Literal["usb"]
    device: FilePath
    digits_are: Form = "decimal"


class TypedLines:
    """Key events to lines. One that lost keys is a misread: its tail could be another card."""

    def __init__(self) -> None:
        self._line = ""
        self._lost: str | None = None

    @property
    def in_line(self) -> bool:
        return bool(self._line or self._lost)

    def take(self, kind: int, code: int, value: int) -> str | Misread | None:
        if (kind, code) == (EV_SYN, SYN_DROPPED):
            self._lost = "keys were lost"
        elif (kind, value) == (EV_KEY, PRESSED):
            if code in ENTER_KEYS:
                line = self._line
                return self.pause() or line or None
            if len(self._line) < MAX_CARD_KEYS:
                self._line += KEYS.get(code, "")
            else:
                self._lost = "the number is too long"
        return None

    def pause(self) -> Misread | None:
        lost, self._line, self._lost = self._lost, "", None
        return Misread(lost) if lost else None


class UsbReader(UnlitReader):
    def __init__(self, settings: UsbSettings, on_reading: OnReading) -> None:
        self.settings = settings
        self._on_reading = on_reading
        self.thread = DeviceThread(f"card reader {settings.device}", self._listen)

    @property
    def fault(self) -> str | None:
        return self.thread.fault

    def _listen(self) -> None:
        descriptor = os.open(self.settings.device, os.O_RDONLY | os.O_NONBLOCK)
        try:
            # Otherwise the numbers would also be typed into the console or the kiosk's browser.
            fcntl.ioctl(descriptor, EVIOCGRAB, 1)
            self.thread.fault = None
            self._read_cards(descriptor)
        finally:
            os.close(descriptor)

    def _read_cards(self, descriptor: int) -> None:
        lines = TypedLines()
        while not self.thread.stopping:
            typed: str | Misread | None
            if not self.thread.wait(descriptor, PAUSE_S if lines.in_line else None):
                typed = lines.pause()
            elif event := os.read(descriptor, INPUT_EVENT.size):
                typed = lines.take(*INPUT_EVENT.unpack(event)[2:])
            else:
                return
            if isinstance(typed, Misread):
                self._on_reading(typed)
            elif typed:
                self._read(typed)

    def _read(self, typed: str) -> None:
        try:
            self._on_reading(read_card(typed, self.settings.digits_are))
        except KioskdError:
            self._on_reading(Misread("it is not a card number"))
