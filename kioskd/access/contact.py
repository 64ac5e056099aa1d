"""Watches the door itself: opened without being unlocked, or left open."""

import math

from kioskd.access.events import DoorEvent

GRACE_S = 2  # a door pushed as the pulse ends takes a moment to leave its contact


class DoorContact:
    def __init__(self, is_open: bool, held_open_s: float, now_s: float) -> None:
        self.is_open = is_open
        self._held_open_s = held_open_s
        self._may_open_until_s = -math.inf
        self._must_close_by_s = now_s + held_open_s if is_open else math.inf
        self._alarmed = False

    def unlocked(self, until_s: float) -> None:
        self._may_open_until_s = until_s + GRACE_S

    def moved(self, is_open: bool, now_s: float) -> list[DoorEvent]:
        if is_open == self.is_open:
            return []
        self.is_open = is_open
        if is_open:
            self._must_close_by_s = now_s + self._held_open_s
            self._alarmed = now_s > self._may_open_until_s
            return [DoorEvent("door_forced")] if self._alarmed else []
        alarmed, self._alarmed, self._must_close_by_s = self._alarmed, False, math.inf
        return [DoorEvent("door_closed")] if alarmed else []

    def tick(self, now_s: float) -> list[DoorEvent]:
        if now_s < self._must_close_by_s:
            return []
        self._alarmed, self._must_close_by_s = True, math.inf
        return [DoorEvent("door_held_open")]
