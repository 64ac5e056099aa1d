"""`kioskd demo`, run as a new user runs it: outside the checkout, with no terminal."""

import os
import re
import signal
import subprocess
import sys
from datetime import date, timedelta
from itertools import chain, cycle
from pathlib import Path
from urllib.request import urlopen

import pytest

from kioskd.errors import KioskdError
from kioskd.lab import broker
from kioskd.lab.demo.one_door import show_own_face
from kioskd.lab.demo.stage import DemoCamera
from kioskd.lab.simulation.visits import empty_doorway, visit
from tests.console.conftest import Client
from tests.support.broker import wait_until

CHECKOUT = Path(__file__).parents[2]
DEMO = [sys.executable, "-m", "kioskd", "demo"]


@pytest.fixture
def elsewhere(tmp_path):
    """How to start the demo in an empty folder, which it must leave empty."""
    folder = tmp_path / "home"
    folder.mkdir()
    environment = os.environ | {"TMPDIR": str(folder), "PATH": "/usr/bin:/bin"}
    yield {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "text": True}
    assert not list(folder.iterdir())


class Webcam(DemoCamera):
    """Somebody keeps stepping out of view and coming back."""

    def __init__(self):
        super().__init__()
        self._visitor = cycle(chain(visit(3, 3), empty_doorway(2)))


def run(command, elsewhere):
    return subprocess.run(command, capture_output=True, timeout=600, **elsewhere)


def decisions(output):
    return [line.split() for line in output.splitlines() if re.match("  (GRANT|DENY)", line)]


def test_the_installed_wheel_runs_the_demo(tmp_path, elsewhere):
    target = tmp_path / "installed"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, CHECKOUT]
    subprocess.run(install, check=True)
    elsewhere["env"]["PYTHONPATH"] = str(target)
    source = run([sys.executable, "-c", "import kioskd; print(kioskd.__file__)"], elsewhere)
    assert source.stdout.startswith(str(target))

    demo = run([target / "bin/kioskd", "demo"], elsewhere)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert decisions(demo.stdout) == [
        ["GRANT", "match", "ada"],
        ["GRANT", "match", "ben"],
        ["DENY", "unknown_face"],
        ["DENY", "held_picture", "ada"],
        ["DENY", "unknown_face"],
    ]


def test_a_day_is_played_and_a_revocation_reaches_eight_doors_though_one_was_off(elsewhere):
    demo = run([*DEMO, "--doors", "8"], elsewhere)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert re.findall(r"\d of 8", demo.stdout) == ["8 of 8", "7 of 8", "8 of 8"]
    for line in (
        "stands open",
        "card+face at the OSDP",
        "forced open",
        "acknowledged by",
        "1 inside",
    ):
        assert line in demo.stdout
    assert demo.stdout.endswith("door-8 now holds: ben\n  8 of 8 doors confirmed\n")


def test_the_screen_is_served_until_ctrl_c(elsewhere):
    with subprocess.Popen([*DEMO, "--screen"], stdout=subprocess.PIPE, **elsewhere) as demo:
        try:
            url = next(line for line in demo.stdout if "http://" in line).split()[-1]
            with urlopen(url, timeout=60) as page:
                assert page.headers.get_content_type() == "text/html"
        finally:
            demo.send_signal(signal.SIGINT)
            demo.stdout.read()
    assert demo.returncode == 0


def test_the_console_takes_the_printed_sign_in_and_shows_four_doors_and_their_week(elsewhere):
    with subprocess.Popen([*DEMO, "--console"], stdout=subprocess.PIPE, **elsewhere) as demo:
        try:
            url = next(line for line in demo.stdout if "http://" in line).split()[-1]
            client = Client(url, "admin", demo.stdout.readline().split()[-1])
            wait_until(lambda: "<dt>In sync<dd>4<" in client.get("/").text)
            assert "<time" in client.get(f"/log?until={date.today() - timedelta(3)}").text
        finally:
            demo.send_signal(signal.SIGINT)
            demo.stdout.read()
    assert demo.returncode == 0


def test_a_user_at_their_own_camera_is_enrolled_let_in_and_removed(capsys):
    show_own_face(Webcam(), screen=False)
    output = capsys.readouterr().out
    assert decisions(output)[-2:] == [["GRANT", "match", "you"], ["DENY", "unknown_face"]]
    assert output.endswith("It keeps nothing of your face.\n")


def test_a_missing_camera_is_named_before_anything_starts(elsewhere):
    demo = run([*DEMO, "--camera", "99"], elsewhere)
    assert (demo.returncode, demo.stdout) == (1, "")
    assert "no camera at /dev/video99" in demo.stderr


def test_without_mosquitto_the_command_that_installs_it_is_given(monkeypatch):
    monkeypatch.setattr(broker.shutil, "which", lambda *_, **__: None)
    with pytest.raises(KioskdError, match="sudo apt-get install mosquitto"):
        broker.find_mosquitto()
