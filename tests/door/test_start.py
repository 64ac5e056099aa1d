"""What a fresh process loads, and when. bench/door.py has the seconds and megabytes."""

import subprocess
import sys

import pytest

from kioskd.lab.simulation import visits
from tests.support.door import ADA, frames_of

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


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_no_kernel_is_left_to_compile_under_the_watchdog(tmp_path):
    visits.save_frames(frames_of(ADA, 2), tmp_path / "frames")
    assert python("-c", VISIT_AFTER_READY, tmp_path).stdout == "[] None\n"


@pytest.mark.parametrize("command", ["--help", "people", "log", "relock"])
def test_commands_that_need_no_vision_do_not_load_it(command, state, tmp_path):
    (tmp_path / "door.toml").touch()
    options = {"--help": [], "relock": ["--config", tmp_path / "door.toml"]}
    arguments = command, *options.get(command, ["--state", state])
    imports = python("-X", "importtime", "-m", "kioskd", *arguments).stderr.split()
    assert "typer" in imports
    assert not {"numpy", "cv2", "numba", "PIL", "aiohttp"}.intersection(imports)
