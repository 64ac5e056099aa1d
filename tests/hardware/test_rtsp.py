import signal
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from kioskd.errors import KioskdError
from kioskd.hardware.cameras import capture
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.settings import CameraSettings
from kioskd.hardware.cameras.source import trusting
from kioskd.lab.broker import free_port
from tests.support.broker import wait_until
from tests.support.certificates import camera_certificates

PACKAGES = "python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good glib-networking"


@contextmanager
def serving(*certificate_and_key):
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py"), *certificate_and_key]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (port := process.stdout.readline().strip()):
                pytest.skip(f"needs the Debian packages {PACKAGES}")
            yield process, f"rtsp://127.0.0.1:{port}/door"
        finally:
            process.kill()


@pytest.fixture
def server():
    with serving() as process_and_url:
        yield process_and_url


def test_a_frozen_rtsp_server_is_reported_and_then_recovered(server):
    process, url = server
    camera = Camera(choose_source(CameraSettings(source=url)), on_frame=lambda: None)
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
    source = choose_source(CameraSettings(source=server[1]))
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
    source = choose_source(
        CameraSettings(source=f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/door")
    )
    with pytest.raises(KioskdError, match="does not answer") as refusal:
        source.open()
    assert "hunter2" not in str(refusal.value) + "".join(capfd.readouterr())


def test_an_rtsps_camera_is_believed_only_if_ca_file_vouches_for_it_by_name(tmp_path):
    def opens(url, ca_file):
        url = url.replace("rtsp:", "rtsps:")
        with closing(choose_source(CameraSettings(source=url, ca_file=ca_file))) as source:
            try:
                source.open()
            except KioskdError as error:
                assert "certificate" in str(error)
                return False
            return source.read().shape == (240, 320, 3)

    files = camera_certificates(tmp_path / "it's a | folder; really")
    with serving(files.camera, files.camera.with_suffix(".key")) as (_, url):
        trusted = (files.authority, None, files.other_authority)
        assert [opens(url, ca_file) for ca_file in trusted] == [True, False, False]
    with serving(files.neighbour, files.neighbour.with_suffix(".key")) as (_, url):
        assert not opens(url, files.authority)


def test_the_streams_own_connection_is_verified_and_not_only_the_trial(tmp_path, monkeypatch):
    files = camera_certificates(tmp_path)
    monkeypatch.setattr(capture, "trusting", lambda _: trusting(files.authority))
    with serving(files.camera, files.camera.with_suffix(".key")) as (_, url):
        source = capture.RtspCamera(url.replace("rtsp:", "rtsps:"), files.other_authority)
        with pytest.raises(KioskdError, match="does not answer"):
            source.open()
