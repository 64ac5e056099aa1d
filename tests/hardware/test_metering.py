"""Exposure for the face, on a simulated sensor that clips and answers four frames late."""

from collections import deque
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras import camera as camera_module
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.capture import AUTOMATIC, MANUAL, UsbCamera
from kioskd.hardware.cameras.metering import BURNT, DARK, HELD_S
from kioskd.hardware.cameras.pi import PiCamera
from kioskd.hardware.cameras.picture import Unfrozen
from kioskd.imaging.quality import brightness
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby

FPS, DELAY_FRAMES, VISIT_S = 15, 4, 3
ON_BLACK, ON_WHITE = (
    draw_person(np.full_like(lobby(), wall), invent_person(1), Pose(0, 0), Stance())[::2, ::2] / 255
    for wall in (0, 255)
)


class Sensor:
    """Its own metering drifts towards a mid-grey mean. Exposures are in V4L2's tenths of a ms."""

    def __init__(self, wall):
        self.visitor = (ON_BLACK**2.2 + wall * (ON_WHITE - ON_BLACK)).astype(np.float32)
        self.visitor /= 40 * self.visitor.mean() / 0.18
        self.exposure, self.manual, self.frames = 40.0, False, 0
        self._pending = deque([self.exposure] * DELAY_FRAMES)

    def frame(self):
        self.frames += 1
        self._pending.append(self.exposure)
        exposed = self._pending.popleft()
        light = np.minimum(self.visitor * exposed, 1)
        if not self.manual:
            wanted = exposed * 0.18 / light.mean()
            self.exposure += 0.2 * (wanted - self.exposure)
        noise = np.random.default_rng(self.frames).normal(0, 1, (*light.shape[:2], 1))
        return np.clip(255 * light ** (1 / 2.2) + noise, 0, 255).astype(np.uint8)


def webcam(sensor, monkeypatch, tmp_path, adjustable=True):
    def set_(control, value):
        if adjustable and control == cv2.CAP_PROP_AUTO_EXPOSURE:
            sensor.manual = {MANUAL: True, AUTOMATIC: False}[value]
        if control == cv2.CAP_PROP_EXPOSURE and sensor.manual:
            sensor.exposure = value
        return adjustable

    capture = SimpleNamespace(
        open=lambda *_: True,
        read=lambda: (True, sensor.frame()),
        get=lambda _: sensor.exposure,
        set=set_,
        release=lambda: None,
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    (tmp_path / "video0").touch()
    return UsbCamera(tmp_path / "video0", 320, 240, FPS)


def pi_camera(sensor, monkeypatch, _):
    def set_controls(controls):
        sensor.manual = bool(exposure_us := controls["ExposureTime"] * controls["AnalogueGain"])
        sensor.exposure = exposure_us / 100 or sensor.exposure

    monkeypatch.setattr(PiCamera, "open", lambda _: None)
    monkeypatch.setattr(PiCamera, "close", lambda _: None)
    camera = PiCamera(320, 240, FPS)
    camera._camera = SimpleNamespace(
        capture_metadata=lambda wait: {"ExposureTime": 100 * sensor.exposure, "AnalogueGain": 1},
        set_controls=set_controls,
        capture_array=lambda *_, **__: sensor.frame(),
    )
    return camera


def levels_of(sensor, source, monkeypatch):
    """The face's brightness in each frame of a visit. The camera then runs on with nobody seen."""
    clock = SimpleNamespace(monotonic=lambda: sensor.frames / FPS)
    monkeypatch.setattr(camera_module, "time", clock)
    finder, levels = FaceFinder(min_face_px=50), []

    def on_frame():
        frame = camera.take()
        if frame.taken_s < VISIT_S and (faces := finder.find(frame.image)):
            camera.meter(frame, faces[0].box)
            levels.append(brightness(frame.image, faces[0].box))
        if frame.taken_s > VISIT_S + HELD_S + 0.5:
            camera._stopping.set()

    camera = Camera(Unfrozen(source), on_frame)
    camera.start()
    camera._thread.join()
    assert camera.fault(clock.monotonic()) is None
    return levels


@pytest.mark.parametrize("kind", [webcam, pi_camera])
@pytest.mark.parametrize("wall", [8, 16, 0.02], ids=["backlit", "in sun", "lit at night"])
def test_a_face_is_soon_well_exposed_and_stays_so(kind, wall, monkeypatch, tmp_path):
    sensor = Sensor(wall)
    levels = levels_of(sensor, kind(sensor, monkeypatch, tmp_path), monkeypatch)
    assert not DARK <= levels[0] <= BURNT
    assert all(DARK <= level <= BURNT for level in levels[round(1.6 * FPS) :])
    assert len(levels) > 2 * FPS and not sensor.manual


def test_a_well_lit_face_leaves_the_camera_alone(monkeypatch, tmp_path):
    sensor = Sensor(0.3)
    levels = levels_of(sensor, webcam(sensor, monkeypatch, tmp_path), monkeypatch)
    assert max(levels) - min(levels) < 5


def test_a_webcam_that_cannot_be_set_carries_on(monkeypatch, tmp_path):
    sensor = Sensor(8)
    source = webcam(sensor, monkeypatch, tmp_path, adjustable=False)
    assert max(levels_of(sensor, source, monkeypatch)) < DARK


def test_a_webcam_left_on_manual_meters_again_when_opened(monkeypatch, tmp_path):
    sensor = Sensor(1)
    sensor.manual = True
    webcam(sensor, monkeypatch, tmp_path).open()
    assert not sensor.manual
