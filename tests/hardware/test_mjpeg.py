"""MJPEG from a web server on loopback, in the dialects that cameras speak."""

import base64
import queue
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from kioskd.errors import KioskdError
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.settings import CameraSettings
from tests.support.certificates import camera_certificates

LOGIN = "Basic " + base64.b64encode(b"admin:hunter/2").decode()
DIALECTS = {
    "chunked": ("edge", b"\r\n--edge\r\nContent-Length: %(size)d\r\n\r\n%(jpeg)s"),
    "dashes in the header": ("--edge", b"--edge\r\ncontent-length: %(size)d\r\n\r\n%(jpeg)s\r\n"),
    "no lengths": ('"edge"', b"--edge\r\nContent-Type: image/jpeg\r\n\r\n%(jpeg)s\r\n--edge\r\n"),
}


def frame(level):
    grain = np.random.default_rng(0).integers(4, size=(120, 160, 3))
    return cv2.imencode(".jpg", (level + grain).astype(np.uint8))[1].tobytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["Authorization"] != LOGIN:
            self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
        elif self.path != "/stream":
            status = 302 if self.path == "/moved" else 200
            self.answer(status, {"Location": "/stream", "Content-Length": 0})
        else:
            with suppress(OSError):
                self.stream(self.server.dialect)
        self.close_connection = True

    def stream(self, dialect):
        boundary, part = DIALECTS[dialect]
        headers = {"Content-Type": f"multipart/x-mixed-replace;boundary={boundary}"}
        self.answer(
            200, headers | ({"Transfer-Encoding": "chunked"} if dialect == "chunked" else {})
        )
        while jpegs := self.server.bursts.get():
            data = b"".join(part % {b"size": len(jpeg), b"jpeg": jpeg} for jpeg in jpegs)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if dialect == "chunked" else data)
            self.server.bursts.task_done()

    def answer(self, status, headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def camera(dialect="chunked", certificate=None):
    """Its address, and a queue of bursts of frames for it to send."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.dialect, server.bursts = dialect, queue.Queue()
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        scheme = "https" if certificate else "http"
        try:
            yield (
                f"{scheme}://admin:hunter%2F2@127.0.0.1:{server.server_port}/stream",
                server.bursts,
            )
        finally:
            server.bursts.put(None)
            server.shutdown()


@contextmanager
def watching(url, **settings):
    with closing(choose_source(CameraSettings(source=url, **settings))) as source:
        source.open()
        yield lambda: round(source.read().mean(), -1)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_frames_arrive_and_a_damaged_one_is_passed_over(dialect):
    with camera(dialect) as (url, bursts), watching(url) as level:
        bursts.put([frame(50)])
        assert level() == 50
        bursts.put([frame(70)[:300], frame(90)])
        assert level() == 90
        bursts.put(None)
        with pytest.raises(KioskdError, match="unplugged"):
            level()


def test_a_backlog_is_skipped_rather_than_shown_late():
    with camera() as (url, bursts), watching(url) as level:
        bursts.put([frame(50)] * 20 + [frame(200)] * 15)
        bursts.join()
        assert level() == 200


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("admin", "guest", "password"), ("stream", "", "a page"), ("stream", "moved", "302")],
)
def test_a_wrong_address_is_explained_without_its_password(old, new, cause):
    with (
        camera() as (url, _),
        pytest.raises(KioskdError, match=cause) as refusal,
        watching(url.replace(old, new)),
    ):
        pass
    assert "hunter" not in str(refusal.value)
    assert refusal.value.__cause__ is None


def test_https_is_verified(tmp_path):
    files = camera_certificates(tmp_path)
    with camera(certificate=files.camera) as (url, bursts):
        with pytest.raises(KioskdError, match="not trusted"), watching(url):
            pass
        with watching(url, ca_file=files.authority) as level:
            bursts.put([frame(50)])
            assert level() == 50
