import os

import pytest

from bench.common import SHARED


@pytest.fixture(scope="session")
def shared():
    """The folder of research photos and peer networks, which cannot be redistributed."""
    if not (SHARED / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs the research photos in {SHARED} (set KIOSKD_SHARED to move them)")
    return SHARED
