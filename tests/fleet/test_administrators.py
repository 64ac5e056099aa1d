"""Several people change one roster, and each change does only what it names."""

import csv
import io
import json
import shutil
import subprocess
import sys
import time

import pytest

from kioskd.errors import KioskdError
from kioskd.mqtt.commands import Remove, Update
from kioskd.store import enrolling
from tests.fleet.conftest import ending
from tests.support.door import ADA


def meanwhile(monkeypatch, act):
    """Acts while an enrolment is at work on its photos."""
    enrol = enrolling.enrol

    def slow(*arguments):
        act()
        return enrol(*arguments)

    monkeypatch.setattr(enrolling, "enrol", slow)


def test_a_slow_enrolment_cannot_undo_a_revocation(building, monkeypatch):
    building.hire("z", valid_until="2031-06-30")
    meanwhile(monkeypatch, lambda: building.edit.revoke("z"))
    with pytest.raises(KioskdError, match="removed while this was under way"):
        building.site.run("enroll", "z", building.album(ADA))
    assert building.roster.people.get("z") is None


def test_a_slow_enrolment_keeps_what_was_changed_meanwhile(building, monkeypatch):
    building.hire("z")
    meanwhile(monkeypatch, lambda: building.update("z", suspended=True))
    building.site.run("enroll", "z", building.album(ADA), "--name", "Zed")
    z = building.roster.people.get("z")
    assert (z.name, z.suspended, building.roster.people.sample_count("z")) == ("Zed", True, 5)


def test_someone_revoked_from_one_door_is_not_enrolled_again_at_every_door(building):
    building.site.install("lobby")
    building.hire("z", groups=["door:lobby"])
    building.edit.revoke("z")
    with pytest.raises(KioskdError, match="needs a group"):
        building.site.run("enroll", "z", building.album(ADA))


@pytest.mark.parametrize(
    "restriction",
    [
        ["set-group", "staff", "--door", "lobby"],
        ["set-door", "vault", "--mode", "atm"],
        ["update", "ada", "--door", "vault"],
    ],
)
def test_a_site_with_any_restriction_gives_nobody_every_door_unasked(building, restriction):
    run, album = building.site.run, building.album(ADA)
    for door in ("lobby", "vault"):
        building.site.install(door)
    assert "ada has lobby, vault (any time)." in run("enroll", "ada", album).stdout
    run(*restriction)
    with pytest.raises(KioskdError, match="needs a group or a door"):
        run("enroll", "visitor", album)
    assert (
        "visitor has lobby (any time)." in run("enroll", "visitor", album, "--door", "lobby").stdout
    )


def test_a_change_keeps_what_it_does_not_name_and_shows_the_result(building):
    run = building.site.run
    for door in ("staff", "garage", "roof"):
        building.site.install(door)
    run("set-group", "cleaning", "--door", "staff", "--schedule", "mon-fri 18:00-22:00")
    both = run("set-group", "cleaning", "--door", "staff", "--door", "garage").stdout
    assert "cleaning has garage, staff (mon-fri 18:00-22:00)." in both
    assert "has lost staff" in run("set-group", "Cleaning", "--remove-door", "staff").stdout
    assert "garage (any time)" in run("set-group", "cleaning", "--any-time").stdout
    building.hire("ada", groups=["cleaning"])
    assert "ada has garage, roof (any time)." in run("update", "ada", "--add-door", "roof").stdout
    assert "ada has lost garage, roof." in run("update", "ada", "--door", "staff").stdout
    with pytest.raises(KioskdError, match="not in 'door:roof'"):
        run("update", "ada", "--remove-door", "roof")


def test_both_trails_name_who_changed_what(building):
    run, lobby = building.site.run, building.start("lobby")
    building.hire("ada", name="Ada Lovelace")
    building.desk.sync()
    run("update", "ada", "--valid-until", "2031-06-30", env={"KIOSKD_ACTOR": "alice"})
    run("update", "ada", "--card", "4412347", env={"KIOSKD_ACTOR": "bob"})
    assert [event["actor"] for event in lobby.events("updated")] == ["alice", "bob"]
    *_, alice, bob = map(json.loads, run("trail", "--person", "ada", "--json").stdout.splitlines())
    assert (alice["actor"], alice["changes"]) == (
        "alice",
        {"valid_until": [None, "2031-06-30T23:59:59"]},
    )
    assert (bob["actor"], bob["changes"]) == ("bob", {"card": [None, "set"]})
    run("revoke", "ada")
    assert "Lovelace" not in run("trail").stdout


def test_people_are_found_by_name_and_an_unknown_one_is_an_error(building):
    run = building.site.run
    building.start("lobby")
    building.hire("00046", name="Renée Lefèvre")
    building.hire("47", "48", name="Sam Lee")
    run("sync")
    for typed in ("Renée Lefèvre", "renee  lefevre", "46"):
        assert "enrolled  00046" in run("log", "--person", typed).stdout
    assert "00046" in run("people", "lefev").stdout
    for arguments, why in (
        (["log", "--person", "Renée"], "Did you mean '00046'"),
        (["log", "--person", "49"], "Nobody"),
        (["people", "zed"], "Nobody"),
        (["revoke", "Sam Lee"], "could be '47'"),
    ):
        with pytest.raises(KioskdError, match=why):
            run(*arguments)


def test_a_lost_card_opens_nothing_until_it_is_unblocked_by_name(building):
    run, lobby = building.site.run, building.start("lobby")
    building.hire("ada", "bo")
    run("update", "ada", "--card", "4412347")
    assert "card of ada" in run("block-card", "0x4353BB").stdout
    with pytest.raises(KioskdError, match="block list"):
        run("update", "bo", "--card", "4412347")
    given = Update(person="bo", version=int(time.time() * 1000) + 1, card="4412347")
    with pytest.raises(KioskdError, match="block list"):
        building.desk.ask("lobby", given)
    present = lambda: lobby.daemon.claims.present_card("4412347")  # noqa: E731
    assert lobby.next_decision(present)["reason"] == "unknown_card"
    run("unblock-card", "4412347")
    assert run("update", "bo", "--card", "4412347").exit_code == 0


def test_a_desk_with_only_an_enrollers_key_can_enrol_but_not_lift_a_lockdown(building, tmp_path):
    run = building.site.run
    building.start("lobby")
    run("add-key", "hr", "--role", "enroller", "--out", tmp_path / "hr.key")
    run("lockdown")
    building.roster.db.scrub()
    copy = shutil.copytree(building.site.fleet, tmp_path / "copy")
    (copy / "keys/admin-1.key").unlink()
    shutil.move(tmp_path / "hr.key", copy / "keys")
    assert ending(run("enroll", "ada", building.album(ADA), fleet=copy)) == (
        0,
        "1 of 1 doors confirmed",
    )
    assert run("lockdown", "--lift", fleet=copy).exit_code == 1
    assert (building.held("lobby"), building.refusal("lobby", "ada")) == ({"ada"}, "lockdown")


def test_a_desks_wrong_clock_does_not_put_someone_beyond_a_clients_commands(building, monkeypatch):
    building.start("lobby")
    building.hire("ada", "bo")
    with monkeypatch.context() as patch:
        patch.setattr("kioskd.store.people.next_version", lambda *_: int(time.time() + 3e7) * 1000)
        for name in ("ada", "bo"):
            building.update(name, name="changed")
    building.desk.sync()
    version = int(time.time() * 1000) + 1
    building.desk.ask("lobby", Remove(person="ada", version=version))
    building.desk.ask("lobby", Update(person="bo", version=version, suspended=True))
    assert [building.refusal("lobby", name) for name in ("ada", "bo")] == [
        "unknown_person",
        "suspended",
    ]
    with pytest.raises(KioskdError, match="not newer"):
        building.desk.ask("lobby", Update(person="bo", version=version - 9000, suspended=False))


def test_hostile_text_stays_text_on_a_terminal_and_in_a_spreadsheet(building):
    building.start("lobby")
    building.hire("a;=1+1")
    building.desk.sync()
    text = building.site.run("log", "--csv").stdout
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert any("1+1" in cell for cell in cells) and not any(cell[:1] == "=" for cell in cells)
    (photo := building.site.folder / "\x1b[2J.jpg").write_text("not a photo")
    command = [sys.executable, "-m", "kioskd", "fleet", "enroll", "bo", photo]
    ran = subprocess.run([*command, "--fleet", building.site.fleet], capture_output=True)
    assert b"[2J.jpg" in ran.stderr and b"\x1b" not in ran.stderr + ran.stdout


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_a_roster_that_has_been_emptied_confirms_nothing(site, damage):
    with pytest.raises(KioskdError, match="no doors"):
        site.run("lockdown")
    site.install("lobby")
    damage(site.fleet / "roster.db")
    with pytest.raises(KioskdError, match="empty or missing"):
        site.run("lockdown")
