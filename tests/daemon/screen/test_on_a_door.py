"""The page in Chromium, served by the real daemon."""

from playwright.sync_api import expect

from kioskd.lab.broker import free_port
from kioskd.lab.simulation.scene import lobby
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, RunningDoor, door_settings, enrol, frames_of


def test_a_pin_typed_on_the_pad_and_then_a_face_open_the_lock(page, tmp_path):
    enrol(tmp_path, "ada", ADA, {"pin": "493817"}, name="Ada <Lovelace>")
    port = free_port()
    settings = door_settings(tmp_path, access={"mode": "atm"}, screen={"port": port})
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # so that the greeting stays up
    with RunningDoor(settings) as door:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#detail")).to_contain_text("Enter your PIN, then")
        for key in (*"493817", "OK"):
            page.get_by_role("button", name=key).click()
        expect(page.locator("h1")).to_have_text("Look at the camera")
        assert not door.pulses()
        door.camera.show(frames_of(ADA))
        expect(page.locator(".words")).to_have_text("Welcome Ada <Lovelace>")
        wait_until(door.pulses)


def test_the_next_person_can_cancel_or_simply_type_and_a_dead_camera_says_so(page, tmp_path):
    enrol(tmp_path, "ada", ADA, {"pin": "1111"})
    enrol(tmp_path, "bo", BO, {"pin": "2222"})
    port = free_port()
    settings = door_settings(tmp_path, access={"mode": "atm"}, screen={"port": port})
    with RunningDoor(settings) as door:
        page.goto(f"http://127.0.0.1:{port}")
        gatekeeper, headline = door.daemon.pipeline.gatekeeper, page.locator("h1")
        expect(page.locator("#pad")).to_be_visible()
        for pin, person in (("1111", "ada"), ("2222", "bo")):
            page.keyboard.type(pin + "\n")
            wait_until(lambda person=person: (claim := gatekeeper.claim) and claim.person == person)
        expect(headline).to_have_text("Look at the camera")
        page.get_by_role("button", name="Cancel").click()
        expect(headline).to_have_text("Hello")
        assert [event["reason"] for event in door.events("access")] == ["abandoned", "cancelled"]
        assert gatekeeper.backoff.failures == {}

        door.camera.unplugged = True
        expect(headline).to_have_text("Camera unavailable")
        expect(page.locator("#pad")).to_be_hidden()
        door.camera.show([lobby() // 40])
        door.camera.unplugged = False
        expect(headline).to_have_text("The camera is covered", timeout=20_000)
        for _ in range(20):
            door.wait_for_frames(1)
            assert headline.text_content() == "The camera is covered"
