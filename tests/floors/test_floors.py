"""The lowest versions that pyproject.toml allows, in a venv of their own: `make test-floors`."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
NEEDS = PROJECT["dependencies"] + EXTRAS["gpio"] + EXTRAS["osdp"]
# What the demo does not reach.
ALSO = [
    "hardware/test_rtsp.py",
    "hardware/test_pins.py",
    "vision/test_photos.py",
    "bulk/test_sheet.py",
]


def test_every_dependency_has_a_floor_and_a_licence_in_the_manual():
    page = (REPOSITORY / "docs/licences.md").read_text()
    for need in (*NEEDS, *EXTRAS["systemd"], *EXTRAS["train"]):
        assert ">=" in need
        assert f"`{re.split('[>[]', need)[0]}`" in page


@pytest.mark.skipif(not os.environ.get("KIOSKD_FLOORS"), reason="slow: make test-floors")
def test_the_demo_runs_on_the_floors(tmp_path):
    def python(*arguments):
        command = [tmp_path / "venv/bin/python", "-m", *arguments]
        own = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONPATH": str(REPOSITORY)}
        subprocess.run(command, check=True, cwd=REPOSITORY, env=os.environ | own)

    # The system's Python, as on a door: the floors have no wheels for the newest.
    subprocess.check_call(["/usr/bin/python3", "-m", "venv", tmp_path / "venv"])
    floors = [need.replace(">=", "==") for need in NEEDS]
    python("pip", "install", "--quiet", "--no-compile", *floors, "pytest", "hypothesis", "openpyxl")
    python("kioskd", "--version")
    python("kioskd", "fleet", "--help")
    python("kioskd", "demo")
    python("pytest", "--quiet", *(f"tests/{each}" for each in ALSO))
