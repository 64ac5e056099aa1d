"""One guest for all the system tests. `make test-system` runs them; the quick suite does not."""

import os
import shutil
import subprocess
import sys

import pytest

from kioskd.fleet.provisioning.site import add_door, create_fleet
from kioskd.lab.simulation import visits
from tests.system.guest import REPOSITORY, booted, image_of

RELEASE = os.environ.get("KIOSKD_GUEST")
collect_ignore_glob = [] if RELEASE else ["test_*.py"]

# What each release appends to kioskd/__init__.py.
RELEASES = {
    "first": "",
    "second": '__version__ += "+second"',
    "unrunnable": 'raise ImportError("No such library.")',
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
        add_door(share / fleet, "front")
    visits.save_frames(visits.photos(1), share / "photos")
    visits.save_frames(visits.visit(1, seconds=20), share / "visit")
    return share


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    with booted(image_of(RELEASE), fill_share(tmp_path_factory.mktemp("guest"))) as guest:
        yield guest
