import signal
import subprocess
import time
from pathlib import Path

import pytest

from kioskd.errors import KioskdError
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.lab.broker import free_port
from tests.support.broker import wait_until

PACKAGES = "python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good"


@pytest.fixture
def server():
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (port := process.stdout.readline().strip()):
                pytest.skip(f"needs the Debian packages {PACKAGES}")
            yield process, f"rtsp://127.0.0.1:{port}/door"
        finally:
            process.kill()


def test_a_frozen_rtsp_server_is_reported_and_then_recovered(server):
    process, url = server
    camera = Camera(choose_source(url, 640, 480, 15), on_frame=lambda: None)
    camera.start()
    try:
        assert wait_until(camera.take).image.shape == (240, 320, 3)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: "stalled" in (camera.fault(time.monotonic()) or ""))
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: camera.fault(time.monotonic()) is None and camera.take())
    finally:
        camera.stop()


def test_a_stream_that_is_read_too_slowly_is_a_fault_and_not_an_old_picture(server):
    source = choose_source(server[1], 640, 480, 15)
    source.open()
    try:
        with pytest.raises(KioskdError, match="lags"):
            wait_until(lambda: source.read() is None, step=lambda: time.sleep(0.3))
        source.close()
        source.open()
        assert all(source.read().size for _ in range(30))
    finally:
        source.close()


def test_an_rtsp_password_stays_out_of_the_error_and_the_log(capfd):
    source = choose_source(f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/door", 640, 480, 15)
    with pytest.raises(KioskdError, match="does not answer") as refusal:
        source.open()
    assert "hunter2" not in str(refusal.value) + "".join(capfd.readouterr())
