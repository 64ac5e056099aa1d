"""Hours, holidays, alarms, muster, visitors and reports: set at the desk, kept by real doors."""

import asyncio
import json
import re
import shlex
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import pytest
from aiosmtpd.controller import Controller

from kioskd.access.cards import read_card
from kioskd.access.credentials import card_digest
from kioskd.errors import KioskdError
from kioskd.fleet import notifying
from kioskd.fleet.desk import Desk
from kioskd.fleet.watch import Watch
from kioskd.hardware.pins import PinSettings
from kioskd.hardware.reader import ReaderSettings
from kioskd.lab.broker import HOST, free_port
from tests.support.broker import wait_until
from tests.support.door import ADA, PINS, empty_frames

WIRED = PinSettings(factory="mock", pulse_s=0.1, alarm_relay=12, **PINS)
ALWAYS = "daily 00:00-24:00"
INSIDE = ReaderSettings(name="inside", direction="out")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def start(building, name="front"):
    door = building.start(name, pins=WIRED)
    door.pin("door_contact").drive_low()
    return door


def force(door):
    door.pin("door_contact").drive_high()
    door.pin("door_contact").drive_low()


def test_a_door_stands_open_by_its_hours_but_not_on_a_holiday_or_in_a_lockdown(building):
    door, run, today = start(building), building.site.run, date.today().isoformat()
    building.hire("ada", number=ADA, schedule=[ALWAYS])
    building.hire("nurse", schedule=[f"{ALWAYS} +holidays"])
    assert run("set-door", "front", "--open", ALWAYS).exit_code == 0
    assert door.pin("relay").state
    door.come_and_go(ADA)
    force(door)
    assert door.events("access") == door.events("door_forced") == []

    run("holidays", "--add", today, "--add", "gb-eng")
    assert not door.pin("relay").state
    assert [building.refusal("front", who) for who in ("ada", "nurse")] == ["holiday", None]
    christmas = f"{date.today().year + 1}-12-25"
    assert christmas in [each["date"] for each in lines(run("holidays", "--json"))]
    run("holidays", "--remove", today)
    run("set-door", "front", "--first-in", "--hold-open", "+1h")
    assert door.pin("relay").state
    building.desk.lock_down(True)
    assert not door.pin("relay").state
    with pytest.raises(KioskdError, match="locked down"):
        building.desk.hold_open("front", "+1h")
    building.desk.lock_down(False)
    assert not door.pin("relay").state  # The hold is over, and nobody has come.
    door.visit(ADA)
    wait_until(lambda: door.events("standing_open")[-1]["detail"] == "first_in")


def test_an_alarm_waits_for_no_disk_reaches_mail_and_webhook_and_lasts_until_acknowledged(
    building, monkeypatch
):
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            hooks.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(hooks) == 1 else 200)
            self.end_headers()

    class Mailbox:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            mails.append(envelope.content.decode())
            return "250 OK"

    async def watch_until_delivered():
        async with Desk(building.site.fleet) as desk, asyncio.timeout(30):
            watching = asyncio.create_task(Watch(desk, lambda _: None).run())
            while not (mails and hooks[1:]) and not watching.done():
                await asyncio.sleep(0.05)
            watching.cancel()

    hooks, mails, door, run = [], [], start(building), building.site.run
    monkeypatch.setattr(notifying, "RETRY_S", 1)
    monkeypatch.setenv("KIOSKD_ACTOR", "Grace")
    web, smtp = HTTPServer((HOST, 0), Hook), Controller(Mailbox(), HOST, free_port())
    urls = [
        f"json://{HOST}:{web.server_port}/",
        f"mailto://{HOST}:{smtp.port}?from=a@a.example&to=b@a.example",
    ]
    with (building.site.fleet / "fleet.toml").open("a") as file:
        file.write(f"\n[alarms]\nsend_to = {json.dumps(urls)}\n")
    siren = door._pins.pin(WIRED.alarm_relay)
    door.daemon.claims.take(INSIDE, read_card("1"))
    wait_until(lambda: door.events("access"))

    def heard():
        building.desk.wait_online(["front"], 1)
        return building.desk.alarms()

    with closing(sqlite3.connect(door.daemon.store.db.path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        force(door)
        door.press_exit_button()
        (alarm,) = wait_until(heard)
        wait_until(door.pulses)
        assert (alarm.kind, siren.state) == ("door_forced", True)
        assert door.events("door_forced") == []  # The loop answers, though it cannot write.
    assert wait_until(lambda: door.events("door_forced"))[0]["time"] == alarm.time

    threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
    smtp.start()
    try:
        asyncio.run(watch_until_delivered())
    finally:
        web.shutdown()
        web.server_close()
        smtp.stop()
    assert "door_forced at front" in mails[0] and alarm.id in hooks[1]["message"]

    building.stop("front")
    assert {each["kind"] for each in lines(run("alarms", "--json"))} == {
        "door_forced",
        "door_silent",
    }
    door = start(building)
    siren = door._pins.pin(WIRED.alarm_relay)
    wait_until(lambda: siren.state)
    assert "ALARM door_forced" in run("status").stdout
    assert run("alarms", "--acknowledge", alarm.id).exit_code == 0
    wait_until(lambda: not siren.state)
    assert door.events("alarm_acknowledged")[0]["actor"] == "Grace"
    assert [each.kind for each in building.desk.alarms()] == ["door_silent"]


def test_passback_is_denied_until_they_leave_by_any_door_and_the_muster_follows(building):
    front, back, run = building.start("front"), building.start("back"), building.site.run
    building.hire("ada", number=ADA, name="Ada Byron", card=card_digest("77"))
    run("set-door", "front", "--anti-passback", "deny")
    assert [front.visit(ADA)["reason"] for _ in range(2)] == ["match", "passback"]
    assert [(each.name, each.door) for each in building.desk.muster().inside] == [
        ("Ada Byron", "front")
    ]
    for _ in range(2):
        left = back.next_decision(lambda: back.daemon.claims.take(INSIDE, read_card("77")))
        assert (left["reason"], left["direction"], left["reader"]) == ("match", "out", "inside")
    run("sync")
    assert building.refusal("front", "ada") is None
    building.stop("back")
    muster = run("muster", "--json")
    assert (muster.exit_code, lines(muster)[0]["inside"], [*lines(muster)[0]["unheard"]]) == (
        1,
        [],
        ["back"],
    )

    run("revoke", "ada")
    denied = run("log", "--person", "ada byron", "--decision", "deny", "--since", "today", "--json")
    assert [(each["name"], each["reason"]) for each in lines(denied)] == [("Ada Byron", "passback")]
    run("erase", "Ada Byron")
    assert not any(b"Byron" in path.read_bytes() for path in building.site.fleet.glob("roster.db*"))


def test_a_pass_opens_its_door_and_is_erased_when_it_ends(building, monkeypatch):
    door, png = building.start("front"), building.site.folder / "pass.png"
    building.site.install("vault")
    building.hire("staff")
    issue = ("--door", "front", "--valid-until", "+1h", "--qr", png)
    with pytest.raises(KioskdError, match="no visitor"):
        building.site.run("visitor", "staff", *issue)
    building.site.run("visitor", "guest", building.album(ADA), *issue)
    assert list(building.roster.site.access(building.roster.people.get("guest").groups)) == [
        "front"
    ]
    frame = empty_frames()[0].copy()
    frame[100:340, 200:440] = cv2.resize(
        cv2.imread(str(png)), (240, 240), interpolation=cv2.INTER_AREA
    )
    grant = door.next_decision(lambda: door.camera.show([frame]))
    assert (grant["reason"], grant["person"], grant["method"]) == ("match", "guest", "qr")

    later_s = (datetime.now() + timedelta(hours=2)).timestamp()
    for clock in (door.daemon.store.clock, building.roster.clock):
        monkeypatch.setattr(clock, "wall", lambda: later_s)
    wait_until(lambda: building.held("front") == {"staff"})
    building.desk.tidy()
    with building.store("front") as store:
        assert store.people.crops("guest") == building.roster.people.crops("guest") == []


def test_every_command_on_the_building_page_runs(building, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/building.md").read_text()
    building.start("lobby")
    monkeypatch.chdir(building.site.folder)
    Path("photos").mkdir()
    building.album(ADA).rename("photos/guest")
    for command in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        result = building.site.run(*shlex.split(command)[2:])
        assert result.exit_code == 0, f"{command}\n{result.output}"


def test_a_restored_desk_does_not_bring_back_open_hours_that_were_cleared(building):
    run, folder = building.site.run, building.site.folder
    building.start("front")
    building.start("back")
    run("set-door", "front", "--open", ALWAYS)
    run("backup", folder / "backup.zip")
    run("set-door", "front", "--clear", "open")
    building.stop("back")
    building.stop("front")
    shutil.rmtree(building._settings["front"].state_dir)
    door = building.start("front")
    run("restore", folder / "backup.zip", fleet=folder / "restored")
    run("sync", fleet=folder / "restored")
    assert door.on_loop(lambda: door.daemon.store.state.site)  # It was given a state.
    building.start("back")
    assert run("sync", fleet=folder / "restored").exit_code == 0
    assert door.events("standing_open") == []
