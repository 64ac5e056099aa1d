"""The portal and its driver, on a clock that the tests turn."""

import errno
import random
from collections import Counter
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from kioskd.access.portal import GRACE_S, TRANSITIONS, Mode, Orders, Portal, Switch
from kioskd.hardware.lock import PortalDriver
from kioskd.hardware.pins import PinSettings, open_pins, pin_factory
from tests.support.broker import wait_until

PULSE_S, HELD_OPEN_S, HOUR_S, DAY_S = 3, 30, 3600, 86400
MONDAY_S = datetime(2027, 1, 4, tzinfo=UTC).timestamp()
OFFICE = {"open_hours": ("mon-fri 08:00-18:00",)}


class Rig:
    """Is the lock and both clocks. Time stops only where the driver's timer would."""

    def __init__(self, hour=7, shadow=False):
        self.now_s, self.wall_s, self.shadow = 0, MONDAY_S + hour * HOUR_S, shadow
        self.released, self.jammed, self.events = False, False, []
        self.restart()

    def restart(self):
        portal = Portal(PULSE_S, HELD_OPEN_S, self.shadow)
        clocks = (lambda: self.now_s, lambda: self.wall_s)
        self.driver = PortalDriver(portal, self, lambda *e: self.events.append(e), *clocks)
        self.driver.tick()

    def set_released(self, released):
        if self.jammed:
            raise OSError(errno.EIO, "Input/output error")
        self.released = released

    def order(self, doubted=False, time_zone=UTC, **orders):
        self.driver.follow(Orders(time_zone=time_zone, **orders), None if doubted else self.wall_s)
        return self

    def sense(self, switch, *levels):
        for active in levels:
            self.driver.sense(Switch(switch), active)

    def wait(self, seconds):
        end_s = self.now_s + seconds
        while self.now_s < end_s:
            due_s = self.driver.portal.next_change_s(self.now_s)
            assert due_s > self.now_s
            self.wall_s += min(due_s, end_s) - self.now_s
            self.now_s = min(due_s, end_s)
            if self.now_s == due_s:
                self.driver.tick()
        return self.released

    def told(self):
        events, self.events = self.events, []
        return [":".join(filter(None, event)) for event, _ in events]


def test_open_hours_begin_and_end_on_the_minute_and_say_when():
    rig = Rig().order(**OFFICE)
    assert [rig.wait(s) for s in (HOUR_S - 1, 1, 10 * HOUR_S - 1, 1)] == [False, True, True, False]
    assert [at_s - MONDAY_S for _, at_s in rig.events] == [8 * HOUR_S, 18 * HOUR_S]
    assert rig.told() == ["standing_open:open_hours", "standing_open_ended:time_over"]


def test_open_hours_are_local_and_skip_both_ends_of_a_holiday_night():
    assert Rig(hour=7).order(time_zone=ZoneInfo("Europe/Berlin"), **OFFICE).released
    nights = {"open_hours": ("daily 22:00-02:00",), "holidays": frozenset({date(2027, 1, 5)})}
    hours = (23, 25, 47, 49, 71)
    assert [Rig(h).order(**nights).released for h in hours] == [True, False, False, False, True]


def test_first_in_waits_for_a_person_within_the_hours_each_day():
    rig = Rig(hour=7.5).order(first_in=True, **OFFICE)
    rig.driver.admit(counts_as_first_in=True)
    assert not rig.wait(HOUR_S)
    rig.driver.admit()
    assert not rig.wait(PULSE_S)
    rig.driver.admit(counts_as_first_in=True)
    assert (rig.wait(HOUR_S), rig.told()) == (True, ["standing_open:first_in"])
    assert not rig.wait(DAY_S)


def test_a_step_of_the_clock_opens_nothing_until_it_is_vouched_for():
    rig = Rig(hour=20).order(**OFFICE)
    rig.wall_s -= 8 * HOUR_S
    assert not rig.wait(120)
    assert not rig.order(doubted=True, **OFFICE).released
    assert rig.order(**OFFICE).released


def test_a_late_reading_of_the_clock_does_not_reopen_the_door():
    rig = Rig(hour=17).order(**OFFICE)
    rig.wait(HOUR_S)
    rig.wall_s -= 0.2
    assert not rig.order(**OFFICE).released


@pytest.mark.parametrize(
    ("change", "why"), [({"lockdown": True}, "lockdown"), ({"doubted": True}, "clock_unsure")]
)
def test_a_lockdown_or_a_doubted_clock_ends_a_hold(change, why):
    hold = {"hold_open_until_s": MONDAY_S + DAY_S}
    rig = Rig().order(**hold).order(**hold, **change)
    assert not rig.released
    assert rig.told() == ["standing_open:hold_open", f"standing_open_ended:{why}"]


def test_a_door_in_use_as_it_relocks_raises_no_alarm_but_a_propped_one_does():
    busy, propped = Rig(hour=17).order(**OFFICE), Rig(hour=17).order(**OFFICE)
    for rig in (busy, propped):
        rig.sense("door_contact", False, True)
        rig.wait(HOUR_S + 1)
    busy.sense("door_contact", False, True, False)
    busy.wait(HOUR_S)
    propped.wait(HELD_OPEN_S - 2)
    assert busy.told()[2:] == propped.told()[2:] == []
    propped.wait(HOUR_S)
    propped.sense("door_contact", False)
    assert propped.told() == ["door_held_open", "door_closed"]


def test_a_door_found_open_was_not_forced_but_one_opened_while_locked_was():
    rig = Rig().order()
    rig.sense("door_contact", True, False)
    assert rig.told() == []
    rig.sense("door_contact", True, False)
    assert rig.told() == ["door_forced", "door_closed"]


def test_a_lock_that_cannot_be_driven_is_a_fault_and_is_tried_again():
    rig = Rig().order()
    rig.jammed = True
    assert not rig.driver.admit()
    assert "Input/output error" in rig.driver.fault
    rig.jammed = False
    rig.driver.tick()
    assert (rig.released, rig.driver.fault) == (True, None)


def test_a_stopped_driver_locks_for_good():
    rig = Rig(hour=9).order(**OFFICE)
    rig.driver.stop()
    assert not (rig.driver.admit() or rig.order(**OFFICE).released)


def test_the_exit_button_pulses_the_relay_with_no_orders_and_no_other_thread():
    board, events = pin_factory("mock"), []
    board.reset()
    with open_pins(PinSettings(factory="mock", relay=17, exit_button=22)) as pins:
        driver = PortalDriver(Portal(0.05, 30), pins, lambda event, _: events.append(event.kind))
        driver.start()
        pins.watch(driver.sense)
        board.pin(22).drive_low()
        wait_until(lambda: [each.state for each in board.pin(17).states] == [False, True, False])
        driver.stop()
    assert events == ["exit_button"]


class Walk:
    """Does anything at any time, and works out for itself what the lock should be doing."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rig = Rig(hour=self.random.choice([7.99, 12, 17.99]), shadow=seed % 10 == 0)
        self.switches = {"fire": False, "tamper": False, "door_contact": False}
        self.orders = {"lockdown": False, "first_in": False, "doubted": False} | OFFICE
        self.seen = Counter()
        self.restart()

    def restart(self):
        self.rig.restart()
        assert not self.rig.released
        self.rig.told()
        self.exit_s = self.admitted_s = self.free_s = self.propped_s = -1e9
        self.came, self.on_record, self.free, self.standing = False, set(), False, False
        self.rig.order(**self.orders)
        for switch, active in self.switches.items():
            self.rig.sense(switch, active)

    def press(self):
        self.rig.sense("exit_button", True)
        assert self.rig.released  # with no time gone by
        assert "exit_button" in self.rig.told()
        self.exit_s = self.rig.now_s

    def admit(self):
        person, refused = self.random.random() < 0.7, self.locked_down()
        assert self.rig.driver.admit(person) != refused
        if not refused:
            self.admitted_s, self.came = self.rig.now_s, self.came or person

    def flip(self):
        switch = self.random.choice([*self.switches, "door_contact", "door_contact"])
        active = self.switches[switch] = not self.switches[switch] and (
            switch != "fire" or self.random.random() < 0.4
        )
        self.rig.sense(switch, active)
        if switch == "door_contact" and active:
            forced = any(event.kind == "door_forced" for event, _ in self.rig.events)
            assert forced != (self.free or self.rig.now_s <= self.free_s + GRACE_S)
            self.propped_s = self.rig.now_s

    def command(self):
        chance = self.random.random
        hold_s = self.rig.wall_s + self.random.choice([2, 20]) if chance() < 0.2 else None
        self.orders |= {"lockdown": chance() < 0.2, "doubted": chance() < 0.2}
        self.orders |= {"first_in": chance() < 0.5, "hold_open_until_s": hold_s}
        self.rig.order(**self.orders)

    def step_clock(self):
        day_s = self.rig.wall_s // DAY_S * DAY_S + self.random.choice([-3, 1, 2]) * DAY_S
        self.rig.wall_s = day_s + self.random.choice([8, 12, 18]) * HOUR_S - 10
        self.came = False
        self.rig.order(**self.orders)

    def wait(self):
        for _ in range(self.random.choice([1, 2, 4, 35])):
            self.rig.wait(1)
            self.check()

    def locked_down(self):
        return self.orders["lockdown"] and not self.switches["fire"]

    def should_stand_open(self):
        orders, wall_s = self.orders, self.rig.wall_s
        local = datetime.fromtimestamp(wall_s, UTC)
        barred = orders["lockdown"] or orders["doubted"] or self.switches["fire"]
        hours = not barred and local.weekday() < 5 and 8 <= local.hour < 18
        self.came &= hours
        held = not barred and wall_s < (orders.get("hold_open_until_s") or 0)
        return held or (hours and (self.came or not orders["first_in"]))

    def check(self):
        rig, fire, standing = self.rig, self.switches["fire"], self.should_stand_open()
        if standing or fire or self.standing:
            self.propped_s = rig.now_s
        if standing or fire or self.locked_down():
            self.admitted_s = -1e9
        egress = fire or rig.now_s < self.exit_s + PULSE_S
        free = egress or standing or rig.now_s < self.admitted_s + PULSE_S
        if self.free:
            self.free_s = rig.now_s
        self.free, self.standing = free, standing or fire
        for event, at_s in rig.events:
            assert at_s == rig.wall_s
            self.seen[event.kind] += 1
            self.on_record.add(event.kind)
            ends = {"fire_cleared": "fire_release", "standing_open_ended": "standing_open"}
            self.on_record.discard(ends.get(event.kind))
            if event.kind == "door_held_open":
                assert self.switches["door_contact"] and rig.now_s >= self.propped_s + HELD_OPEN_S
        rig.told()
        assert rig.released == (egress if rig.shadow else free)
        assert ("fire_release" in self.on_record, "standing_open" in self.on_record) == (
            fire,
            standing,
        )


def test_in_any_history_the_lock_is_released_exactly_while_a_recorded_cause_lasts():
    moves, seen = set(), Counter()
    for seed in range(60):
        walk = Walk(seed)
        walk.check()
        acts = [walk.press, walk.admit, walk.flip, walk.command, walk.wait]
        for act in walk.random.choices([*acts * 4, walk.step_clock, walk.restart], k=150):
            before = walk.rig.driver.portal.mode
            act()
            walk.check()
            moves.add((before, walk.rig.driver.portal.mode))
        seen += walk.seen
    assert moves >= {(mode, after) for mode in Mode for after in TRANSITIONS[mode].values()}
    assert seen["door_forced"] and seen["door_held_open"] and seen["tamper"]
