import random
from datetime import datetime, timedelta

from kioskd.access.routine import Routine
from kioskd.access.schedule import allows, shared_hours
from kioskd.fleet.history import stamped
from kioskd.fleet.site_rules import SiteRules

WEEK = [datetime(2027, 1, 4) + timedelta(hours=hour) for hour in range(7 * 24)]
WINDOWS = ["mon-fri 08:00-18:00", "daily 10:00-20:00", "fri-mon 22:00-09:00", "sat 00:00-24:00"]


def test_shared_hours_are_those_of_both_on_ordinary_days_and_on_holidays():
    rng, every_day = (
        random.Random(2),
        {(at - timedelta(back)).date() for at in WEEK for back in (0, 1)},
    )
    for _ in range(60):
        first, second = (
            tuple(each + rng.choice(["", " +holidays"]) for each in rng.sample(WINDOWS, 2))
            for _ in range(2)
        )
        shared = shared_hours(first, second) or ()
        for holidays in ((), every_day):
            for at in WEEK:
                both = allows(first, at, holidays) and allows(second, at, holidays)
                assert allows(shared, at, holidays) == both


def test_desks_that_did_not_see_each_other_open_a_door_only_when_both_would():
    def site(**routine):
        fields = {"routines/front": Routine(**routine)}
        return SiteRules.of(fields, stamped({}, fields), 0)

    mine = site(open_hours=WINDOWS[:1], hold_open_until="2027-01-04T17:00Z")
    merged = mine.merge(site(open_hours=["mon 12:00-20:00"], first_in=True), may_open=True)
    assert merged.routine_at("front") == Routine(open_hours=["mon 12:00-18:00"], first_in=True)
    assert mine.merge(site(), may_open=True).routine_at("front") == Routine()
