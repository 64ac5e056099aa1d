"""Which of two values of a person's field lets them in less. Closing beats opening by these."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from kioskd.access.people import Person
from kioskd.access.rules import instant_s
from kioskd.access.schedule import shared_hours

NEVER = object()  # Two schedules with no minute in common. No schedule can say that.


def _earlier(first: datetime | None, second: datetime | None) -> datetime | None:
    return min(filter(None, (first, second)), key=lambda at: instant_s(at, None), default=None)


def _later(first: datetime | None, second: datetime | None) -> datetime | None:
    return max(filter(None, (first, second)), key=lambda at: instant_s(at, None), default=None)


def _hours(first: tuple[str, ...], second: tuple[str, ...]) -> object:
    shared = shared_hours(first, second)
    return NEVER if shared is None else shared


def _secret(first: str | None, second: str | None) -> str | None:
    return first if first == second else None


STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "suspended": max,
    "valid_from": _later,
    "valid_until": _earlier,
    "schedule": _hours,
    "groups": lambda first, second: tuple(group for group in first if group in second),
    "card": _secret,
    "pin": _secret,
    "duress_pin": _secret,
    "qr": _secret,
    "panel_card": _secret,
    "visitor": max,
}


def narrowed_fields(before: Person, after: Person) -> set[str]:
    """The fields by which `after` refuses something that `before` allowed."""
    return {
        field
        for field, stricter in STRICTER.items()
        if stricter(getattr(before, field), getattr(after, field)) != getattr(before, field)
    }


def within(person: Person, limits: Mapping[str, Any]) -> Person:
    """The person, held to those values wherever they are stricter."""
    fields = {key: STRICTER[key](getattr(person, key), limit) for key, limit in limits.items()}
    return reconciled(person, fields)


def reconciled(person: Person, fields: Mapping[str, Any]) -> Person:
    """With fields that were not chosen together. If they leave no time to enter, it suspends."""
    merged = dict(person) | dict(fields)
    if merged["schedule"] is NEVER:
        merged |= {"schedule": person.schedule, "suspended": True}
    start, end = merged["valid_from"], merged["valid_until"]
    if start and end and start.date() > end.date():
        merged |= {"valid_from": None, "suspended": True}
    if merged["pin"] in (None, merged["duress_pin"]):
        merged |= {"pin": None, "duress_pin": None}
    return person.changed(**merged)
