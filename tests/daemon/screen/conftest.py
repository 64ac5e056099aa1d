import pytest

from kioskd.daemon.screen.server import Screen
from kioskd.daemon.screen.state import ScreenState
from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.visits import photos
from tests.support.browser import browser, page

__all__ = ["browser", "page"]


@pytest.fixture
def pins():
    return []


@pytest.fixture
def screen(pins):
    screen = Screen(0, pins.append)
    screen.start()
    yield screen
    screen.stop()


@pytest.fixture(scope="session")
def visitor():
    image = photos(3, count=1)[0]
    return ScreenState(image, FaceFinder().find(image))
