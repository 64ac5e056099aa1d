"""Runs the portal against a lock. Nothing here waits for a disk, a broker or a frame."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from kioskd.access.portal import (
    Admit,
    Follow,
    Input,
    Orders,
    Portal,
    PortalEvent,
    Sense,
    Switch,
    step,
)

RETRY_S = 0.5
LONGEST_SLEEP_S = 3600  # a hold can end later than a thread can wait
JITTER_S = 0.001  # rounding moves the next minute by a hair, which is not worth waking for


class Lock(Protocol):
    def set_released(self, released: bool) -> None:
        """Returns at once, or raises OSError."""


class PortalDriver:
    """Any thread may call any method, and the lock has moved by the time that it returns.

    `on_event` gets each event in order, with the wall time at which it happened. It is called
    with the portal held, so it must only hand the event on.
    """

    def __init__(
        self,
        portal: Portal,
        lock: Lock,
        on_event: Callable[[PortalEvent, float], None],
        monotonic: Callable[[], float] = time.monotonic,
        wall: Callable[[], float] = time.time,
    ) -> None:
        self.portal = portal
        self.fault: str | None = None
        self._lock = lock
        self._on_event = on_event
        self._monotonic = monotonic
        self._wall = wall
        self._released: bool | None = None  # as far as is known
        self._due_s = math.inf
        self._stopped = False
        self._changed = threading.Condition()
        self._timer = threading.Thread(target=self._keep_time, name="portal", daemon=True)

    def start(self) -> None:
        self._timer.start()

    def stop(self) -> None:
        """Locks, for good."""
        with self._changed:
            self._stopped = True
            self._drive(released=False)
            self._changed.notify()
        if self._timer.is_alive():
            self._timer.join()

    def follow(self, orders: Orders, wall_s: float | None) -> None:
        """Call it often. `wall_s` is the time now, or None while the clock is doubted."""
        self._step(Follow(orders, wall_s))

    def set_shadow(self, shadow: bool) -> None:
        with self._changed:
            if shadow != self.portal.shadow:
                self.portal = replace(self.portal, shadow=shadow)
                self.tick()

    def admit(self, counts_as_first_in: bool = False) -> bool:
        """For a grant or remote unlock that is on record. False if the door stays locked."""
        with self._changed:
            self._step(Admit(counts_as_first_in))
            return self.portal.admits and not (self._stopped or self.fault)

    def sense(self, switch: Switch, active: bool) -> None:
        self._step(Sense(switch, active))

    def tick(self) -> None:
        self._step(None)

    def _step(self, given: Input) -> None:
        with self._changed:
            if self._stopped:
                return
            now_s = self._monotonic()
            self.portal, events = step(self.portal, given, now_s)
            self._drive(self.portal.released)
            due_s = min(
                self.portal.next_change_s(now_s), now_s + RETRY_S if self.fault else math.inf
            )
            if due_s < self._due_s - JITTER_S:
                self._changed.notify()
            self._due_s = due_s
            for event in events:
                self._on_event(event, self._wall())

    def _drive(self, released: bool) -> None:
        if released == self._released:
            return
        try:
            self._lock.set_released(released)
        except OSError as error:
            self._released, self.fault = None, f"The lock cannot be driven: {error.strerror}."
        else:
            self._released, self.fault = released, None

    def _keep_time(self) -> None:
        with self._changed:
            while not self._stopped:
                self.tick()
                self._changed.wait(min(self._due_s - self._monotonic(), LONGEST_SLEEP_S))
