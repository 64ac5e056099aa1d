"""Picks the kind of camera from the `source` setting."""

from pathlib import Path

from kioskd.hardware.cameras.capture import RtspCamera, UsbCamera
from kioskd.hardware.cameras.mjpeg import MjpegCamera
from kioskd.hardware.cameras.mounting import Mounted
from kioskd.hardware.cameras.pi import PiCamera
from kioskd.hardware.cameras.picture import Unfrozen
from kioskd.hardware.cameras.recording import RecordedCamera
from kioskd.hardware.cameras.settings import SourceSettings
from kioskd.hardware.cameras.source import Source

STREAM_FROZEN_AFTER_S = 60  # between key frames, an encoder repeats a still scene exactly


def choose_source(settings: SourceSettings) -> Source:
    return Mounted(_as_stored(settings), settings)


def _as_stored(settings: SourceSettings) -> Source:
    source, wishes = settings.source or "", (settings.width_px, settings.height_px, settings.fps)
    by_tag = settings.pixel_aspect is None
    if source == "picamera":
        return Unfrozen(PiCamera(*wishes))
    if settings.scheme in ("rtsp", "rtsps"):
        return Unfrozen(RtspCamera(source, settings.ca_file, by_tag), STREAM_FROZEN_AFTER_S)
    if settings.scheme:
        return Unfrozen(MjpegCamera(source, settings.ca_file), STREAM_FROZEN_AFTER_S)
    path = Path(f"/dev/video{source}" if source.isdecimal() else source)
    if path.is_relative_to("/dev") and not (path.is_file() or path.is_dir()):
        return Unfrozen(UsbCamera(path, *wishes))
    return RecordedCamera(path, settings.fps, by_tag)
