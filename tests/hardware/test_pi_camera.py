"""The Pi camera, against a fake picamera2. Only a board can show its pictures."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from kioskd.errors import KioskdError
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.settings import CameraSettings

# As `rpicam-hello --list-cameras` gives them: size, bits, frames a second, and the area seen.
SENSORS = {
    "ov5647": [
        ((640, 480), 10, 58.92, (16, 0, 2560, 1920)),
        ((1296, 972), 10, 43.25, (0, 0, 2592, 1944)),
        ((1920, 1080), 10, 30.62, (348, 434, 1928, 1080)),
        ((2592, 1944), 10, 15.63, (0, 0, 2592, 1944)),
    ],
    "imx219": [
        (size, bits, fps, area)
        for bits in (8, 10)
        for size, fps, area in [
            ((640, 480), 206.65, (1000, 752, 1280, 960)),
            ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
            ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
            ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
        ]
    ],
    "imx708": [
        ((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
    ],
    "imx477": [
        ((1332, 990), 10, 120.05, (696, 528, 2664, 1980)),
        ((2028, 1080), 12, 50.03, (0, 440, 4056, 2160)),
        ((2028, 1520), 12, 40.01, (0, 0, 4056, 3040)),
        ((4056, 3040), 12, 10.0, (0, 0, 4056, 3040)),
    ],
}


class FakePicamera2:
    """Behaves as picamera2 0.3.38 does: the nearest mode unless one is named, backward format
    names, padded rows, waits without limit, and a pipe that a failed constructor leaves open.
    """

    sensor, substitute, stalled, busy = "imx219", None, False, False
    camera_controls = ("AeExposureMode", "FrameDurationLimits")

    def __init__(self):
        reading, self.notifyme_w = os.pipe()
        self.notifymeread = os.fdopen(reading, "rb")
        if self.busy:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        keys = "size", "bit_depth", "fps", "crop_limits"
        self.sensor_modes = [dict(zip(keys, mode, strict=True)) for mode in SENSORS[self.sensor]]
        self.calls, FakePicamera2.newest = [], self

    @classmethod
    def global_camera_info(cls):
        return [{"Model": cls.sensor}]

    def create_video_configuration(self, main, controls, sensor=None, queue=True):
        return {"main": {"format": "XBGR8888"} | main, "sensor": sensor or {}, "controls": controls}

    def configure(self, wanted):
        self.main = wanted["main"] | ({"format": self.substitute} if self.substitute else {})
        self.controls = wanted["controls"]
        size = wanted["sensor"].get("output_size", self.main["size"])
        bits = wanted["sensor"].get("bit_depth", self.sensor_modes[-1]["bit_depth"])

        def distance(mode):
            gaps = np.subtract(
                *((*each, 1500 * each[0] / each[1]) for each in (size, mode["size"]))
            )
            return np.maximum(2 * gaps, -gaps / 4).sum() + 500 * abs(bits - mode["bit_depth"])

        self.mode = min(self.sensor_modes, key=distance)

    def camera_configuration(self):
        return {"main": self.main}

    def start(self):
        self.calls.append("start")

    def capture_array(self, name, wait=None):
        assert wait, "this would wait for ever"
        if self.stalled:
            raise TimeoutError
        width, height = self.main["size"]
        red = {"RGB888": (0, 40, 255), "BGR888": (255, 40, 0)}[self.main["format"]]
        return np.full((height, width + 32, 3), red, np.uint8)[:, :width]

    def cancel_all_and_flush(self):
        self.calls.append("cancel")

    def close(self):
        self.calls.append("close")
        self.notifymeread.close()
        os.close(self.notifyme_w)


@pytest.fixture(autouse=True)
def picamera2(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=FakePicamera2))


def opened(**settings):
    camera = choose_source(CameraSettings(source="picamera", **settings))
    camera.open()
    return camera


@pytest.mark.parametrize(
    ("sensor", "width_px", "mode", "picture"),
    [
        ("ov5647", 640, (640, 480), (640, 480)),
        ("imx219", 640, (1640, 1232), (640, 480)),
        ("imx219", 1920, (3280, 2464), (1920, 1442)),
        ("imx708", 640, (2304, 1296), (640, 360)),
        ("imx477", 640, (2028, 1520), (640, 480)),
    ],
)
def test_it_takes_the_smallest_mode_that_sees_everything(
    monkeypatch, sensor, width_px, mode, picture
):
    monkeypatch.setattr(FakePicamera2, "sensor", sensor)
    camera = opened(width_px=width_px)
    assert camera.read().shape[1::-1] == picture
    assert FakePicamera2.newest.mode["size"] == mode
    assert FakePicamera2.newest.mode["bit_depth"] > 8
    camera.close()


def test_no_exposure_can_outlast_a_thirtieth_of_a_second():
    opened(fps=5).close()
    assert FakePicamera2.newest.controls == {"FrameRate": 30, "AeExposureMode": 1}


def test_retrying_a_busy_camera_uses_up_no_descriptors(monkeypatch):
    monkeypatch.setattr(FakePicamera2, "busy", True)
    before = len(list(Path("/proc/self/fd").iterdir()))
    for _ in range(50):
        with pytest.raises(KioskdError, match="another program"):
            opened()
    assert len(list(Path("/proc/self/fd").iterdir())) < before + 10


def test_it_gives_contiguous_bgr_and_a_stall_times_out(monkeypatch):
    camera = opened(width_px=320)
    image = camera.read()
    assert (image.shape, image.flags.c_contiguous) == ((240, 320, 3), True)
    assert image[0, 0].tolist() == [0, 40, 255]
    monkeypatch.setattr(FakePicamera2, "stalled", True)
    with pytest.raises(KioskdError, match="stalled"):
        camera.read()
    camera.close()
    assert FakePicamera2.newest.calls == ["start", "cancel", "close"]


def test_it_refuses_a_substituted_format(monkeypatch):
    monkeypatch.setattr(FakePicamera2, "substitute", "NV12")
    with pytest.raises(KioskdError, match="NV12"):
        opened()


def test_without_picamera2_the_error_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(KioskdError, match="python3-picamera2"):
        opened()
