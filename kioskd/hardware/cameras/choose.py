"""Picks the kind of camera from the `source` setting."""

from pathlib import Path

from kioskd.hardware.cameras.capture import RtspCamera, UsbCamera
from kioskd.hardware.cameras.pi import PiCamera
from kioskd.hardware.cameras.picture import Unfrozen
from kioskd.hardware.cameras.recording import RecordedCamera
from kioskd.hardware.cameras.source import Source

RTSP_FROZEN_AFTER_S = 60  # between key frames, an encoder repeats a still scene exactly


def choose_source(source: str, width_px: int, height_px: int, fps: float) -> Source:
    if source == "picamera":
        return Unfrozen(PiCamera(width_px, height_px, fps))
    if source.startswith(("rtsp://", "rtsps://")):
        return Unfrozen(RtspCamera(source), RTSP_FROZEN_AFTER_S)
    path = Path(f"/dev/video{source}" if source.isdecimal() else source)
    if path.is_relative_to("/dev") and not (path.is_file() or path.is_dir()):
        return Unfrozen(UsbCamera(path, width_px, height_px, fps))
    return RecordedCamera(path, fps)
