import time
from datetime import UTC, datetime

import pytest

from kioskd.access.events import DoorEvent
from kioskd.access.people import new_person
from kioskd.access.rules import refusal
from kioskd.store import clock
from kioskd.store.state import LOCAL, Store

NOW_S, DAY_S = time.time(), 86_400


def valid_for(days):
    return new_person("ada").changed(valid_until=datetime.fromtimestamp(NOW_S + days * DAY_S, UTC))


def verdict(store, person):
    return refusal(person, store.clock.now(), UTC)


@pytest.mark.parametrize("fallen_to_s", [0, NOW_S - 2 * DAY_S], ids=["1970", "days ago"])
def test_clock_that_falls_back_does_not_revive_expired_access(store, fallen_to_s):
    store.audit.record(DoorEvent("started"))
    with Store(store.db.path.parent, wall=lambda: fallen_to_s) as rebooted:
        assert verdict(rebooted, valid_for(days=-1)) == "expired"
        assert verdict(rebooted, valid_for(days=1)) == "clock_unsure"
        assert verdict(rebooted, new_person("no dates")) is None
        rebooted.clock.wall = time.time
        assert verdict(rebooted, valid_for(days=1)) is None


def test_an_idle_door_saves_the_time_only_as_someone_expires(store):
    store.put(valid_for(days=1), None, LOCAL)
    writes = []
    for days in (0.9, 1.1, 1.2):
        store.clock.wall = lambda days=days: NOW_S + days * DAY_S
        before = store.db.value("SELECT total_changes()")
        store.clock.remember_expiries(UTC)
        writes.append(store.db.value("SELECT total_changes()") - before)
    assert list(map(bool, writes)) == [False, True, False]
    with Store(store.db.path.parent) as set_back_and_rebooted:
        assert verdict(set_back_and_rebooted, valid_for(days=1)) == "expired"


def test_after_a_jump_ahead_it_takes_an_administrator_to_vouch(store):
    store.clock.wall = lambda: NOW_S + 1000 * DAY_S
    store.audit.record(DoorEvent("started"))
    store.clock.wall = time.time
    assert "gone back" in store.clock.now().doubt
    with Store(store.db.path.parent) as another_process:
        another_process.clock.trust()
    assert verdict(store, valid_for(days=1)) is None


def test_the_stale_time_of_a_board_with_no_battery_is_not_believed(store, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    assert verdict(store, valid_for(days=1)) == "clock_unsure"
    (tmp_path / "synchronized").touch()
    assert verdict(store, valid_for(days=1)) is None


def test_with_no_network_time_those_who_had_already_started_still_get_in(
    store, monkeypatch, tmp_path
):
    def hired(days):
        return new_person("ada").changed(
            valid_from=datetime.fromtimestamp(NOW_S + days * DAY_S, UTC)
        )

    store.audit.record(DoorEvent("started"))
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    for boots_at_s in (0, NOW_S - 400 * DAY_S, NOW_S, NOW_S + 400 * DAY_S, NOW_S):
        with Store(store.db.path.parent, wall=lambda at_s=boots_at_s: at_s) as rebooted:
            rebooted.audit.record(DoorEvent("started"))
            assert [verdict(rebooted, hired(days)) for days in (-30, 30)] == [None, "clock_unsure"]


def test_a_jump_ahead_that_is_put_right_starts_nobody_early(store):
    store.clock.wall = lambda: NOW_S + 1000 * DAY_S
    store.audit.record(DoorEvent("started"))
    store.clock.wall = time.time
    next_week = datetime.fromtimestamp(NOW_S + 7 * DAY_S, UTC)
    assert verdict(store, new_person("ada").changed(valid_from=next_week)) == "clock_unsure"
