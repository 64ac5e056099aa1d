"""In a fresh process, since this one has loaded every kernel already."""

import subprocess
import sys

from kioskd.lab.simulation import visits
from tests.support.door import ADA, empty_frames, frames_of

VISIT_AFTER_READY = """
import gc, sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from kioskd.access.enrolment import sample_photos
from kioskd.daemon.settings import Settings
from kioskd.daemon.wiring import open_daemon
from kioskd.hardware.cameras.recording import recorded_frames

def kernels():
    found = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(each.__name__, str(types)) for each in found for types in each.signatures}

folder = Path(sys.argv[1])
with open_daemon(Settings(state_dir=folder / "new", camera={"source": "absent"})) as daemon:
    ready = kernels()
    sampled = sample_photos(daemon.templates.matcher, [("", folder / "frames/00000.jpg")])
    daemon.templates.gallery.update({"ada": sampled.samples[0].vector[None]})
    for at_s, image in recorded_frames(folder / "frames", 15):
        daemon.pipeline.process(image, at_s)
    print(sorted(kernels() - ready), daemon.pipeline.fault)
"""

COMPILES_AT_EVERY_START = """
import contextlib, os, signal, numba
from kioskd.cli.main import main
from kioskd.daemon import wiring
from kioskd.hardware import systemd

def notify(message):
    if message == "READY=1":
        print("ready", os.getpid())
        signal.raise_signal(signal.SIGTERM)

def compiling(_):
    numba.njit(lambda: None)()
    return contextlib.nullcontext()

systemd.notify, wiring.threadpool_limits = notify, compiling
print("start", os.getpid(), flush=True)
main()
"""


def test_a_daemon_that_had_to_compile_starts_again_once_to_shed_the_memory(tmp_path):
    (tmp_path / "door.toml").write_text("state_dir = 'state'\ncamera.source = 'absent'")
    command = [sys.executable, "-c", COMPILES_AT_EVERY_START, "run", "--config", "door.toml"]
    said = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300).split()
    assert said[::2] == ["start", "start", "ready"]
    assert len(set(said[1::2])) == 1


def test_no_kernel_is_left_to_compile_under_the_watchdog(tmp_path):
    visits.save_frames(frames_of(ADA, 2) + empty_frames() * 10, tmp_path / "frames")
    command = [sys.executable, "-c", VISIT_AFTER_READY, tmp_path]
    assert subprocess.check_output(command, text=True) == "[] None\n"
