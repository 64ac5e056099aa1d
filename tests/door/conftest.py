import pytest

from kioskd.access import tracks
from kioskd.daemon import health, loop
from kioskd.hardware.cameras import camera
from tests.support.broker import broker  # noqa: F401
from tests.support.door import ADA, commander_on, enrol
from tests.support.site import site  # noqa: F401


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """Shortens the door's waits, so that the tests need not sit through them."""
    monkeypatch.setattr(tracks, "LOST_AFTER_S", 0.1)
    monkeypatch.setattr(loop, "CHECK_EVERY_S", 0.02)
    monkeypatch.setattr(loop, "HOUSEKEEP_EVERY_S", 0)
    monkeypatch.setattr(health, "CLEARS_AFTER_S", 0.2)
    monkeypatch.setattr(camera, "REOPEN_AFTER_S", 0.02)


@pytest.fixture
def state(tmp_path):
    enrol(tmp_path / "state", "ada", ADA)
    return tmp_path / "state"


@pytest.fixture
def desk_and_mqtt(broker, tmp_path):  # noqa: F811
    with commander_on(broker, tmp_path) as pair:
        yield pair
