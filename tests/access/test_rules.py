from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from kioskd.access.people import new_person
from kioskd.access.rules import Now, refusal
from kioskd.errors import KioskdError

LONDON = ZoneInfo("Europe/London")


def verdict(time, groups=None, **details):
    time_s = datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()
    person = new_person("ada").changed(**details)
    return refusal(person, Now(time_s, time_s), LONDON, groups)


@pytest.mark.parametrize(
    ("time", "reason"),
    [
        ("2027-05-31T22:59", "not_yet_valid"),
        ("2027-05-31T23:00", None),
        ("2027-06-30T22:59:58", None),
        ("2027-06-30T23:00", "expired"),
    ],
)
def test_bare_dates_are_whole_days_in_the_doors_zone(time, reason):
    assert verdict(time, valid_from="2027-06-01", valid_until="2027-06-30") == reason


def test_a_time_with_an_offset_is_the_same_instant_at_every_door():
    assert verdict("2027-06-01T02:59", valid_until="2027-06-01T12:00+09:00") is None
    assert verdict("2027-06-01T03:01", valid_until="2027-06-01T12:00+09:00") == "expired"


def test_the_end_of_summer_time_does_not_revive_expired_access():
    times = ("2027-10-31T00:29", "2027-10-31T00:31", "2027-10-31T01:10")
    verdicts = [verdict(time, valid_until="2027-10-31T01:30") for time in times]
    assert verdicts == [None, "expired", "expired"]


def test_the_first_and_last_dates_do_not_overflow():
    assert verdict("2027-06-01", valid_from="0001-01-01", valid_until="9999-12-31") is None


@pytest.mark.parametrize(
    ("time", "allowed"),
    [
        ("2027-01-08T05:00", False),  # Friday morning belongs to Thursday night.
        ("2027-01-08T21:59", False),
        ("2027-01-08T22:00", True),
        ("2027-01-09T05:59", True),
        ("2027-01-09T06:00", False),
        ("2027-01-09T23:00", False),
    ],
)
def test_window_across_midnight_is_not_cut_short_or_moved_to_the_wrong_day(time, allowed):
    assert (verdict(time, schedule=["fri 22:00-06:00"]) is None) == allowed


@pytest.mark.parametrize(("saturday", "hours"), [("2027-03-27", 7), ("2027-10-30", 9)])
def test_window_does_not_slip_an_hour_at_a_daylight_saving_change(saturday, hours):
    noon = datetime.fromisoformat(f"{saturday}T12:30")
    times = [(noon + timedelta(hours=hour)).isoformat() for hour in range(24)]
    assert [verdict(time, schedule=["sat 22:00-06:00"]) for time in times].count(None) == hours


def test_days_are_written_as_lists_and_ranges_that_may_wrap():
    week = [f"2027-01-{day:02}T12:00" for day in range(4, 11)]
    allowed = [verdict(time, schedule=["Sat-Mon, Wednesday 0:00–24:00"]) is None for time in week]
    assert allowed == [True, False, True, False, False, True, True]


def test_own_hours_and_group_hours_must_both_allow():
    hours = {"schedule": ["daily 08:00-12:00"], "group_schedule": ["daily 10:00-18:00"]}
    allowed = [verdict(f"2027-01-04T{hour}:00", **hours) is None for hour in ("09", "11", "13")]
    assert allowed == [False, True, False]


def test_suspension_groups_and_absence_deny():
    assert verdict("2027-01-04", suspended=True) == "suspended"
    assert verdict("2027-01-04", ["staff"]) == "not_in_group"
    assert refusal(None, Now(0, 0), LONDON) == "unknown_person"


@pytest.mark.parametrize(
    "details",
    [
        {"schedule": ["mon"]},
        {"schedule": ["mo 08:00-09:00"]},
        {"schedule": ["mon 08:00-08:00"]},
        {"schedule": ["mon 08:00-24:01"]},
        {"valid_until": "01/02/2027"},
        {"valid_until": 46000},
        {"valid_from": "2027-02-02", "valid_until": "2027-02-01"},
        {"name": "two\nlines"},
    ],
)
def test_unclear_details_are_refused_by_name(details):
    with pytest.raises(KioskdError, match=next(iter(details))):
        new_person("ada").changed(**details)
