"""Weekly hours, written as people write them: `mon-fri 08:00-18:00`, `sat,sun 22:00-06:00`.

They lapse on a holiday, unless they end in `+holidays`. So a new holiday never opens anything.
"""

import re
from collections.abc import Container, Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 24 * 60
MINUTES_A_WEEK = 7 * MINUTES_A_DAY
MAX_WINDOWS = 200
_TIME = r"([01]?\d|2[0-4]):([0-5]\d)"
_WINDOW = re.compile(rf"([a-z, -]+?) +{_TIME} *- *{_TIME}( *\+ *holidays)?")


class Window(NamedTuple):
    """Wall-clock hours. One that ends before it starts runs past midnight, into the next day."""

    weekdays: frozenset[int]
    start_min: int
    end_min: int
    on_holidays: bool

    def covers(self, local: datetime, holidays: Container[date] = ()) -> bool:
        """Hours that run past midnight need neither of their days to be a holiday."""
        minute, today = local.hour * 60 + local.minute, local.weekday()
        began = local.date() - timedelta(minute < self.start_min)
        if not self.on_holidays and (local.date() in holidays or began in holidays):
            return False
        if self.start_min < self.end_min:
            return today in self.weekdays and self.start_min <= minute < self.end_min
        if minute >= self.start_min:
            return today in self.weekdays
        return (today - 1) % 7 in self.weekdays and minute < self.end_min


@lru_cache(1024)
def parse_window(text: str) -> Window:
    found = _WINDOW.fullmatch(text.strip().lower().replace("–", "-"))
    if not found:
        raise ValueError(f"write hours like 'mon-fri 08:00-18:00', not {text!r}")
    start, end = (int(found[hour]) * 60 + int(found[hour + 1]) for hour in (2, 4))
    if start == end or start >= MINUTES_A_DAY or end > MINUTES_A_DAY:
        raise ValueError(f"{text!r} is not a span of time; a whole day is 00:00-24:00")
    weekdays = frozenset(day for span in found[1].split(",") for day in _weekdays(span))
    return Window(weekdays, start, end, bool(found[6]))


def allows(windows: Iterable[str], local: datetime, holidays: Container[date] = ()) -> bool:
    return any(parse_window(window).covers(local, holidays) for window in windows)


def shared_hours(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...] | None:
    """The hours that both allow, as the first writes them if it can. None is never."""
    own, others = _minutes(first), _minutes(second)
    if (both := own & others) in (own, others):
        return first if both == own else second
    on_holidays, ordinary = divmod(both, 1 << MINUTES_A_WEEK)
    windows = _windows(ordinary & ~on_holidays, "") + _windows(on_holidays, " +holidays")
    return tuple(windows[:MAX_WINDOWS]) or None


def _windows(minutes: int, ending: str) -> list[str]:
    windows = []
    for number, day in enumerate(DAYS):
        bits = f"{minutes:0{MINUTES_A_WEEK}b}"[::-1][number * MINUTES_A_DAY :][:MINUTES_A_DAY]
        for run in re.finditer("1+", bits):
            start, end = (f"{minute // 60:02}:{minute % 60:02}" for minute in run.span())
            windows.append(f"{day[:3]} {start}-{end}{ending}")
    return windows


def _minutes(windows: tuple[str, ...]) -> int:
    """A bit for each minute that is allowed: of an ordinary week, then of a week of holidays."""
    week, allowed = (1 << MINUTES_A_WEEK) - 1, 0
    for weekdays, start, end, on_holidays in map(parse_window, windows):
        for day in weekdays:
            length = (end - start) % MINUTES_A_DAY or MINUTES_A_DAY
            minutes = ((1 << length) - 1) << (day * MINUTES_A_DAY + start)
            minutes = (minutes | minutes >> MINUTES_A_WEEK) & week
            allowed |= minutes | minutes << MINUTES_A_WEEK * on_holidays
    return allowed if windows else week | week << MINUTES_A_WEEK


def _weekdays(span: str) -> list[int]:
    if span.strip() == "daily":
        return list(range(7))
    first, dash, last = span.partition("-")
    start, end = _weekday(first), _weekday(last if dash else first)
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _weekday(word: str) -> int:
    word = word.strip()
    for number, day in enumerate(DAYS):
        if len(word) >= 3 and day.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a day; use mon, tue, wed, thu, fri, sat, sun or daily")


def _checked(text: str) -> str:
    parse_window(text)
    return text


Hours = Annotated[str, Field(max_length=100), AfterValidator(_checked)]
Schedule = Annotated[tuple[Hours, ...], Field(max_length=MAX_WINDOWS)]  # Empty is any time.
