"""The Raspberry Pi's own camera, through picamera2."""

import os
import time
from typing import Any

import numpy as np

from kioskd.arrays import Image
from kioskd.hardware.cameras.source import STALL_S, camera_fault

BGR_FORMAT = "RGB888"  # libcamera's names read backwards
SHARP_EXPOSURE_US = 20_000  # Beyond this, gain does less harm than a visitor's movement.
SHORT_EXPOSURES = 1  # libcamera's AeExposureMode that turns to gain sooner
SENSOR_FPS = 30  # No exposure outlasts a frame, so the sensor runs faster than frames are taken.
FULL_VIEW = 0.95  # of the widest mode's area. Binning costs a full mode a few rows.


class PiCamera:
    def __init__(self, width_px: int, height_px: int, fps: float) -> None:
        self._size = width_px, height_px
        self._fps, self._sensor_fps = fps, max(fps, SENSOR_FPS)
        self._camera: Any = None
        self._chosen: Any = None  # the camera's own exposure, while it is overruled
        self._due_s = 0.0

    def open(self) -> None:
        camera = self._camera = _acquire()
        size, sensor = self._size, {}
        # Left to choose, picamera2 takes the mode nearest in size, which is a crop of the middle.
        if mode := _full_view(camera.sensor_modes, size[0], self._sensor_fps):
            sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
            # A picture of another shape than the sensor's would be cropped too.
            size = size[0], 2 * round(size[0] * mode["size"][1] / mode["size"][0] / 2)
        wishes = {"AeExposureMode": SHORT_EXPOSURES}
        controls = {name: wish for name, wish in wishes.items() if name in camera.camera_controls}
        camera.configure(
            camera.create_video_configuration(
                main={"size": size, "format": BGR_FORMAT},
                sensor=sensor,
                controls={"FrameRate": self._sensor_fps, **controls},
                queue=False,
            )
        )
        # The pipeline may substitute a format without a word.
        if (given := camera.camera_configuration()["main"]["format"]) != BGR_FORMAT:
            raise camera_fault(f"The Pi camera gives {given} instead of {BGR_FORMAT}.")
        camera.start()

    def read(self) -> Image:
        if self._fps < self._sensor_fps:
            time.sleep(max(self._due_s - time.monotonic(), 0))
        try:
            image = self._camera.capture_array("main", wait=STALL_S)
        except TimeoutError as error:
            raise camera_fault("The Pi camera has stalled; check its cable and supply.") from error
        self._due_s = time.monotonic() + 1 / self._fps - 0.5 / self._sensor_fps
        return np.ascontiguousarray(image)

    def expose(self, stops: float) -> bool:
        """By hand, since a bias hardly moves metering whose background is already clipped."""
        if not stops:
            self._chosen = None
            self._camera.set_controls({"ExposureTime": 0, "AnalogueGain": 0})  # 0 is automatic.
            return True
        self._chosen = self._chosen or self._camera.capture_metadata(wait=STALL_S)
        chosen_us = self._chosen["ExposureTime"]
        wanted = chosen_us * self._chosen["AnalogueGain"] * 2**stops
        time_us = max(round(min(wanted, max(chosen_us, SHARP_EXPOSURE_US))), 1)
        gain = max(wanted / time_us, 1.0)
        self._camera.set_controls({"ExposureTime": time_us, "AnalogueGain": gain})
        return True

    def close(self) -> None:
        camera, self._camera, self._chosen = self._camera, None, None
        if camera:
            camera.cancel_all_and_flush()
            camera.close()


def _acquire() -> Any:
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # ValueError: built for another numpy
        raise camera_fault(
            f"picamera2 cannot be loaded ({error}). Install python3-picamera2 with apt, "
            "and make the venv with --system-site-packages."
        ) from error
    if not Picamera2.global_camera_info():
        raise camera_fault("No Pi camera is connected; check its ribbon cable.")
    # In two steps, because a constructor that fails leaves its pipe open, at every retry.
    camera = Picamera2.__new__(Picamera2)
    try:
        camera.__init__()
    except RuntimeError as error:
        if (pipe := getattr(camera, "notifymeread", None)) and not pipe.closed:
            pipe.close()
            os.close(camera.notifyme_w)
        raise camera_fault(
            "The Pi camera cannot be opened; is another program using it?"
        ) from error
    return camera


def _full_view(modes: list[dict[str, Any]], width_px: int, fps: float) -> dict[str, Any] | None:
    """The smallest mode that sees the whole sensor and, if any does, has the pixels and speed."""

    def view(mode: dict[str, Any]) -> int:
        _, _, width, height = mode["crop_limits"]
        return width * height

    def shortfall(mode: dict[str, Any]) -> tuple[float, ...]:
        width = mode["size"][0]
        return max(width_px - width, 0), max(fps - mode["fps"], 0), width, -mode["bit_depth"]

    raw = [mode for mode in modes if "crop_limits" in mode]  # A USB camera has none.
    full = [mode for mode in raw if view(mode) >= FULL_VIEW * max(map(view, raw))]
    return min(full, key=shortfall, default=None)
