import pytest

from kioskd.access import enrolment
from tests.door.conftest import hurried  # noqa: F401
from tests.support.broker import broker  # noqa: F401
from tests.support.door import RunningDoor, commander_on, door_settings
from tests.support.site import site  # noqa: F401


@pytest.fixture
def _desk_and_settings(broker, tmp_path):  # noqa: F811
    with commander_on(broker, tmp_path) as (commander, table):
        yield commander, door_settings(tmp_path / "state", mqtt=table)


@pytest.fixture
def desk(_desk_and_settings):
    return _desk_and_settings[0]


@pytest.fixture
def settings(_desk_and_settings):
    return _desk_and_settings[1]


@pytest.fixture
def door(desk, settings):
    with RunningDoor(settings) as running:
        desk.status()
        yield running


@pytest.fixture(autouse=True)
def _quick_sittings(monkeypatch):
    monkeypatch.setattr(enrolment, "SAMPLE_GAP_S", 0.05)
    monkeypatch.setattr(enrolment, "TURN_PATIENCE_S", 0.1)
