import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kioskd.daemon.screen.server import Screen
from kioskd.daemon.screen.view import View
from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.visits import photos

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # The second name stands for a site that has pointed its DNS at this machine.
    hosts = "--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[hosts])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 800, "height": 480}) as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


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
    return View(image, FaceFinder().find(image))
