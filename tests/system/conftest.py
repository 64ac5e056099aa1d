"""A blank guest for each file. `make test-system` runs these; the quick suite does not."""

import os
import shutil
import subprocess
import sys
from itertools import chain

import pytest

from kioskd.fleet.provisioning.site import add_door, create_fleet
from kioskd.fleet.roster import Roster
from kioskd.lab.simulation import visits
from tests.system.guest import REPOSITORY, booted, compiled_kernels, image_of

RELEASE = os.environ.get("KIOSKD_GUEST")
collect_ignore_glob = [] if RELEASE else ["test_*.py"]

# A moving picture, or the door would call it frozen, and a header that is labelled as a Pi 5's.
HARDWARE = """
    modprobe vivid n_devs=1 node_types=0x1 num_inputs=1 input_types=0
    v4l2-ctl --set-ctrl horizontal_movement=6
    modprobe gpiosim
    mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
    cd /sys/kernel/config/gpio-sim
    mkdir -p board/{other,header}
    echo 28 >board/header/num_lines
    echo pinctrl-rp1 >board/header/label
    echo 1 >board/live
"""

# What each release appends to kioskd/__init__.py.
RELEASES = {
    "first": "",
    "second": '__version__ += "+second"',
    "unrunnable": 'raise ImportError("No such library.")',
    "offline": "import socket; socket.create_connection = lambda *_, **__: open('/no/network')",
    # The worst kind: it passes the installer's trial, migrates the database beyond the old
    # release's reach, and then fails.
    "broken": """
import os, sqlite3
if "STATE_DIRECTORY" not in os.environ:
    raise SystemExit
sqlite3.connect(os.environ["STATE_DIRECTORY"] + "/kioskd.db").execute("PRAGMA user_version = 999")
raise SystemExit("This release is broken.")
""",
}


def make_release(source, addition):
    """A checkout, with its wheel in dist/."""
    for folder in ("kioskd", "deploy"):
        shutil.copytree(REPOSITORY / folder, source / folder)
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / file, source)
    with (source / "kioskd/__init__.py").open("a") as package:
        package.write(addition)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.check_call([*pip, "--wheel-dir", source / "dist", source])


def fill_share(scratch):
    share = scratch / "share"
    for name, addition in RELEASES.items():
        make_release(share / name, addition)
    for fleet in ("fleet", "other-fleet"):
        create_fleet(share / fleet, ["localhost"], 8883)
        with Roster(share / fleet) as roster:
            add_door(roster, "tester", "front")
    visits.save_frames(visits.photos(1), share / "photos")
    visits.save_frames(
        chain(visits.empty_doorway(20), visits.visit(1, seconds=20)), share / "visit"
    )
    return share


@pytest.fixture(scope="session")
def image_and_share(tmp_path_factory):
    image, share = image_of(RELEASE), fill_share(tmp_path_factory.mktemp("guest"))
    shutil.copytree(image / "wheels", share / "wheels")
    shutil.copytree(compiled_kernels(image, share / "first"), share / "kernels")
    return image, share


@pytest.fixture(scope="module")
def guest(image_and_share):
    with booted(*image_and_share) as guest:
        guest.run(HARDWARE)
        yield guest
