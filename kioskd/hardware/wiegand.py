"""A Wiegand reader or keypad on two pins: a pulse on one is a 0, and on the other a 1."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

from kioskd.hardware.card_bits import from_bits
from kioskd.hardware.device_thread import DeviceThread
from kioskd.hardware.gpio import Board, Edge, Lines
from kioskd.hardware.pins import PinNumber, explaining_claim
from kioskd.hardware.reader import (
    BitReaderSettings,
    Keypad,
    Misread,
    OnReading,
    Reading,
    UnlitReader,
)

FRAME_GAP_S = 0.03  # bits are at most 20 ms apart
MAX_FRAME_BITS = 256  # beyond which it is noise, and is not kept
KEYS = "0123456789*#"
KEY_CODES = {
    bits: key
    for code, key in enumerate(KEYS)
    for bits in (f"{code:04b}", f"{15 - code:04b}{code:04b}")  # 8 bits lead with the complement
}


class WiegandSettings(BitReaderSettings):
    kind: Literal["wiegand"]
    d0: PinNumber
    d1: PinNumber

    @property
    def wired(self) -> dict[str, int]:
        return {f"readers.{self.name}.d0": self.d0, f"readers.{self.name}.d1": self.d1}


class WiegandDecoder:
    """Goes by the kernel's stamps, so it does not matter how late the edges are read."""

    def __init__(self, settings: WiegandSettings) -> None:
        self._settings = settings
        self._keypad = Keypad()
        self._frame: list[Edge] = []
        self._last_number = 0
        self._last_s = 0.0

    @property
    def in_frame(self) -> bool:
        return bool(self._frame)

    def read(self, edges: list[Edge], quiet_until_s: float) -> list[Reading]:
        """`edges` must hold every new one that came before `quiet_until_s`."""
        readings = []
        for edge in edges:
            if edge.at_s - self._last_s > FRAME_GAP_S:
                readings.append(self._finish())
            self._frame[MAX_FRAME_BITS - 1 :] = [edge]
            self._last_s = max(self._last_s, edge.at_s)
        if quiet_until_s - self._last_s > FRAME_GAP_S:
            readings.append(self._finish())
        return [reading for reading in readings if reading]

    def _finish(self) -> Reading | None:
        if not self._frame:
            return None
        # Each pin has a kernel thread of its own, so edges can be queued out of their order.
        frame, self._frame = sorted(self._frame, key=lambda edge: edge.number), []
        expected, self._last_number = self._last_number + len(frame), frame[-1].number
        bits = "".join("1" if edge.pin == self._settings.d1 else "0" for edge in frame)
        whole = frame[-1].number == expected
        if whole and bits in KEY_CODES:
            return self._keypad.press(KEY_CODES[bits], frame[-1].at_s)
        self._keypad.clear()
        return from_bits(bits, self._settings.older_cards) if whole else Misread("bits were lost")


class WiegandReader(UnlitReader):
    """Wiegand is silent while idle, so a reader that is cut off cannot be noticed."""

    def __init__(self, settings: WiegandSettings, lines: Lines, on_reading: OnReading) -> None:
        self.settings = settings
        self.thread = DeviceThread(f"Wiegand reader {settings.name}", self._listen)
        self._lines = lines
        self._on_reading = on_reading
        self._decoder = WiegandDecoder(settings)

    @property
    def fault(self) -> str | None:
        return self.thread.fault

    def _listen(self) -> None:
        while not self.thread.stopping:
            now_s = time.monotonic()
            for reading in self._decoder.read(self._lines.edges(), now_s):
                self._on_reading(reading)
            self.thread.fault = None
            if self._decoder.in_frame:  # The kernel gathers the rest, so noise costs little.
                self.thread.wait(None, FRAME_GAP_S)
            else:
                self.thread.wait(self._lines.fileno(), None)


@contextmanager
def open_wiegand(
    settings: WiegandSettings, board: Board, on_reading: OnReading
) -> Iterator[WiegandReader]:
    with ExitStack() as stack:
        with explaining_claim(settings.wired):
            both = board.inputs({settings.d0: 0, settings.d1: 0}, falling_only=True)
            reader = WiegandReader(settings, stack.enter_context(both), on_reading)
        stack.enter_context(reader.thread.running())
        yield reader
