"""Holidays. A country's are turned into dates here, so that every door has the same ones."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from kioskd.access.people import Name
from kioskd.config import Section
from kioskd.errors import KioskdError

YEARS_AHEAD = 3  # A sync adds a year as each one passes.


class Calendar(Section):
    days: dict[date, Name] = {}
    last_year: int | None = None  # Of a country's, as far as it has been filled in

    def stricter(self, other: "Calendar") -> "Calendar":
        years = [year for year in (self.last_year, other.last_year) if year]
        days = dict(sorted((other.days | self.days).items()))
        return Calendar(days=days, last_year=max(years, default=None))


class Holiday(NamedTuple):
    date: date
    name: str
    source: str


def listed_holidays(calendars: Mapping[str, Calendar], since: date = date.min) -> list[Holiday]:
    return sorted(
        Holiday(day, name, source)
        for source, calendar in calendars.items()
        for day, name in calendar.days.items()
        if day >= since
    )


def as_date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text.strip())
    return None


def country_calendar(code: str, first_year: int, last_year: int) -> Calendar:
    """`code` is ISO 3166's: `US`, or with a region, `GB-ENG`."""
    import holidays

    country, _, region = code.partition("-")
    regions = holidays.list_supported_countries(include_aliases=False).get(country)
    if regions is None:
        sentence = "is neither a date like 2027-12-24, nor a country like US or GB-ENG"
        raise KioskdError("bad_holiday", f"{code[:40]!r} {sentence}.")
    spelt = {each.upper(): each for each in regions}
    if region and region not in spelt:
        raise KioskdError(
            "bad_holiday", f"{country}'s regions are: {', '.join(regions) or 'none'}."
        )
    found = holidays.country_holidays(country, spelt.get(region), range(first_year, last_year + 1))
    days = {day: name[:200] for day, name in sorted(found.items())}
    return Calendar(days=days, last_year=last_year)
