"""The page in Chromium, served by the real daemon."""

from playwright.sync_api import expect

from kioskd.lab.broker import free_port
from tests.support.broker import wait_until
from tests.support.door import ADA, RunningDoor, door_settings, enrol, frames_of


def test_a_pin_typed_on_the_pad_and_then_a_face_open_the_lock(page, tmp_path):
    enrol(tmp_path, "ada", ADA, {"pin": "493817"}, name="Ada <Lovelace>")
    port = free_port()
    settings = door_settings(tmp_path, access={"mode": "atm"}, screen={"port": port})
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # so that the greeting stays up
    with RunningDoor(settings) as door:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#detail")).to_contain_text("enter your PIN")
        for key in (*"493817", "OK"):
            page.get_by_role("button", name=key).click()
        expect(page.locator("h1")).to_have_text("Look at the camera")
        assert not door.pulses()
        door.camera.show(frames_of(ADA))
        expect(page.locator(".words")).to_have_text("Welcome Ada <Lovelace>")
        wait_until(door.pulses)
