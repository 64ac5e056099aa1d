"""Whether a recognised person may enter now."""

from collections.abc import Collection
from datetime import datetime, tzinfo
from typing import NamedTuple

from kioskd.access.people import Person
from kioskd.access.schedule import allows


class Now(NamedTuple):
    wall_s: float  # What the clock says.
    latest_s: float  # The furthest it has ever been.
    doubt: str | None = None  # Why it cannot be believed.


def refusal(
    person: Person | None, now: Now, zone: tzinfo | None, groups: Collection[str] = ()
) -> str | None:
    """The reason to deny, if there is one. `groups`, when given, are all that the door admits.

    A zone of None is the system's. People with no dates or hours do not depend on the clock.
    """
    if person is None:
        return "unknown_person"
    if person.suspended:
        return "suspended"
    if groups and set(groups).isdisjoint(person.groups):
        return "not_in_group"
    schedules = [schedule for schedule in (person.schedule, person.group_schedule) if schedule]
    if person.valid_until and _in_zone(now.latest_s, person.valid_until, zone) > person.valid_until:
        return "expired"
    if now.doubt and (person.valid_from or person.valid_until or schedules):
        return "clock_unsure"
    if person.valid_from and _in_zone(now.wall_s, person.valid_from, zone) < person.valid_from:
        return "not_yet_valid"
    local = datetime.fromtimestamp(now.wall_s, zone)
    return None if all(allows(schedule, local) for schedule in schedules) else "outside_schedule"


def _in_zone(time_s: float, limit: datetime, zone: tzinfo | None) -> datetime:
    """The time, in a form that compares with the limit: local if the limit has no offset."""
    if limit.tzinfo:
        return datetime.fromtimestamp(time_s, limit.tzinfo)
    return datetime.fromtimestamp(time_s, zone).replace(tzinfo=None)
