"""What has happened and is not yet in the audit trail, each with its true time."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from kioskd.access.alarms import SENTENCES
from kioskd.access.events import Decision, DoorEvent
from kioskd.access.portal import PortalEvent
from kioskd.daemon.alarms import Alarms
from kioskd.store.audit import Circumstances

MAX_UNRECORDED = 1000


class Happening(NamedTuple):
    what: Decision | DoorEvent
    at_s: float
    more: Circumstances


class Backlog:
    def __init__(self, alarms: Alarms, ring: Callable[[], None]) -> None:
        self.waiting: deque[Happening] = deque(maxlen=MAX_UNRECORDED)
        self._alarms, self._ring = alarms, ring

    def notice(self, event: DoorEvent, at_s: float | None = None) -> None:
        """From any thread. Whatever is an alarm is raised now."""
        at_s = time.time() if at_s is None else at_s
        more = Circumstances()
        if event.kind in SENTENCES:
            more["alarm"] = self._alarms.raise_for(event, at_s).id
        self.waiting.append(Happening(event, at_s, more))
        self._ring()

    def notice_portal(self, event: PortalEvent, at_s: float) -> None:
        self.notice(DoorEvent(event.kind, detail=event.detail), at_s)  # type: ignore[arg-type]
