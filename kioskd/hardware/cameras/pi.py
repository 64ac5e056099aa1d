"""The Raspberry Pi's own camera, through picamera2."""

from typing import Any

import numpy as np

from kioskd.arrays import Image
from kioskd.hardware.cameras.source import STALL_S, camera_fault

BGR_FORMAT = "RGB888"  # libcamera's names read backwards
SHARP_EXPOSURE_US = 20_000  # Beyond this, gain does less harm than a visitor's movement.


class PiCamera:
    def __init__(self, width_px: int, height_px: int, fps: float) -> None:
        self._stream = {"size": (width_px, height_px), "format": BGR_FORMAT}
        self._fps = fps
        self._camera: Any = None
        self._chosen: Any = None  # the camera's own exposure, while it is overruled

    def open(self) -> None:
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # ValueError: built for another numpy
            raise camera_fault(
                f"picamera2 cannot be loaded ({error}). Install python3-picamera2 with apt, "
                "and make the venv with --system-site-packages."
            ) from error
        if not Picamera2.global_camera_info():
            raise camera_fault("No Pi camera is connected; check its ribbon cable.")
        self._camera = Picamera2()
        self._camera.configure(
            self._camera.create_video_configuration(
                main=self._stream, controls={"FrameRate": self._fps}, queue=False
            )
        )
        # The pipeline may substitute a format without a word.
        if (given := self._camera.camera_configuration()["main"]["format"]) != BGR_FORMAT:
            raise camera_fault(f"The Pi camera gives {given} instead of {BGR_FORMAT}.")
        self._camera.start()

    def read(self) -> Image:
        try:
            return np.ascontiguousarray(self._camera.capture_array("main", wait=STALL_S))
        except TimeoutError as error:
            raise camera_fault("The Pi camera has stalled; check its cable and supply.") from error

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
