"""When the lock is released, and what the door's switches mean. Time is an argument."""

import math
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from kioskd.access.schedule import allows

GRACE_S = 2  # a door pushed as it relocks takes a moment to leave its contact
CLOCK_LAG_S = 1  # a reading this late must not replay the moment at which the door opened or shut
CLOCK_JUMP_S = 120  # more than NTP corrects, so it may be another day's open hours


class Mode(StrEnum):
    LOCKED = auto()
    PULSED = auto()
    STANDING_OPEN = auto()
    LOCKED_DOWN = auto()
    FIRE_RELEASE = auto()


class Trigger(Enum):
    ADMIT = auto()
    PULSE_OVER = auto()
    # Exactly one of these holds at any moment; the first that applies.
    FIRE = auto()
    LOCKDOWN = auto()
    OPEN = auto()
    SHUT = auto()


# Invariants:
# 1. The lock is released only when PULSED, STANDING_OPEN or in FIRE_RELEASE, or for one pulse
#    after the exit button. Whoever admits has recorded it first; every other release comes with
#    its event, from the same step.
# 2. The exit button is not in the table, because no mode may refuse it or cut it short.
# 3. Fire beats a lockdown. A lockdown beats everything else, and ends a pulse.
# 4. The door stands open only by a clock that is trusted.
# 5. A door that may be opened is not forced, nor for GRACE_S afterwards. Time in which it may
#    stay open does not count towards being held open.
# 6. A start is LOCKED_DOWN until the first orders, and remembers no pulse and no first person in.
#
# A trigger that a row lacks changes nothing. For ADMIT, that is a refusal.
TRANSITIONS: dict[Mode, dict[Trigger, Mode]] = {
    Mode.LOCKED: {
        Trigger.ADMIT: Mode.PULSED,
        Trigger.OPEN: Mode.STANDING_OPEN,
        Trigger.LOCKDOWN: Mode.LOCKED_DOWN,
        Trigger.FIRE: Mode.FIRE_RELEASE,
    },
    Mode.PULSED: {
        Trigger.ADMIT: Mode.PULSED,
        Trigger.PULSE_OVER: Mode.LOCKED,
        Trigger.OPEN: Mode.STANDING_OPEN,
        Trigger.LOCKDOWN: Mode.LOCKED_DOWN,
        Trigger.FIRE: Mode.FIRE_RELEASE,
    },
    Mode.STANDING_OPEN: {
        Trigger.ADMIT: Mode.STANDING_OPEN,
        Trigger.SHUT: Mode.LOCKED,
        Trigger.LOCKDOWN: Mode.LOCKED_DOWN,
        Trigger.FIRE: Mode.FIRE_RELEASE,
    },
    Mode.LOCKED_DOWN: {
        Trigger.SHUT: Mode.LOCKED,
        Trigger.OPEN: Mode.STANDING_OPEN,
        Trigger.FIRE: Mode.FIRE_RELEASE,
    },
    Mode.FIRE_RELEASE: {
        Trigger.ADMIT: Mode.FIRE_RELEASE,
        Trigger.SHUT: Mode.LOCKED,
        Trigger.OPEN: Mode.STANDING_OPEN,
        Trigger.LOCKDOWN: Mode.LOCKED_DOWN,
    },
}
MAY_STAY_OPEN = (Mode.STANDING_OPEN, Mode.FIRE_RELEASE)


class Switch(StrEnum):
    """Named as in `[pins]`."""

    DOOR_CONTACT = auto()
    EXIT_BUTTON = auto()
    TAMPER = auto()
    FIRE = auto()


class Kind(StrEnum):
    EXIT_BUTTON = auto()
    DOOR_FORCED = auto()
    DOOR_HELD_OPEN = auto()
    DOOR_CLOSED = auto()  # after either of those two
    TAMPER = auto()
    TAMPER_CLEARED = auto()
    FIRE_RELEASE = auto()
    FIRE_CLEARED = auto()
    STANDING_OPEN = auto()  # detail: hold_open, open_hours or first_in
    STANDING_OPEN_ENDED = auto()  # detail: fire, lockdown, clock_unsure or time_over


class PortalEvent(NamedTuple):
    kind: Kind
    detail: str | None = None


@dataclass(frozen=True)
class Orders:
    """What the site wants of this door."""

    lockdown: bool = False
    open_hours: tuple[str, ...] = ()
    first_in: bool = False  # open hours wait for a grant made within them
    holidays: frozenset[date] = frozenset()
    hold_open_until_s: float | None = None  # since the epoch
    time_zone: tzinfo | None = None

    def in_open_hours(self, wall_s: float) -> bool:
        local = datetime.fromtimestamp(wall_s, self.time_zone)
        return allows(self.open_hours, local, self.holidays)


UNTIL_TOLD = Orders(lockdown=True)


@dataclass(frozen=True)
class Follow:
    """The portal counts on from `wall_s`, so a step of the system's clock opens nothing until it
    has been judged. None is a doubted clock."""

    orders: Orders
    wall_s: float | None


@dataclass(frozen=True)
class Admit:
    """A grant or a remote unlock that is already on record."""

    counts_as_first_in: bool


@dataclass(frozen=True)
class Sense:
    """Active is: the door open, the button pressed, the case open, the fire alarm on."""

    switch: Switch
    active: bool


Input = Follow | Admit | Sense | None  # None is the passing of time


@dataclass(frozen=True)
class Portal:
    """Times are monotonic, unless they are named for the wall."""

    pulse_s: float
    held_open_s: float
    shadow: bool = False  # only the exit button and fire move the lock
    mode: Mode = Mode.LOCKED_DOWN
    orders: Orders = UNTIL_TOLD
    wall_offset_s: float | None = None
    someone_came: bool = False
    pulse_until_s: float = math.inf
    exit_until_s: float | None = None
    fire: bool = False
    tampered: bool = False
    door_open: bool | None = None  # None until a contact has been read
    openings: int = 0
    door_alarmed: bool = False
    may_open_until_s: float = -math.inf
    must_close_by_s: float = math.inf

    @property
    def released(self) -> bool:
        if self.shadow:
            return self.exit_until_s is not None or self.mode == Mode.FIRE_RELEASE
        return self.may_be_opened

    @property
    def may_be_opened(self) -> bool:
        return self.exit_until_s is not None or self.mode in (Mode.PULSED, *MAY_STAY_OPEN)

    @property
    def admits(self) -> bool:
        return Trigger.ADMIT in TRANSITIONS[self.mode]

    def next_change_s(self, now_s: float) -> float:
        """When time alone may next change something."""
        times = [self.pulse_until_s, self.must_close_by_s]
        if self.exit_until_s is not None:
            times.append(self.exit_until_s)
        if self.wall_offset_s is not None:
            wall_s = now_s + self.wall_offset_s
            if self.orders.open_hours:
                times.append(now_s + 60 - wall_s % 60)
            if (hold_s := (self.orders.hold_open_until_s or 0) - wall_s) > 0:
                times.append(now_s + hold_s)
        return min(times)


def step(portal: Portal, given: Input, now_s: float) -> tuple[Portal, list[PortalEvent]]:
    events: list[PortalEvent] = []
    # What fell due comes first, unless new orders may overrule it.
    if not isinstance(given, Follow):
        portal = _settle(portal, now_s, events)
    match given:
        case Follow():
            portal = _follow(portal, given, now_s)
        case Admit() if portal.admits:
            portal = _admit(portal, given, now_s)
        case Sense():
            portal = _sense(portal, given, now_s, events)
    return _settle(portal, now_s, events), events


def _follow(portal: Portal, given: Follow, now_s: float) -> Portal:
    if given.wall_s is None:
        return replace(portal, orders=given.orders, wall_offset_s=None)
    before_s, offset_s = portal.wall_offset_s, given.wall_s - now_s
    moved_s = math.inf if before_s is None else abs(offset_s - before_s)
    if moved_s < CLOCK_LAG_S:
        return replace(portal, orders=given.orders)
    came = portal.someone_came and moved_s < CLOCK_JUMP_S
    return replace(portal, orders=given.orders, wall_offset_s=offset_s, someone_came=came)


def _admit(portal: Portal, given: Admit, now_s: float) -> Portal:
    portal = _move(portal, Trigger.ADMIT)
    if portal.mode == Mode.PULSED:
        portal = replace(portal, pulse_until_s=now_s + portal.pulse_s)
    return replace(portal, someone_came=portal.someone_came or given.counts_as_first_in)


def _sense(portal: Portal, given: Sense, now_s: float, events: list[PortalEvent]) -> Portal:
    match given:
        case Sense(Switch.EXIT_BUTTON, True):
            events.append(PortalEvent(Kind.EXIT_BUTTON))
            return replace(portal, exit_until_s=now_s + portal.pulse_s)
        case Sense(Switch.FIRE, active) if active != portal.fire:
            events.append(PortalEvent(Kind.FIRE_RELEASE if active else Kind.FIRE_CLEARED))
            return replace(portal, fire=active)
        case Sense(Switch.TAMPER, active) if active != portal.tampered:
            events.append(PortalEvent(Kind.TAMPER if active else Kind.TAMPER_CLEARED))
            return replace(portal, tampered=active)
        case Sense(Switch.DOOR_CONTACT, True) if not portal.door_open:
            allowed = portal.may_be_opened or now_s <= portal.may_open_until_s
            forced = portal.door_open is not None and not allowed  # not if it was found open
            if forced:
                events.append(PortalEvent(Kind.DOOR_FORCED))
            portal, close_by_s = (
                replace(portal, openings=portal.openings + 1),
                now_s + portal.held_open_s,
            )
            return replace(portal, door_open=True, door_alarmed=forced, must_close_by_s=close_by_s)
        case Sense(Switch.DOOR_CONTACT, False):
            if portal.door_alarmed:
                events.append(PortalEvent(Kind.DOOR_CLOSED))
            return replace(portal, door_open=False, door_alarmed=False, must_close_by_s=math.inf)
    return portal


def _settle(before: Portal, now_s: float, events: list[PortalEvent]) -> Portal:
    portal = before
    if portal.exit_until_s is not None and now_s >= portal.exit_until_s:
        portal = replace(portal, exit_until_s=None)
    if now_s >= portal.pulse_until_s:
        portal = _move(portal, Trigger.PULSE_OVER)
    trigger, why = _demand(portal, now_s)
    portal = _move(portal, trigger)
    # After a fire, a lockdown or the end of the hours, the building may be empty.
    if portal.someone_came and not (trigger == Trigger.OPEN and _in_open_hours(portal, now_s)):
        portal = replace(portal, someone_came=False)
    if portal.mode == Mode.STANDING_OPEN != before.mode:
        events.append(PortalEvent(Kind.STANDING_OPEN, why))
    elif before.mode == Mode.STANDING_OPEN != portal.mode:
        events.append(PortalEvent(Kind.STANDING_OPEN_ENDED, why))
    return _watch_door(before, portal, now_s, events)


def _demand(portal: Portal, now_s: float) -> tuple[Trigger, str]:
    orders = portal.orders
    if portal.fire:
        return Trigger.FIRE, "fire"
    if orders.lockdown:
        return Trigger.LOCKDOWN, "lockdown"
    if portal.wall_offset_s is None:
        return Trigger.SHUT, "clock_unsure"
    if now_s + portal.wall_offset_s < (orders.hold_open_until_s or -math.inf):
        return Trigger.OPEN, "hold_open"
    if _in_open_hours(portal, now_s) and (portal.someone_came or not orders.first_in):
        return Trigger.OPEN, "first_in" if orders.first_in else "open_hours"
    return Trigger.SHUT, "time_over"


def _in_open_hours(portal: Portal, now_s: float) -> bool:
    if portal.wall_offset_s is None or not portal.orders.open_hours:
        return False
    return portal.orders.in_open_hours(now_s + portal.wall_offset_s)


def _move(portal: Portal, trigger: Trigger) -> Portal:
    mode = TRANSITIONS[portal.mode].get(trigger, portal.mode)
    return portal if mode == portal.mode else replace(portal, mode=mode, pulse_until_s=math.inf)


def _watch_door(before: Portal, portal: Portal, now_s: float, events: list[PortalEvent]) -> Portal:
    if before.may_be_opened and not portal.may_be_opened:
        portal = replace(portal, may_open_until_s=now_s + GRACE_S)
    if portal.mode in MAY_STAY_OPEN:
        return replace(portal, must_close_by_s=math.inf)
    if before.mode in MAY_STAY_OPEN and portal.door_open:
        return replace(portal, must_close_by_s=now_s + portal.held_open_s)
    if now_s >= portal.must_close_by_s:
        events.append(PortalEvent(Kind.DOOR_HELD_OPEN))
        return replace(portal, door_alarmed=True, must_close_by_s=math.inf)
    return portal
