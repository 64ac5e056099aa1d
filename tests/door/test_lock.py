import pytest

from kioskd.access import backoff
from kioskd.daemon.wiring import open_daemon
from kioskd.errors import KioskdError
from kioskd.lab.broker import free_port
from kioskd.mqtt.commands import Lockdown, Unlock
from kioskd.store.state import LOCAL, Store
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, STRANGER, RunningDoor, door_settings, enrol


def test_with_no_broker_a_grant_pulses_the_lock_and_a_denial_does_not(state):
    with RunningDoor(door_settings(state)) as door:
        assert door.visit(STRANGER)["reason"] == "unknown_face"
        wait_until(lambda: door.pulses("deny_light"))
        assert (door.pulses(), door.pulses("grant_light")) == (0, 0)
        assert door.visit(ADA)["person"] == "ada"
        wait_until(lambda: door.pulses("grant_light") and door.pulses())
    assert [change.state for change in door.pin("relay").states] == [False, True, False]


def test_the_grant_is_on_disk_before_the_lock_pulses(state):
    def last_event_on_disk(released):
        with Store(state, read_only=True) as store:
            seen.extend(store.audit.newest(int(released)))

    seen = []
    with RunningDoor(door_settings(state)) as door:
        door.daemon.door.pins.set_released = last_event_on_disk
        assert [door.visit(ADA)] == seen


def test_enrolling_and_removing_from_another_process_take_effect_at_once(state):
    with RunningDoor(door_settings(state)) as door:
        enrol(state, "bo", BO)
        with Store(state) as store:
            store.remove("ada", LOCAL)
        assert [door.visit(who)["decision"] for who in (BO, ADA)] == ["grant", "deny"]


def test_door_contact_and_exit_button_work_with_camera_and_broker_down(state):
    mqtt = {"host": "127.0.0.1", "port": free_port()}
    with RunningDoor(door_settings(state, mqtt=mqtt, pins={"held_open_s": 0.1})) as door:
        door.camera.unplugged = True
        door.wait_for_fault("camera")
        door.wait_for_fault("broker")
        contact = door.pin("door_contact")
        contact.drive_low()
        contact.drive_high()
        wait_until(lambda: door.events("door_forced") and door.events("door_held_open"))
        contact.drive_low()
        door.press_exit_button()
        wait_until(lambda: door.pulses() == 1)
        assert len(door.events("exit_button")) == 1


def test_back_off_after_repeated_failures_survives_a_restart(state, monkeypatch):
    monkeypatch.setattr(backoff, "FREE_FAILURES", 1)
    monkeypatch.setattr(backoff, "FIRST_WAIT_S", 30)
    with RunningDoor(door_settings(state)) as door:
        assert [door.visit(STRANGER)["reason"] for _ in range(2)] == ["unknown_face"] * 2
    with RunningDoor(door_settings(state)) as door:
        assert door.visit(ADA)["reason"] == "backed_off"
        assert door.pulses() == 0


def test_lockdown_survives_a_restart_and_keeps_nobody_in(state, desk_and_mqtt):
    desk, mqtt = desk_and_mqtt
    with RunningDoor(door_settings(state, mqtt=mqtt, pins={"pulse_s": 30})) as door:
        desk.status()
        assert desk.ask(Unlock())["code"] == "ok"
        desk.status(lambda status: status["unlocked"])
        assert desk.ask(Lockdown(on=True))["code"] == "ok"
        assert not door.pin("relay").state
        assert len(door.events("remote_unlock")) == 1
    desk.status(lambda status: not status["online"])
    with RunningDoor(door_settings(state, mqtt=mqtt)) as door:
        desk.status(lambda status: status.get("lockdown"))
        assert (door.visit(ADA)["reason"], desk.ask(Unlock())["code"]) == ("lockdown", "lockdown")
        assert door.pulses() == 0
        door.press_exit_button()
        wait_until(door.pulses)
        desk.ask(Lockdown(on=False))
        assert door.visit(ADA)["decision"] == "grant"


def test_shadow_mode_decides_and_audits_but_opens_nothing(state, desk_and_mqtt):
    desk, mqtt = desk_and_mqtt
    with RunningDoor(door_settings(state, mqtt=mqtt, shadow=True)) as door:
        assert 0 < desk.status(lambda status: status.get("shadow"))["stranger_rate"] <= 0.001
        door.visit(ADA)
        grant = wait_until(lambda: [e for e in desk.on("audit") if e["kind"] == "access"])[0]
        assert (grant["decision"], grant["shadow"]) == ("grant", True)
        assert desk.ask(Unlock())["code"] == "shadow_mode"
    assert (desk.on("access"), door.pulses(), door.pulses("grant_light")) == ([], 0, 0)


def test_a_second_daemon_on_the_same_state_is_refused(state):
    with RunningDoor(door_settings(state)), pytest.raises(KioskdError, match="already running"):  # noqa: SIM117
        with open_daemon(door_settings(state)):
            pass
