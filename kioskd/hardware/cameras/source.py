"""What every kind of camera looks like to the rest of the program."""

from typing import Protocol

from kioskd.arrays import Image
from kioskd.errors import KioskdError

STALL_S = 3


class Source(Protocol):
    """A failure raises; the source is then closed, and opened again a moment later."""

    def open(self) -> None: ...

    def read(self) -> Image | None:
        """Wait for the next frame. None means that a recording has ended."""

    def close(self) -> None: ...


def camera_fault(sentence: str) -> KioskdError:
    return KioskdError("camera_fault", sentence)
