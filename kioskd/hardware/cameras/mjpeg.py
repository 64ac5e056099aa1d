"""MJPEG over HTTP, as from an ESP32-CAM. It has no time stamps by which FFmpeg could see a lag."""

import fcntl
import http.client
import io
import ssl
import sys
import termios
import time
from pathlib import Path
from typing import Any
from urllib import error as url_errors
from urllib import request
from urllib.parse import unquote, urlsplit

from kioskd.arrays import Image
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.source import STALL_S, camera_fault, trusting, untrusted
from kioskd.imaging.photos import read_photo

MAX_FRAME_BYTES = 8_000_000
MAX_FRAME_PIXELS = 4096**2
READ_AHEAD_BYTES = 2048


class _Response(http.client.HTTPResponse):
    """It leaves a backlog in the socket, which can count it. Python's own buffer hides 128 kB."""

    def begin(self) -> None:
        self.fp = io.BufferedReader(self.fp.detach(), READ_AHEAD_BYTES)
        super().begin()


class _Handler(request.HTTPHandler, request.HTTPSHandler):
    def do_open(self, http_class: Any, req: request.Request, **options: Any) -> Any:
        connection: Any = type("Connection", (http_class,), {"response_class": _Response})
        return super().do_open(connection, req, **options)


class MjpegCamera:
    def __init__(self, url: str, ca_file: Path | None = None) -> None:
        address = urlsplit(url)
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        self._login = unquote(address.username or ""), unquote(address.password or "")
        self._ca_file = ca_file
        self._stream: http.client.HTTPResponse | None = None
        self._boundary = b""
        self._is_at_part = False

    def open(self) -> None:
        # No error's own words are passed on, since an address may hold a password anywhere.
        try:
            stream = self._stream = self._opener().open(self._url, timeout=STALL_S)
        except url_errors.HTTPError as error:
            error.close()
            wrong = "password" if error.code in (401, 403) else "address"
            raise camera_fault(f"The camera answers {error.code}; check its {wrong}.") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            if isinstance(cause := getattr(error, "reason", None), ssl.SSLCertVerificationError):
                raise untrusted(cause) from None
            raise camera_fault("The camera does not answer; check its address.") from None
        if not (boundary := stream.headers.get_boundary()):
            raise camera_fault("This address is a page or a still, not the camera's MJPEG stream.")
        # Cameras disagree on whether the header's boundary includes the two dashes.
        self._boundary, self._is_at_part = boundary.strip("-").encode(), False

    def read(self) -> Image:
        assert self._stream
        give_up_s = time.monotonic() + STALL_S
        try:
            while time.monotonic() < give_up_s:
                jpeg = self._next_part(self._stream, give_up_s)
                # A queue of old frames would open for someone long gone.
                if (
                    _waiting_bytes(self._stream) < len(jpeg)
                    and (image := _decoded(jpeg)) is not None
                ):
                    return image
        except (OSError, ValueError, http.client.HTTPException):
            raise camera_fault("The camera has stalled or been unplugged.") from None
        raise camera_fault("The camera's frames are damaged, or more than this board can take in.")

    def close(self) -> None:
        if stream := self._stream:
            self._stream = None
            stream.close()

    def _opener(self) -> request.OpenerDirector:
        """It follows no redirection and no proxy, so the password goes only where it was meant."""
        passwords = request.HTTPPasswordMgrWithDefaultRealm()
        passwords.add_password(None, self._url, *self._login)
        opener = request.OpenerDirector()
        for handler in (
            _Handler(context=trusting(self._ca_file)),
            request.HTTPDigestAuthHandler(passwords),
            request.HTTPBasicAuthHandler(passwords),
            request.HTTPErrorProcessor(),
            request.HTTPDefaultErrorHandler(),
        ):
            opener.add_handler(handler)
        return opener

    def _next_part(self, stream: http.client.HTTPResponse, give_up_s: float) -> bytes:
        if not self._is_at_part:
            self._up_to_boundary(stream, give_up_s)
        length = int(http.client.parse_headers(stream).get("Content-Length", 0))
        # A stated length spares the wait for the next frame's boundary.
        self._is_at_part = not 0 < length <= MAX_FRAME_BYTES
        return self._up_to_boundary(stream, give_up_s) if self._is_at_part else stream.read(length)

    def _up_to_boundary(self, stream: http.client.HTTPResponse, give_up_s: float) -> bytes:
        passed = bytearray()
        while len(passed) < MAX_FRAME_BYTES and time.monotonic() < give_up_s:
            if not (line := stream.readline(MAX_FRAME_BYTES)):
                break
            if line.strip().strip(b"-") == self._boundary:
                return bytes(passed)
            passed += line
        raise ConnectionError


def _waiting_bytes(stream: http.client.HTTPResponse) -> int:
    if stream.isclosed():
        raise ConnectionError
    return int.from_bytes(fcntl.ioctl(stream, termios.FIONREAD, bytes(4)), sys.byteorder)


def _decoded(jpeg: bytes) -> Image | None:
    """Small cameras spoil a frame now and then."""
    try:
        return read_photo(jpeg, max_pixels=MAX_FRAME_PIXELS)
    except KioskdError:
        return None
