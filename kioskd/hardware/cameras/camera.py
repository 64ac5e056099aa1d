"""The camera thread. It drains the source, keeps only the newest frame, and reopens on failure."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.metering import Exposable, FaceMeter
from kioskd.hardware.cameras.picture import is_black
from kioskd.hardware.cameras.source import STALL_S, Source
from kioskd.imaging.quality import Region, brightness

REOPEN_AFTER_S = 1
HUNG_AFTER_S = 30


class Frame(NamedTuple):
    image: Image
    taken_s: float


class Camera:
    def __init__(self, source: Source, on_frame: Callable[[], None]) -> None:
        self._source = source
        self._on_frame = on_frame
        self._newest: deque[Frame] = deque(maxlen=1)
        self._stopping = threading.Event()
        # A driver can hang for good, and must not then stop the process from ending.
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._meter = FaceMeter()
        self._obeys = False
        self._failure: str | None = None
        self._tried_s = self._delivered_s = self._lit_s = time.monotonic()

    def start(self) -> None:
        self._tried_s = self._delivered_s = self._lit_s = time.monotonic()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(STALL_S)

    def take(self) -> Frame | None:
        """The newest frame, once."""
        return self._newest.pop() if self._newest else None

    def meter(self, frame: Frame, face: Region) -> None:
        """Expose for this face. The camera's own metering returns soon after the last call."""
        self._meter.see(brightness(frame.image, face), frame.taken_s)

    def driven_stops(self, now_s: float) -> float:
        """How far the exposure has been moved for a face."""
        return self._meter.stops(now_s) if self._obeys else 0.0

    def fault(self, now_s: float) -> str | None:
        """Asked from outside the thread, so a read that never returns is reported too."""
        if self._failure:
            return self._failure
        if now_s - self._delivered_s > STALL_S:
            return "The camera sends no frames."
        if now_s - self._lit_s > STALL_S:
            return "The camera's picture is black: it is covered, or there is no light."
        return None

    def is_hung(self, now_s: float) -> bool:
        """The thread is stuck inside a driver, from which only a new process recovers."""
        return self._thread.is_alive() and now_s - self._tried_s > HUNG_AFTER_S

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._tried_s = time.monotonic()
            try:
                self._source.open()
                self._drain()
                return
            except KioskdError as error:
                self._failure = str(error)
            except Exception as error:  # drivers raise what they like
                self._failure = f"The camera failed: {error!r}"
            finally:
                with suppress(Exception):  # it has already failed, or is no longer wanted
                    self._source.close()
            self._stopping.wait(REOPEN_AFTER_S)

    def _drain(self) -> None:
        exposed = 0.0
        while not self._stopping.is_set():
            image = self._source.read()
            if image is None:
                self._failure = "The recording has ended."
                return
            now_s = time.monotonic()
            if not is_black(image):
                self._lit_s = now_s
            self._tried_s = self._delivered_s = now_s
            self._failure = None
            self._newest.append(Frame(image, now_s))
            self._on_frame()
            if (stops := self._meter.stops(now_s)) != exposed:
                exposed = stops
                self._obeys = isinstance(self._source, Exposable) and self._source.expose(stops)
