"""A simulated camera, in front of which the demo sends its visitors."""

import time
from collections.abc import Iterator
from itertools import cycle

from kioskd.access.tracks import LOST_AFTER_S
from kioskd.arrays import Image
from kioskd.lab.simulation.visits import FPS, empty_doorway


class Stage:
    def __init__(self) -> None:
        self._empty = cycle(empty_doorway())
        self._visitor: Iterator[Image] = iter(())
        self._read_s = self._occupied_s = 0.0

    def admit(self, visitor: Iterator[Image]) -> None:
        """Waits until the door has forgotten the visitor before."""
        while self._read_s - self._occupied_s < LOST_AFTER_S + 0.3:
            time.sleep(1 / FPS)
        self._visitor = visitor

    def clear(self) -> None:
        self._visitor = iter(())

    def open(self) -> None:
        pass

    def read(self) -> Image:
        time.sleep(max(self._read_s + 1 / FPS - time.monotonic(), 0))
        self._read_s = time.monotonic()
        if (frame := next(self._visitor, None)) is None:
            return next(self._empty)
        self._occupied_s = self._read_s
        return frame

    def close(self) -> None:
        pass
