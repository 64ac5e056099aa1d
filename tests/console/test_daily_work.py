"""Each role's work in Chromium, against real doors behind a real broker."""

import csv
import tarfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZipFile

from playwright.sync_api import expect

from kioskd.store.state import Store
from tests.console.conftest import hire
from tests.support.broker import wait_until
from tests.support.door import ADA, STRANGER, empty_frames, faces_of, frames_of, photos_of

BOTH = "2 of 2 doors confirmed"


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def agree(page, label):
    press(page, label)
    page.get_by_role("dialog").get_by_role("button", name=label).click()


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)


def held(door, person_id):
    with Store(door.settings.state_dir) as store:
        return store.people.get(person_id)


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_reception_enrols_from_photos_suspends_explains_and_revokes(office, signed_in):
    page, name = signed_in("reception", "/people/new"), "<i>Ada</i> & co"
    page.get_by_label("Name", exact=True).fill(name)
    page.locator("[name=id]").fill("../ada")
    page.get_by_role("checkbox", name="lobby").check()
    photos = [upload("a.jpg", photos_of(ADA)[0]), upload("b.jpg", photos_of(STRANGER)[0])]
    page.locator("[type=file]").set_input_files([*photos, upload("notes.jpg", b"text")])
    expect(page.locator("[data-status]")).to_contain_text("notes.jpg: The photo is not a picture")
    press(page, "Add person")
    expect(page.locator(".submit")).to_contain_text("not take all these faces for one person")
    page.locator("[name=crops]").last.uncheck()
    press(page, "Add person")
    told(page, BOTH)
    expect(page.locator("h1")).to_have_text(name)
    assert office.lobby.visit(ADA)["person"] == "../ada"
    assert not held(office.vault, "../ada")

    press(page, "Suspend")
    told(page, f"Suspended {name}. {BOTH}")
    assert office.lobby.visit(ADA)["reason"] == "suspended"
    page.locator(".heading").get_by_role("link", name="Why refused?").click()
    expect(page.locator("#answer")).to_contain_text("They were suspended")
    page.get_by_role("link", name=name).click()
    agree(page, "Revoke")
    told(page, BOTH)
    assert not held(office.lobby, "../ada")
    assert {entry.actor for entry in office.roster.trail.newest(person="../ada")} == {"reception"}


def test_reception_unlocks_and_gives_passes(office, signed_in):
    page, pulses = signed_in("reception"), office.lobby.pulses()
    press(page, "Unlock lobby")
    told(page, "Unlocked lobby")
    wait_until(lambda: office.lobby.pulses() > pulses)
    expect(page.locator("main")).not_to_contain_text("vault")

    page.goto("/visitors")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("A courier\n")
    expect(page.get_by_alt_text("The pass's QR code")).to_be_visible()
    told(page, BOTH)
    page.get_by_label("Name", exact=True).fill("A guest")
    page.get_by_role("radio", name="Their face").check()
    press(page, "Use webcam")
    press(page, "Take pictures")
    expect(page.locator("[name=crops]").first).to_be_checked()
    press(page, "Give pass")
    told(page, f"A guest has a pass. {BOTH}")
    visitors = {person.name: person.id for person in office.roster.people if person.visitor}
    assert held(office.lobby, visitors["A courier"]).qr
    assert office.roster.people.sample_count(visitors["A guest"])


def test_security_locks_down_and_answers_an_alarm(office, signed_in):
    page = signed_in("security")
    agree(page, "Lock down")
    told(page, BOTH)
    expect(page.locator(".tile .state")).to_have_text(["Locked down"] * 2)
    office.lobby.pin("door_contact").drive_high()
    expect(page.locator("#alarms")).to_contain_text("Door forced at lobby")
    office.lobby.pin("door_contact").drive_low()
    press(page, "Acknowledge Door forced at lobby")
    told(page, "Acknowledged")
    agree(page, "Lift lockdown")
    expect(page.locator(".tile .state")).to_have_text(["Locked"] * 2)
    page.goto("/alarms")
    expect(page.locator("#alarms")).to_contain_text("acknowledged by security")


def test_an_auditor_follows_and_downloads_the_log(office, signed_in):
    hire(office.roster, "twelve", "staff", faces=faces_of(12), name="=1+1")
    page = signed_in("auditor", "/log")
    page.get_by_label("Kind of event").select_option("grant")
    wait_until(lambda: held(office.vault, "twelve"))
    assert office.vault.visit(12)["decision"] == "grant"
    expect(page.locator("tbody tr").first).to_contain_text("=1+1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert {row["decision"] for row in rows} == {"grant"}
    assert rows[-1]["person"] == "twelve"
    assert "=1+1" not in rows[-1].values()
    page.goto("/muster")
    expect(page.locator("#muster")).to_contain_text("=1+1")


def test_an_administrator_imports_a_list(office, signed_in):
    page, photos = signed_in("administrator", "/import"), BytesIO()
    with ZipFile(photos, "w") as archive:
        archive.writestr("photos/007.jpg", photos_of(14)[0])
    staff = b"Works no,Name,Groups,Review\n007,Cy,staff,2031-01-01\n008,Di,staff,2031-01-01\n"
    page.locator("[name=list]").set_input_files(upload("staff.csv", staff))
    page.locator("[name=photos]").set_input_files(upload("photos.zip", photos.getvalue()))
    press(page, "Continue")
    page.get_by_label("Works no holds").select_option("id")
    expect(page.get_by_label("Review holds")).to_have_value("")
    page.get_by_label("Review holds").select_option("valid_until")
    press(page, "Show the difference")
    expect(page.locator("tbody")).to_contain_text("No photo or folder is called '008'")
    assert not office.roster.people.get("007")
    press(page, "Apply")
    told(page, BOTH)
    assert held(office.vault, "007").valid_until.year == 2031


def test_an_administrator_sets_hours_on_the_grid_and_adds_a_door(office, signed_in):
    page = signed_in("administrator", "/group")
    page.get_by_label("Name").fill("cleaners")
    page.get_by_role("checkbox", name="vault").check()
    page.get_by_role("radio", name="Only these hours").check()
    press(page, "Add group")
    expect(page.locator(".submit")).to_contain_text("Mark some hours")
    cells = page.locator(".week-grid i")
    cells.nth(16).drag_to(cells.nth(4 * 48 + 35))
    press(page, "Add group")
    told(page, BOTH)
    assert office.roster.site.groups["cleaners"].schedule == ("mon-fri 08:00-18:00",)

    page.goto("/doors/vault")
    page.get_by_label("The screen's language").select_option("fr")
    press(page, "Save")
    told(page, "1 of 1 door confirmed")
    assert list(office.roster.trail.newest(1)[0].changes) == ["language"]

    page.goto("/doors")
    page.get_by_label("New door's name").fill("gate")
    press(page, "Add door")
    with page.expect_download() as download:
        press(page, "Download bundle")
    with tarfile.open(download.value.path()) as bundle:
        assert "gate/door.key" in bundle.getnames()
    agree(page, "Shut out")
    told(page, BOTH)


def test_the_second_editor_is_told_and_loses_nothing(office, signed_in):
    hire(office.roster, "eve", "staff", name="Eve")
    page = signed_in("administrator", "/person?id=eve")
    office.lobby.camera.show(frames_of(16, 2))
    page.get_by_label("Name", exact=True).fill("Eve Example")
    press(page, "Use its camera")
    expect(page.locator("[name=crops]").first).to_be_checked(timeout=70_000)
    office.lobby.camera.show(empty_frames())
    with ThreadPoolExecutor() as terminal:  # Playwright has this thread's event loop.
        terminal.submit(office.site.run, "update", "eve", "--valid-until", "2031-05-05").result()
    press(page, "Save")
    expect(page.locator(".submit")).to_contain_text("changed this while you were editing")
    press(page, "Save")
    told(page, BOTH)
    eve = held(office.lobby, "eve")
    assert (eve.name, eve.valid_until.year) == ("Eve Example", 2031)
    assert office.roster.people.sample_count("eve")
