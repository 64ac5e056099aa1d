"""Whether a recognised person may enter now."""

from collections.abc import Collection, Container
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from kioskd.access.events import Reason
from kioskd.access.people import Person
from kioskd.access.schedule import allows


class Now(NamedTuple):
    wall_s: float  # What the clock says.
    latest_s: float  # The furthest it has ever been.
    doubt: str | None = None  # Why it cannot be believed.
    passed_s: float = 0  # A time that has surely come, even so.


def refusal(
    person: Person | None,
    now: Now,
    zone: tzinfo | None,
    groups: Collection[str] | None = None,
    holidays: Container[date] = (),
) -> Reason | None:
    """The reason to deny, if there is one. `groups`, when given, are all that the door admits.

    A zone of None is the system's. People with no dates or hours do not depend on the clock.
    """
    if person is None:
        return Reason.UNKNOWN_PERSON
    if person.suspended:
        return Reason.SUSPENDED
    if groups is not None and set(groups).isdisjoint(person.groups):
        return Reason.NOT_IN_GROUP
    schedules = [schedule for schedule in (person.schedule, person.group_schedule) if schedule]
    if person.valid_until and now.latest_s > instant_s(person.valid_until, zone):
        return Reason.EXPIRED
    time_s = now.passed_s if now.doubt else now.wall_s
    is_early = person.valid_from and time_s < instant_s(person.valid_from, zone)
    if now.doubt and (is_early or person.valid_until or schedules):
        return Reason.CLOCK_UNSURE
    if is_early:
        return Reason.NOT_YET_VALID
    local = datetime.fromtimestamp(now.wall_s, zone)
    if all(allows(schedule, local, holidays) for schedule in schedules):
        return None
    on_another_day = all(allows(schedule, local) for schedule in schedules)
    return Reason.HOLIDAY if on_another_day else Reason.OUTSIDE_SCHEDULE


def instant_s(moment: datetime, zone: tzinfo | None) -> float:
    """A local time that comes twice, as summer time ends, is the first of the two."""
    if moment.tzinfo is None:  # The system's zone overflows in the years 1 and 9999.
        moment = min(max(moment, datetime(1971, 1, 1)), datetime(9000, 1, 1)).replace(tzinfo=zone)
    return moment.timestamp()
