import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from kioskd.daemon.settings import load_settings
from kioskd.lab.simulation.visits import photos

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_single_door_example_runs_up_to_the_camera(tmp_path):
    for name, photo in zip(["ada-1", "ada-2", "ada-3", "visitor"], photos(1, 4), strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), photo)
    script = re.search(r"source .venv/bin/activate\n(.*?)kioskd run", PAGES[0].read_text(), re.S)[1]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment)
    assert b"  ada (" in printed
    assert load_settings(tmp_path / "door.toml").state_dir == tmp_path / "state"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
