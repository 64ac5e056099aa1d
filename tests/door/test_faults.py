"""Each fault fails closed, says why in the status and the journal, and clears when it can."""

import os
import shutil
import time

import pytest

from kioskd.daemon.wiring import open_daemon
from kioskd.errors import KioskdError
from kioskd.hardware import systemd
from kioskd.hardware.cameras import camera
from kioskd.store.state import DATABASE_NAME
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, FedCamera, RunningDoor, door_settings, enrol

DAY_S = 86_400


@pytest.fixture
def door(state, desk_and_mqtt):
    desk, mqtt = desk_and_mqtt
    with RunningDoor(door_settings(state, mqtt=mqtt)) as door:
        desk.status()
        door.desk = desk
        yield door


def told(door, part):
    return door.desk.status(lambda status: part in status["faults"])["faults"][part]


def sql(door, *statements):
    door.on_loop(lambda: [door.daemon.store.db.run(statement) for statement in statements])


def in_two_days():
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + 2 * DAY_S))


def set_clock(door, offset_s):
    """Returns once the loop has made its checks at that time."""
    door.on_loop(lambda: setattr(door.daemon.store.clock, "wall", lambda: time.time() + offset_s))
    door.wait_for_frames(3)


def scramble(path, from_byte):
    with path.open("r+b") as file:
        file.seek(from_byte)
        file.write(b"\xff" * (path.stat().st_size - from_byte))


def test_an_unplugged_camera_is_reported_and_recovers(door, caplog):
    door.camera.unplugged = True
    assert told(door, "camera") in caplog.text
    door.camera.unplugged = False
    door.desk.status(lambda status: status["camera_ok"] and not status["faults"])
    assert door.visit(ADA)["decision"] == "grant"
    assert [len(door.events(kind)) for kind in ("fault", "fault_cleared")] == [1, 1]


def test_a_read_only_disk_grants_nothing_but_lets_people_out_and_recovers(door, caplog):
    sql(door, "PRAGMA query_only = ON")
    door.come_and_go(ADA)
    assert "readonly" in told(door, "storage")
    assert "readonly" in caplog.text
    wait_until(lambda: door.pulses("deny_light"))
    assert (door.pulses(), door.desk.on("access")) == (0, [])
    door.press_exit_button()
    wait_until(door.pulses)
    sql(door, "PRAGMA query_only = OFF")
    door.desk.status(lambda status: not status["faults"])
    assert len(door.events("exit_button")) == 1
    assert [event["reason"] for event in door.events("access")] == ["storage_failed"]
    assert door.visit(ADA)["decision"] == "grant"


def test_a_database_damaged_while_running_grants_nothing_and_says_so(door, state):
    sql(door, "PRAGMA wal_checkpoint(TRUNCATE)")
    scramble(state / DATABASE_NAME, from_byte=4096)
    sql(door, "PRAGMA shrink_memory")
    assert "damaged" in told(door, "storage")
    door.come_and_go(ADA)
    assert door.pulses() == 0
    door.press_exit_button()
    wait_until(door.pulses)


@pytest.mark.parametrize("damaged", ["database", "model"])
def test_a_damaged_database_or_model_stops_the_start_and_says_why(state, desk_and_mqtt, damaged):
    desk, mqtt = desk_and_mqtt
    model = shutil.copy(state / DATABASE_NAME, state / "no-model.onnx")
    if damaged == "database":
        scramble(state / DATABASE_NAME, from_byte=8192)
    settings = door_settings(state, mqtt=mqtt, recognition={"matcher": str(model)})
    with pytest.raises(KioskdError, match=r"damaged|no-model") as refusal:  # noqa: SIM117
        with open_daemon(settings, FedCamera()):
            pass
    assert desk.status(lambda status: True)["faults"] == {"start": str(refusal.value)}


def test_expired_people_stay_expired_when_the_clock_jumps_either_way(door, state):
    enrol(state, "bo", BO, valid_until=in_two_days())
    assert door.visit(BO)["decision"] == "grant"
    set_clock(door, 10 * DAY_S)
    assert door.visit(BO)["reason"] == "expired"
    set_clock(door, -time.time())
    assert "not set" in told(door, "clock")
    assert [door.visit(who)["reason"] for who in (BO, ADA)] == ["expired", "match"]
    set_clock(door, 10 * DAY_S)
    door.desk.status(lambda status: status["clock_ok"] and not status["faults"])


def test_someone_who_expired_at_an_idle_door_is_not_revived_by_a_restart_in_the_past(state):
    enrol(state, "bo", BO, valid_until=in_two_days())
    with RunningDoor(door_settings(state)) as door:
        set_clock(door, 10 * DAY_S)
    with RunningDoor(door_settings(state)) as door:
        assert door.visit(BO)["reason"] == "expired"


def test_someone_who_no_longer_comes_is_forgotten_if_the_door_is_set_to(state):
    with RunningDoor(door_settings(state, access={"forget_after_days": 2})) as door:
        assert door.visit(ADA)["decision"] == "grant"
        for days in (1, 2, 3):
            assert door.events("removed") == []
            set_clock(door, days * DAY_S)
        assert door.visit(ADA)["reason"] == "unknown_face"


def test_a_failing_stage_denies_and_is_reported(door, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(door.daemon.templates.gallery, "identify", lambda _: 1 / 0)
        assert door.visit(ADA)["reason"] == "stage_error"
    assert "vision" in wait_until(lambda: door.events("fault"))[0]["detail"]
    assert door.visit(ADA)["decision"] == "grant"


def test_the_watchdog_is_fed_by_progress_and_not_once_the_camera_driver_hangs(state, monkeypatch):
    said = []
    monkeypatch.setattr(systemd, "notify", said.append)
    with RunningDoor(door_settings(state)) as door:
        wait_until(lambda: {"READY=1", "STATUS=Working.", "WATCHDOG=1"} <= set(said))
        monkeypatch.setattr(camera, "HUNG_AFTER_S", -1)
        door.on_loop(said.clear)
        door.wait_for_frames(5)
        assert "WATCHDOG=1" not in said


def test_an_idle_door_writes_nothing(door, state):
    def files():
        return {f.name: (f.stat().st_mtime_ns, f.stat().st_size) for f in os.scandir(state)}

    wait_until(lambda: any(event["kind"] == "started" for event in door.desk.on("audit")))
    door.wait_for_frames(10)
    before = files()
    door.wait_for_frames(40)
    assert files() == before
