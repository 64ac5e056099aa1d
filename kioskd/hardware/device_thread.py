"""A thread that serves one device, sleeps in the kernel, and starts again after a failure."""

import logging
import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

RETRY_S = 0.5


class DeviceThread:
    """`serve` runs until `stopping`, and clears `fault` once it has the device."""

    def __init__(self, device: str, serve: Callable[[], None]) -> None:
        self.fault: str | None = None
        self.stopping = False
        self._device = device
        self._serve = serve
        self._thread = threading.Thread(target=self._run, name=device, daemon=True)

    def start(self) -> None:
        self._stop_signal, self._stop_sender = os.pipe()
        self._thread.start()

    def stop(self) -> None:
        self.stopping = True
        os.close(self._stop_sender)
        self._thread.join()
        os.close(self._stop_signal)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()

    def wait(self, descriptor: int | None, timeout_s: float | None) -> bool:
        """Whether there is something to read. A stop ends the wait."""
        poll = select.poll()
        for each in (self._stop_signal, descriptor):
            if each is not None:
                poll.register(each, select.POLLIN)
        return (
            bool(poll.poll(None if timeout_s is None else timeout_s * 1000)) and not self.stopping
        )

    def _run(self) -> None:
        while not self.stopping:
            try:
                self._serve()
            except OSError as error:
                why = os.strerror(error.errno) if error.errno else "it has gone"
                self.fault = f"The {self._device} cannot be read: {why}."
            except Exception:  # A thread that died would leave a deaf door with no fault.
                log.exception("The %s failed.", self._device)
                self.fault = f"The {self._device} failed; the journal says why."
            self.wait(None, RETRY_S)
