"""The demo's generated people, and the simulated camera in front of which it sends them."""

import time
from collections.abc import Iterator
from itertools import cycle

import cv2

from kioskd.access.tracks import LOST_AFTER_S
from kioskd.arrays import Image
from kioskd.lab.simulation.visits import FPS, empty_doorway, photos

ADA, BEN, STRANGER = 7, 0, 5
PASSERS_BY = [ADA, 1, 2, 3, 4, 6, 8, 9, 10, 11]
ENROLLED = {"ada": ADA, "ben": BEN}
# Counted in frames, so that a busy machine that shows fewer still shows enough.
FRAMES_BETWEEN_VISITORS = round((LOST_AFTER_S + 0.3) * FPS)


def photo_files(name: str) -> list[bytes]:
    return [cv2.imencode(".jpg", photo)[1].tobytes() for photo in photos(ENROLLED[name])]


class DemoCamera:
    def __init__(self) -> None:
        self._empty = cycle(empty_doorway())
        self._visitor: Iterator[Image] = iter(())
        self._empty_frames = 0
        self._read_s = 0.0

    def admit(self, visitor: Iterator[Image]) -> None:
        """Waits until the door has forgotten the visitor before."""
        while self._empty_frames < FRAMES_BETWEEN_VISITORS:
            time.sleep(1 / FPS)
        self._visitor = visitor

    def clear(self) -> None:
        self._visitor = iter(())

    def open(self) -> None:
        pass

    def read(self) -> Image:
        time.sleep(max(self._read_s + 1 / FPS - time.monotonic(), 0))
        self._read_s = time.monotonic()
        frame = next(self._visitor, None)
        self._empty_frames = self._empty_frames + 1 if frame is None else 0
        return next(self._empty) if frame is None else frame

    def close(self) -> None:
        pass
