"""The page, in real Chromium."""

import json
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from kioskd.daemon.screen.server import Screen
from kioskd.daemon.screen.state import ScreenState
from kioskd.errors import KioskdError
from tests.support.broker import wait_until
from tests.support.browser import serving

ENROLMENT_WORDS = {"one_at_a_time": "One at", "more_light": "dark", "hold_still": "Hold still"}


@pytest.fixture
def kiosk(page, screen, visitor):
    """The visitor's page, showing a face. Its clock stands still until a test moves it."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    screen.show(visitor)
    page.goto(screen.url)
    expect(page.locator("h1")).to_have_text("Look at the camera")
    return page


def test_it_shows_the_mirrored_view_and_follows_the_guidance(kiosk, screen, visitor):
    picture = kiosk.locator("#picture")
    expect(picture).to_have_js_property("naturalWidth", visitor.image.shape[1])
    expect(picture).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")
    for view, words in [
        (replace(visitor, prompt="come_closer"), "Come closer"),
        (replace(visitor, prompt="turn_left"), "Turn left"),
        *((replace(visitor, prompt=code), words) for code, words in ENROLMENT_WORDS.items()),
        (replace(visitor, progress=0.6), "Enrolling: 60%"),
        (ScreenState(visitor.image), "Step up"),
        (ScreenState(None, prompt="come_closer"), "Camera unavailable"),
    ]:
        screen.show(view)
        expect(kiosk.get_by_role("status")).to_contain_text(words)
    expect(picture).to_be_hidden()


def test_a_grant_keeps_the_name_as_text_and_then_clears(kiosk, screen):
    name = '<img src=x onerror="document.title=1"> & <b>Zoë</b>'
    screen.announce(True, "match", name)
    expect(kiosk.locator("h1")).to_have_text("Welcome")
    expect(kiosk.locator("#detail")).to_have_text(name)
    kiosk.clock.run_for(3000)
    expect(kiosk.locator("h1")).to_have_text("Look at the camera")


def test_a_denial_does_not_reveal_that_a_photo_matched(kiosk, screen):
    screen.announce(False, "held_picture", "Ada")
    expect(kiosk.locator("h1")).to_have_text("Access denied")
    expect(kiosk.locator("#detail")).to_have_text("Look at the camera and try again")


def test_a_reloaded_page_does_not_replay_a_grant(kiosk, screen):
    screen.announce(True, "match", "Ada")
    expect(kiosk.locator("h1")).to_have_text("Welcome")
    kiosk.reload()
    expect(kiosk.locator("h1")).to_have_text("Look at the camera")


def test_the_pin_pad_hides_digits_and_forgets_half_a_pin(kiosk, screen, visitor, pins):
    expect(kiosk.locator("#pad")).to_be_hidden()
    screen.show(replace(visitor, prompt="enter_pin", pin_pad=True))
    kiosk.get_by_role("button", name="9").click()
    kiosk.clock.run_for(10_000)
    for key in ("0", "7", "5", "Delete"):
        kiosk.get_by_role("button", name=key).click()
    kiosk.keyboard.type("11")
    expect(kiosk.locator("#dots")).to_have_text("••••")
    kiosk.keyboard.press("Enter")
    assert wait_until(lambda: pins) == ["0711"]


def test_enter_on_a_focused_key_presses_it_and_clear_empties_the_pad(kiosk, screen, visitor, pins):
    screen.show(replace(visitor, prompt="enter_pin", pin_pad=True))
    kiosk.get_by_role("button", name="9").click()
    kiosk.get_by_role("button", name="Clear").click()
    kiosk.keyboard.type("49")
    kiosk.get_by_role("button", name="3").focus()
    kiosk.keyboard.press("Enter")
    kiosk.keyboard.type("8\n")
    assert wait_until(lambda: pins) == ["4938"]


def test_a_greeting_goes_when_the_next_visitor_steps_up(kiosk, screen, visitor):
    screen.announce(True, "match", "Ada")
    screen.show(replace(visitor, prompt="done"))
    expect(kiosk.locator("h1")).to_have_text("Welcome")
    screen.show(replace(visitor, whose_turn=object()))
    expect(kiosk.locator("h1")).to_have_text("Look at the camera")


def test_a_page_whose_timers_have_stalled_still_drops_a_greeting(kiosk, screen, visitor):
    screen.show(replace(visitor, prompt="done"))
    screen.announce(True, "match", "Ada")
    expect(kiosk.locator("h1")).to_have_text("Welcome")
    expect(kiosk.locator("h1")).to_have_text("Thank you", timeout=20_000)


def test_a_wait_says_how_long_and_a_denial_what_to_do_next(kiosk, screen, visitor):
    detail = kiosk.locator("#detail")
    screen.show(replace(visitor, prompt="wait", wait_s=19.2))
    expect(detail).to_contain_text("0:20")
    screen.announce(False, "backed_off", None, 640)
    expect(detail).to_contain_text("10:40")
    screen.show(replace(visitor, prompt="pin_only", pin_pad=True))
    screen.announce(False, "unknown_face", None)
    expect(detail).to_have_text("Start again with your PIN")


def test_a_challenge_is_not_hidden_by_the_denial_before_it(kiosk, screen, visitor):
    screen.announce(False, "challenge_failed", None)
    expect(kiosk.locator("h1")).to_have_text("Access denied")
    screen.show(replace(visitor, prompt="watch_light", colour=(40, 255, 40)))
    expect(kiosk.locator("h1")).to_have_text("Hold still")
    expect(kiosk.locator("body")).to_have_css("background-color", "rgb(40, 255, 40)")


def test_a_small_display_shows_a_long_name_whole_and_a_usable_picture(kiosk, screen, visitor):
    kiosk.set_viewport_size({"width": 320, "height": 480})
    screen.show(replace(visitor, pin_pad=True))
    screen.announce(True, "match", "Maria de los Ángeles Featherstonehaugh-Wolfeschlegelstein")
    detail = kiosk.locator("#detail")
    expect(detail).to_contain_text("Maria")
    assert detail.evaluate("e => e.scrollWidth <= e.clientWidth")
    box = detail.bounding_box()
    assert box["y"] + box["height"] <= kiosk.locator("#pad").bounding_box()["y"]
    kiosk.goto(screen.url + "installer")
    expect(kiosk.locator("#width-target")).to_have_text("80 or more")
    assert kiosk.locator("main").bounding_box()["height"] >= 200


def test_it_says_when_the_daemon_is_gone_and_finds_it_again(page, visitor):
    first = Screen(0, print)
    first.start()
    page.goto(first.url)
    expect(page.locator("h1")).to_have_text("Camera unavailable")
    first.announce(True, "match", "Ada")
    expect(page.locator("h1")).to_have_text("Welcome")
    first.stop()
    expect(page.locator("h1")).to_have_text("Out of service")
    second = Screen(urlsplit(first.url).port, print)
    second.start()
    second.show(visitor)
    expect(page.locator("h1")).to_have_text("Look at the camera")
    second.stop()


def test_a_visitors_page_gets_no_numbers_and_needs_no_other_host(page, screen, visitor):
    urls, views = [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("websocket", lambda socket: socket.on("framereceived", lambda v: views.append(v)))
    screen.show(visitor)
    page.goto(screen.url)
    expect(page.locator("h1")).to_have_text("Look at the camera")
    assert all(url.startswith((screen.url, "data:")) for url in urls)
    assert {type(value) for value in json.loads(views[0]).values()} == {str, bool, type(None)}


def test_the_installer_sees_boxes_eyes_and_what_is_wrong(page, screen, visitor):
    screen.show(visitor)
    page.goto(screen.url + "installer")
    expect(page.locator("#advice")).to_have_text("The picture is good.")
    expect(page.locator("#marks rect")).to_have_count(1)
    expect(page.locator("#marks circle")).to_have_count(2)
    expect(page.locator("#width")).to_have_text(f"{round(visitor.faces[0].box.width)} px")
    screen.show(replace(visitor, image=visitor.image // 12))
    expect(page.locator("#advice")).to_contain_text("dark")


OPENS = """url => new Promise(done => {
    const socket = new WebSocket(url);
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


@pytest.fixture
def other_site(tmp_path):
    """On loopback too, so that it is the screen that refuses it and not the browser."""
    with serving(tmp_path) as url:
        yield url


def test_another_site_can_neither_read_nor_drive_nor_frame_it(page, screen, other_site):
    live = screen.url.replace("http", "ws") + "live/visitor"
    page.goto(screen.url)
    assert page.evaluate(OPENS, live)
    page.goto(other_site)
    assert not page.evaluate(OPENS, live)
    page.set_content(f'<iframe src="{screen.url}"></iframe>')
    assert page.frames[1].url.startswith("chrome-error:")


def test_a_site_that_points_its_name_at_loopback_is_refused(page, screen):
    assert page.goto(screen.url.replace("127.0.0.1", "other.test")).status == 403


def test_a_port_in_use_is_named(screen):
    port = urlsplit(screen.url).port
    with pytest.raises(KioskdError, match=f"port {port}"):
        Screen(port, print).start()
