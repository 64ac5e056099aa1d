import os

import pytest

from bench.common import SHARED
from kioskd.fleet import sync


@pytest.fixture(autouse=True)
def _no_wait_for_a_second_board(monkeypatch):
    monkeypatch.setattr(sync, "SETTLE_S", 0)


@pytest.fixture(scope="session")
def shared():
    """The folder of research photos and peer networks, which cannot be redistributed."""
    if not (SHARED / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs the research photos in {SHARED} (set KIOSKD_SHARED to move them)")
    return SHARED
