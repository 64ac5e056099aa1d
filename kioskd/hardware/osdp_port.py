"""An RS-485 port for libosdp, which survives being unplugged."""

import errno
import logging
import os
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import osdp
import serial

from kioskd.hardware.osdp_settings import OsdpLink

log = logging.getLogger(__name__)

REOPEN_S = 1


class Port(osdp.Channel):
    """Never raises or waits, as the library calls it from C."""

    def __init__(self, link: OsdpLink) -> None:
        self.fault: str | None = None
        self._path = link.port
        self._serial = serial.Serial(None, link.baud, timeout=0, write_timeout=0, exclusive=True)
        self._serial.port = str(link.port)
        self._reopen_s = 0.0

    @property
    def bytes_waiting(self) -> int:
        if self._serial.is_open:
            with self._closing_on_failure():
                return self._serial.in_waiting
        return 0

    def read(self, max_bytes: int) -> bytes:
        if self._is_open():
            with self._closing_on_failure():
                return self._serial.read(max_bytes)
        return b""

    def write(self, buf: bytes) -> int:
        """What cannot be sent is lost as it would be on a cut wire, and is not sent late."""
        if self._is_open():
            with self._closing_on_failure():
                os.write(self._serial.fileno(), buf)
        return len(buf)

    def flush(self) -> None:
        if self._serial.is_open:
            with self._closing_on_failure():
                self._serial.reset_input_buffer()

    def close(self) -> None:
        self._serial.close()

    def describe(self, link: OsdpLink) -> osdp.PDInfo:
        _quieten_library()
        flags = [osdp.LibFlag.EnforceSecure] if link.secure_channel == "required" else []
        return osdp.PDInfo(link.address, self, link.key_bytes, flags=flags, baud_rate=link.baud)

    def _is_open(self) -> bool:
        if not self._serial.is_open and time.monotonic() >= self._reopen_s:
            with self._closing_on_failure():
                self._serial.open()
                self.fault = None
        return self._serial.is_open

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error, ValueError) as error:
            code = getattr(error, "errno", None)
            why = os.strerror(code) if code else "it has gone, or is not a serial port"
            if code == errno.EAGAIN:
                why = "another program has it, or it is stuck"
            self.fault = f"The port {self._path} cannot be used: {why}."
            self._reopen_s = time.monotonic() + REOPEN_S
            self._serial.close()


@cache
def _quieten_library() -> None:
    """It would repeat a dead reader in the journal every few seconds. The fault says it once."""
    osdp.set_log_handler(lambda address, _level, text, *_: log.debug("OSDP %d: %s", address, text))
