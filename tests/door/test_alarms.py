import logging
import threading
from datetime import UTC, datetime

import numpy as np
from jinja2 import Environment
from typer.testing import CliRunner

from kioskd.access.cards import read_card
from kioskd.access.events import Decision, Reason
from kioskd.cli.main import app
from kioskd.hardware.cameras import camera
from kioskd.hardware.pins import pin_factory
from kioskd.hardware.reader import ReaderSettings, Tamper
from kioskd.lab.simulation.rs485 import KEY, Wire, swipe
from kioskd.mqtt.commands import Lockdown
from kioskd.mqtt.home_assistant import discovery
from kioskd.store.state import LOCAL, Store
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, DOOR, RunningDoor, door_settings, enrol

SIREN, TAMPER, FIRE = 12, 16, 26


def triggered(status):
    """The triggers that Home Assistant would fire for this status."""
    facts = {"value_json": status, "now": lambda: datetime.now(UTC)}
    return [
        each["type"]
        for each in discovery(DOOR)["components"].values()
        if each.get("subtype") == "alarm"
        and Environment().from_string(each["value_template"]).render(facts) == each["payload"]
    ]


def test_each_alarm_is_published_once_and_duress_sounds_nothing(
    state, desk_and_mqtt, caplog, monkeypatch
):
    def raised():
        return [kind for status in desk.on("status") for kind in triggered(status)]

    (desk, mqtt), pin = desk_and_mqtt, pin_factory("mock").pin
    enrol(state, "bo", BO, {"pin": "1234", "duress_pin": "4321"})
    settings = door_settings(
        state, mqtt=mqtt, pins={"alarm_relay": SIREN, "tamper": TAMPER, "fire": FIRE}
    )
    door = RunningDoor(settings)
    pin(TAMPER).drive_low()
    pin(FIRE).drive_low()
    with caplog.at_level(logging.WARNING), door:
        desk.status()
        door.daemon.claims.type_pin("4321")
        wait_until(raised)
        assert not any(change.state for change in pin(SIREN).states)
        desk.ask(Lockdown(on=True))
        pin(FIRE).drive_high()
        wait_until(lambda: door.pin("relay").state and pin(SIREN).state)
        pin(TAMPER).drive_high()
        wait_until(lambda: "tamper" in raised())
        door.daemon.claims.take(ReaderSettings(), Tamper(True))
        door.on_loop(lambda: door.daemon.door.conclude(*[Decision(Reason.HELD_PICTURE, "ada")] * 3))
        monkeypatch.setattr(camera, "STALL_S", 0.3)
        door.camera.show([np.zeros((480, 640, 3), np.uint8)])
        wait_until(lambda: "camera_covered" in raised())
        alarms = desk.status(lambda status: status["new_alarm"] is None)["alarms"]
        wait_until(lambda: door.on_loop(lambda: not door.daemon.door.alarms._unsaved))
        naming = [word for alarm in alarms for word in ("--acknowledge", alarm["id"])]
        CliRunner().invoke(app, ["alarms", "--state", str(state), *naming], catch_exceptions=False)
        wait_until(lambda: not pin(SIREN).state)
    desk.status(lambda status: not status["online"])
    kinds = ["duress", "fire_release", "tamper", "tamper", "repeated_spoofs", "camera_covered"]
    assert raised() == [*kinds, "door_silent"]
    assert all(f"ALARM {kind}" in caplog.text for kind in kinds)


def test_a_panel_is_sent_the_card_that_was_shown_or_the_one_kept_for_a_face(state, tmp_path):
    def sent():
        return wait_until(lambda: panel.get_event(0, timeout=1)).data

    wire = Wire(tmp_path / "panel")
    enrol(state, "bo", BO, {"card": "12,34567"})
    settings = door_settings(state, panel={"port": wire.path, "key": KEY.hex()})
    with RunningDoor(settings) as door, wire.panel() as panel:
        wait_until(lambda: door.daemon.door.panel.connected and panel.is_sc_active(0))
        assert door.visit(ADA)["reason"] == "no_panel_card"
        with Store(state) as store:
            store.put(store.people.require("ada").changed(panel_card="555"), None, LOCAL)
        assert door.visit(ADA)["decision"] == "grant"
        assert sent() == swipe(read_card("555")).data
        door.daemon.claims.present_card("12,34567")
        assert door.visit(BO)["method"] == "card+face"
        assert sent() == swipe(read_card("12,34567")).data
        assert door.pulses() == 0
    wire.unplug()


def test_duress_is_heard_while_the_loop_waits_for_another_writer(state, desk_and_mqtt):
    desk, mqtt = desk_and_mqtt
    enrol(state, "bo", BO, {"pin": "1234", "duress_pin": "4321"})
    with RunningDoor(door_settings(state, mqtt=mqtt)) as door, Store(state) as other:
        desk.status()
        stuck, freed = threading.Event(), threading.Event()
        door.daemon.inbox.post(lambda: (stuck.set(), freed.wait(60)))
        stuck.wait()
        try:
            with other.db.transaction():
                door.daemon.claims.type_pin("4321")
                (alarm,) = desk.status(lambda status: status["alarms"])["alarms"]
        finally:
            freed.set()
        assert (alarm["kind"], alarm["person"]) == ("duress", "bo")
        wait_until(lambda: any(each.get("alarm") == alarm["id"] for each in other.audit.newest(9)))
        assert [each["kind"] for each in other.audit.newest(None)].count("duress") == 1
