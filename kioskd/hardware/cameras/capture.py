"""USB and network cameras, through OpenCV."""

import os
import re
import socket
import ssl
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import cv2

from kioskd.arrays import Image
from kioskd.hardware.cameras.mounting import tagged_aspect
from kioskd.hardware.cameras.source import STALL_S, camera_fault, trusting, untrusted
from kioskd.imaging.orientation import stretched

# OpenCV takes these only from the environment. A stalled device would block for 10 s, and UDP
# loses parts of pictures.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(STALL_S))
FFMPEG_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
RTSP_OPTIONS = os.environ.setdefault(FFMPEG_OPTIONS, "rtsp_transport;tcp")
_options_in_use = threading.Lock()  # Two cameras may trust different certificates.

MANUAL, AUTOMATIC = 1, 3  # V4L2's exposure modes. Webcams call the automatic one aperture priority.
EXPOSURE_UNIT_S = 1e-4
RTSPS_PORT = 322
NO_ANSWER = "The RTSP camera does not answer; check its address and password."
MAX_BEHIND_S = 2
CLOCK_DRIFT = 0.02  # far more than a camera's clock loses


class _Capture:
    def __init__(self) -> None:
        self._capture = cv2.VideoCapture()

    def read(self) -> Image:
        began_s = time.monotonic()
        delivered, image = self._capture.read()
        # After waiting out its timeout, FFmpeg reports success with a frame from before the stall.
        if not delivered or time.monotonic() - began_s >= STALL_S:
            raise camera_fault("The camera has stalled or been unplugged.")
        return image

    def close(self) -> None:
        self._capture.release()


class UsbCamera(_Capture):
    def __init__(self, device: Path, width_px: int, height_px: int, fps: float) -> None:
        super().__init__()
        self._device = device
        self._frame_s = 1 / fps
        self._chosen_exposure = 0.0  # the camera's own, while it is overruled
        self._wishes = {
            # Raw formats are tried first, and USB 2 cannot carry them at full rate.
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
            cv2.CAP_PROP_FRAME_WIDTH: width_px,
            cv2.CAP_PROP_FRAME_HEIGHT: height_px,
            cv2.CAP_PROP_FPS: fps,
            cv2.CAP_PROP_AUTO_EXPOSURE: AUTOMATIC,  # It stays as it was left, even by a crash.
        }

    def open(self) -> None:
        if not self._device.exists():
            raise camera_fault(f"There is no camera at {self._device}; see /dev/v4l/by-id.")
        if not os.access(self._device, os.R_OK | os.W_OK):
            raise camera_fault(f"This user may not open {self._device}; add it to the video group.")
        # The link is followed at every opening: a replugged camera may have another number.
        if not self._capture.open(str(self._device.resolve()), cv2.CAP_V4L2):
            raise camera_fault(f"{self._device} is not a camera, or another program is using it.")
        for wish, value in self._wishes.items():
            self._capture.set(wish, value)  # a camera that cannot gives the nearest it has
        self._chosen_exposure = 0.0

    def expose(self, stops: float) -> bool:
        """A webcam cannot be biased, so it is set by hand until the visitor has gone."""
        if not stops:
            self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, AUTOMATIC)
            self._chosen_exposure = 0.0
            return True
        if not self._chosen_exposure:
            chosen = self._capture.get(cv2.CAP_PROP_EXPOSURE)
            if chosen <= 0 or not self._capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL):
                return False
            self._chosen_exposure = chosen
        longest = max(self._frame_s / EXPOSURE_UNIT_S, self._chosen_exposure)
        exposure = min(max(self._chosen_exposure * 2**stops, 1), longest)
        return self._capture.set(cv2.CAP_PROP_EXPOSURE, round(exposure))


class RtspCamera(_Capture):
    def __init__(self, url: str, ca_file: Path | None = None, by_tag: bool = True) -> None:
        super().__init__()
        self._url, self._ca_file, self._by_tag = url, ca_file, by_tag
        self._behind_s = self._read_s = self._stamp_s = 0.0

    def open(self) -> None:
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: 2 * STALL_S * 1000,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: STALL_S * 1000,
            cv2.CAP_PROP_N_THREADS: 1,  # each decoding thread holds a frame back
        }
        flat = [number for option in options.items() for number in option]
        verifying = self._verifying() if self._url.startswith("rtsps:") else ""
        with _options_in_use:
            os.environ[FFMPEG_OPTIONS] = RTSP_OPTIONS + verifying
            if not self._capture.open(self._url, cv2.CAP_FFMPEG, flat):
                raise camera_fault(NO_ANSWER)
        self._behind_s = self._stamp_s = 0.0

    def read(self) -> Image:
        """Frames that are decoded too slowly queue up, and would open for someone long gone."""
        image = super().read()
        read_s, stamp_s = time.monotonic(), self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if stamp_s > self._stamp_s > 0:
            lost_s = (read_s - self._read_s) * (1 - CLOCK_DRIFT) - (stamp_s - self._stamp_s)
            self._behind_s = max(self._behind_s + lost_s, 0)
        self._read_s, self._stamp_s = read_s, stamp_s
        if self._behind_s > MAX_BEHIND_S:
            raise camera_fault("The RTSP picture lags; use the camera's smaller sub-stream.")
        return stretched(image, tagged_aspect(self._capture)) if self._by_tag else image

    def _verifying(self) -> str:
        """FFmpeg's options, after a trial. It gives no reasons, and matches no numeric address."""
        address, context = urlsplit(self._url), trusting(self._ca_file)
        try:
            line = socket.create_connection((address.hostname, address.port or RTSPS_PORT), STALL_S)
            context.wrap_socket(line, server_hostname=address.hostname).close()
        except ssl.SSLCertVerificationError as error:
            raise untrusted(error) from None
        except (OSError, ValueError):
            raise camera_fault(NO_ANSWER) from None
        # The OpenSSL inside OpenCV's wheel does not know where this system keeps its authorities.
        authorities = self._ca_file or ssl.get_default_verify_paths().cafile
        escaped = re.sub(r"\W", r"\\\g<0>", str(authorities))
        return f"|tls_verify;1|ca_file;{escaped}"
