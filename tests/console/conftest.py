import http.client
import json
import re
import shutil
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from kioskd.daemon.settings import RecognitionSettings
from kioskd.fleet import sync
from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.roles import Role
from kioskd.fleet.roster import Roster
from kioskd.hardware.pins import PinSettings
from kioskd.lab.console import add_accounts, running_console
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from tests.door.conftest import hurried  # noqa: F401
from tests.support.door import PINS, FedCamera, RunningDoor
from tests.support.site import ACTOR, Site

PASSWORD = "four unrelated plain words"
ROLES = {role.value: role for role in Role}
expect.set_options(timeout=30_000)


def hire(roster, person_id, *groups, faces=None, **fields):
    change = PersonChange(person_id, fields | {"groups": groups}, faces=faces or Faces())
    Editor(roster, ACTOR).change_person(change)


def furnished(folder):
    """Reception has the lobby, and not the vault."""
    site = Site(folder)
    settings = {door: site.install(door) for door in ("lobby", "vault")}
    with Roster(site.fleet) as roster:
        Editor(roster, ACTOR).set_group(GroupChange("staff", ["lobby", "vault"]))
    add_accounts(site.fleet, PASSWORD, ROLES, ["lobby"])
    return site, settings


class Client:
    """Sends what a page's script would, or what it would not."""

    def __init__(self, url, name=None, password=PASSWORD):
        self.address, self.cookie, self.token = urlsplit(url).netloc, "", ""
        if name:
            assert self.post("/sign-in", name=name, password=password).status == 200
            self.token = self.get("/changes?after=999999999").json["token"]

    def get(self, path, **headers):
        return self._ask("GET", path, None, headers)

    def post(self, path, /, headers=(), **fields):
        body = urlencode({"token": self.token} | fields, doseq=True)
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._ask("POST", path, body, kind | dict(headers))

    def seen(self, path):
        return re.findall(r'name="seen" value="([^"]*)"', self.get(path).text)[-1]

    def _ask(self, method, path, body, headers):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request(method, path, body, {"X-Console": "1", "Cookie": self.cookie} | headers)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
        connection.close()
        self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        data = json.loads(text) if "json" in response.headers.get("Content-Type", "") else None
        return SimpleNamespace(
            status=response.status, text=text, json=data, headers=response.headers
        )


@pytest.fixture(scope="module")
def unplugged(tmp_path_factory):
    """A console whose broker is down."""
    site, _ = furnished(tmp_path_factory.mktemp("unplugged"))
    with running_console(site.fleet) as url, Roster(site.fleet) as roster:
        yield SimpleNamespace(site=site, url=url, roster=roster)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """A broker, two real doors of which the lobby has pins, and the console."""
    site, settings = furnished(tmp_path_factory.mktemp("office"))
    pins = PinSettings(factory="mock", pulse_s=0.1, **PINS)
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setattr(sync, "SETTLE_S", 0)
        stack.enter_context(site.broker)
        doors = {}
        for name, more in (("vault", {}), ("lobby", {"pins": pins})):
            changes = {"recognition": RecognitionSettings(liveness="off")} | more
            door = RunningDoor(settings[name].model_copy(update=changes), FedCamera(fps=20))
            doors[name] = stack.enter_context(door)
        doors["lobby"].pin("door_contact").drive_low()
        url = stack.enter_context(running_console(site.fleet))
        roster = stack.enter_context(Roster(site.fleet))
        yield SimpleNamespace(site=site, url=url, roster=roster, **doors)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """Its webcam shows a generated person."""
    from tests.support.door import BO, photos_of

    film = tmp_path_factory.mktemp("webcam") / "face.mjpeg"
    film.write_bytes(b"".join(photos_of(BO)))
    arguments = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={film}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def signed_in(chromium, office):
    """Opens a page as someone. A script's error or a breach of the page's policy fails the test."""
    errors = []

    def open_page(name, path="/"):
        page = stack.enter_context(chromium.new_context(base_url=office.url)).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console", lambda said: "Content Security" in said.text and errors.append(said.text)
        )
        page.goto(path)
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(office.url + path)
        return page

    with ExitStack() as stack:
        yield open_page
    assert not errors
