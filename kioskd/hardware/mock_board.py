"""Pins with no board behind them. Each keeps its history, and can be driven from outside."""

import errno
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from kioskd.hardware.gpio import Edge, Lines


class PinChange(NamedTuple):
    at_s: float
    state: bool


class MockPin:
    def __init__(self, number: int) -> None:
        self.number = number
        self.states = [PinChange(time.monotonic(), False)]
        self.driven = False
        self.claim: MockLines | None = None

    @property
    def state(self) -> bool:
        return self.states[-1].state

    def drive_low(self) -> None:
        self.drive(False)

    def drive_high(self) -> None:
        self.drive(True)

    def drive(self, high: bool, at_s: float | None = None) -> None:
        self.driven = True
        if high != self.state:
            change = PinChange(time.monotonic() if at_s is None else at_s, high)
            self.states.append(change)
            if claim := self.claim:
                claim.notice(self.number, change)


class MockLines:
    def __init__(self, pins: dict[int, MockPin], reported: tuple[bool, ...]) -> None:
        self._pins = pins
        self._reported = reported
        self._waiting: list[Edge] = []
        self._guard = threading.Lock()
        self._signal, self._sender = os.pipe()
        self.edges_seen = 0

    def drive(self, pin: int, high: bool) -> None:
        self._pins[pin].drive(high)

    def is_high(self, pin: int) -> bool:
        return self._pins[pin].state

    def fileno(self) -> int:
        return self._signal

    def edges(self) -> list[Edge]:
        with self._guard:
            edges, self._waiting = self._waiting, []
            if edges:
                os.read(self._signal, 1)
        return edges

    def notice(self, pin: int, change: PinChange) -> None:
        with self._guard:
            if change.state in self._reported:
                if not self._waiting:
                    os.write(self._sender, b"!")
                self.edges_seen += 1
                self._waiting.append(Edge(pin, change.state, change.at_s, self.edges_seen))

    def close(self) -> None:
        with self._guard:
            self._reported = ()
            os.close(self._signal)
            os.close(self._sender)


class MockBoard:
    """As on a Pi, an output keeps its level when it is let go. Nothing bounces."""

    def __init__(self) -> None:
        self._pins: dict[int, MockPin] = {}

    def pin(self, number: int) -> MockPin:
        return self._pins.setdefault(number, MockPin(number))

    def reset(self) -> None:
        self._pins = {}

    def output(self, pin: int, high: bool) -> AbstractContextManager[Lines]:
        return self._claim({pin: high}, reported=())

    def inputs(
        self, debounce_s: Mapping[int, float], falling_only: bool = False
    ) -> AbstractContextManager[Lines]:
        levels = {pin: self.pin(pin).state or not self.pin(pin).driven for pin in debounce_s}
        return self._claim(levels, reported=(False,) if falling_only else (False, True))

    @contextmanager
    def _claim(self, levels: dict[int, bool], reported: tuple[bool, ...]) -> Iterator[Lines]:
        pins = {number: self.pin(number) for number in levels}
        if any(pin.claim for pin in pins.values()):
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        lines = MockLines(pins, reported)
        for number, pin in pins.items():
            pin.drive(levels[number])
            pin.claim = lines
        try:
            yield lines
        finally:
            for pin in pins.values():
                pin.claim = None
            lines.close()
