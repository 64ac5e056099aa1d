"""Fetches a door's trail from the door itself, so nothing depends on what the broker kept."""

from kioskd.fleet.link import Link
from kioskd.fleet.log import Log
from kioskd.mqtt.commands import EVENTS_PAGE, Audit
from kioskd.mqtt.messages import Trail
from kioskd.store.audit import KEPT_EVENTS


async def collect(link: Link, log: Log, door: str) -> None:
    for _ in range(KEPT_EVENTS // EVENTS_PAGE + 1):  # No honest door has more.
        position = log.position(door)
        page = await link.fetch(door, Audit(after=position.seq, trail=position.trail), Trail)
        if page.events:
            log.add(door, position, [event.model_dump() for event in page.events])
        if len(page.events) < EVENTS_PAGE:
            return
