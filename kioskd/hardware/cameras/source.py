"""What every kind of camera looks like to the rest of the program."""

import ssl
from pathlib import Path
from typing import Protocol

from kioskd.arrays import Image
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.metering import Exposable

STALL_S = 3


class Source(Protocol):
    """A failure raises; the source is then closed, and opened again a moment later."""

    def open(self) -> None: ...

    def read(self) -> Image | None:
        """Wait for the next frame. None means that a recording has ended."""

    def close(self) -> None: ...


class Wrapper:
    """A source that passes on all but `read`."""

    def __init__(self, camera: Source) -> None:
        self._camera = camera

    def open(self) -> None:
        self._camera.open()

    def expose(self, stops: float) -> bool:
        return isinstance(self._camera, Exposable) and self._camera.expose(stops)

    def close(self) -> None:
        self._camera.close()


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """That file's certificates alone, or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise camera_fault(f"The camera's ca_file, {ca_file}, cannot be used: {error}") from error
    # The certificate that a camera makes for itself seldom has the extensions that 3.13 demands.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def untrusted(error: ssl.SSLCertVerificationError) -> KioskdError:
    sentence = f"The camera's certificate is not trusted: {error.verify_message.rstrip('.')}."
    return camera_fault(f"{sentence} See ca_file in docs/cameras.md.")


def camera_fault(sentence: str) -> KioskdError:
    return KioskdError("camera_fault", sentence)
