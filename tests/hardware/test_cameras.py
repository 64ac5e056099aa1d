import threading
import time
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow

from kioskd.errors import KioskdError
from kioskd.hardware.cameras import camera as camera_module
from kioskd.hardware.cameras.camera import HUNG_AFTER_S, Camera
from kioskd.hardware.cameras.capture import UsbCamera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.picture import Unfrozen
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.hardware.cameras.settings import CameraSettings
from tests.support.broker import wait_until


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


class Device:
    """Each read does whatever `deliver` now does."""

    def __init__(self, deliver):
        self.deliver = deliver
        self.opened = self.closed = 0

    def open(self):
        self.opened += 1

    def read(self):
        time.sleep(0.002)
        return self.deliver()

    def close(self):
        self.closed += 1


@pytest.fixture(autouse=True)
def reopen_at_once(monkeypatch):
    monkeypatch.setattr(camera_module, "REOPEN_AFTER_S", 0.01)


@contextmanager
def running(source):
    camera = Camera(source, on_frame=lambda: None)
    camera.start()
    try:
        yield camera
    finally:
        camera.stop()


def fault_now(camera):
    return camera.fault(time.monotonic())


def test_only_the_newest_frame_is_kept():
    frames = iter([*map(grey, range(100, 120)), None])
    with running(Device(lambda: next(frames))) as camera:
        wait_until(lambda: fault_now(camera) == "The recording has ended.")
        assert camera.take().image[0, 0, 0] == 119
        assert camera.take() is None
        wait_until(lambda: not camera.is_hung(time.monotonic() + 2 * HUNG_AFTER_S))


def test_capture_that_hangs_for_ever_is_reported_within_5_s_and_ends_the_process_at_last():
    released = threading.Event()
    with running(Device(lambda: released.wait() and grey(100))) as camera:
        assert camera.fault(time.monotonic() + 4) == "The camera sends no frames."
        assert not camera.is_hung(time.monotonic())
        wait_until(lambda: camera.is_hung(time.monotonic() + HUNG_AFTER_S))
        released.set()
        wait_until(lambda: camera.take() and fault_now(camera) is None)


def test_an_unplugged_camera_is_reported_closed_and_reopened():
    device = Device(lambda: 1 / 0)
    with running(device) as camera:
        wait_until(lambda: device.opened > 2)
        assert "ZeroDivisionError" in fault_now(camera)
        device.deliver = lambda: grey(100)
        wait_until(lambda: camera.take() and fault_now(camera) is None)
    assert device.closed == device.opened


def test_a_black_picture_is_a_fault_until_the_light_returns(monkeypatch):
    monkeypatch.setattr(camera_module, "STALL_S", 0.2)
    device = Device(lambda: grey(3))
    with running(Unfrozen(device, frozen_after_s=0)) as camera:
        wait_until(lambda: "black" in (fault_now(camera) or ""))
        levels = count()
        device.deliver = lambda: grey(100 + next(levels) % 2)
        wait_until(lambda: fault_now(camera) is None)
    assert device.opened == 1


def test_a_frozen_picture_is_a_fault_and_the_camera_is_reopened():
    device = Device(lambda: grey(100))
    with running(Unfrozen(device, frozen_after_s=0.05)) as camera:
        wait_until(lambda: device.opened > 1)
        assert fault_now(camera) == "The camera's picture is frozen."
        levels = count()
        device.deliver = lambda: grey(100 + next(levels) % 2)
        wait_until(lambda: fault_now(camera) is None)


def test_a_camera_whose_device_number_changed_is_found_again_by_its_link(tmp_path, monkeypatch):
    opened = []
    capture = SimpleNamespace(open=lambda name, _: not opened.append(name), set=lambda *_: True)
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    link = tmp_path / "by-id"
    camera = UsbCamera(link, 640, 480, 15)
    for name in ("video0", "video2"):
        with pytest.raises(KioskdError, match="no camera at"):
            camera.open()
        (tmp_path / name).touch()
        link.symlink_to(name)
        camera.open()
        link.unlink()
    assert opened == [str(tmp_path / "video0"), str(tmp_path / "video2")]


def test_a_video_keeps_its_own_time_unless_told_otherwise(tmp_path):
    path = tmp_path / "visit.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48))
    for level in (50, 100, 150):
        video.write(grey(level))
    video.release()
    assert [at_s for at_s, _ in recorded_frames(path)] == [0, 0.05, 0.1]
    assert [at_s for at_s, _ in recorded_frames(path, fps=2)] == [0, 0.5, 1]


def test_a_video_whose_rate_varies_keeps_each_frames_own_time(tmp_path):
    first, *rest = (Pillow.fromarray(grey(level)) for level in (50, 100, 150, 200))
    first.save(tmp_path / "v.gif", save_all=True, append_images=rest, duration=[50, 400, 50, 50])
    times_s = [at_s for at_s, _ in recorded_frames(tmp_path / "v.gif")]
    assert times_s == pytest.approx([0, 0.05, 0.45, 0.5])


def test_a_folder_plays_once_in_natural_order(tmp_path):
    for number in (10, 9, 100):
        cv2.imwrite(str(tmp_path / f"{number}.png"), grey(number))
    source = choose_source(CameraSettings(source=str(tmp_path), fps=120))
    source.open()
    assert [source.read()[0, 0, 0] for _ in range(3)] == [9, 10, 100]
    source.close()
    source.open()
    assert source.read() is None


@pytest.mark.parametrize("name", ["missing", "junk.mp4", "."])
def test_what_is_no_recording_is_refused_with_a_sentence(tmp_path, name):
    (tmp_path / "junk.mp4").write_text("no video")
    with pytest.raises(KioskdError):
        next(recorded_frames(tmp_path / name))
