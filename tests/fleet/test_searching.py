import random

import pytest

from kioskd.errors import KioskdError
from kioskd.fleet.alarms import SiteAlarms
from kioskd.fleet.log import Log, Position
from kioskd.fleet.schema import MIGRATIONS
from kioskd.fleet.search import Search
from kioskd.fleet.trail import Trail
from kioskd.store.clock import iso_time
from kioskd.store.database import Database
from kioskd.store.passages import Passages

DOORS = [f"door-{number}" for number in range(80)]
KINDS = ["access", "exit_button", "door_forced"]


def test_any_search_finds_what_reading_every_event_would(tmp_path):
    rng, db, events = random.Random(3), Database(tmp_path / "db", MIGRATIONS), []
    log = Log(db, SiteAlarms(db, Trail(db)), Passages(db))
    with db.transaction():
        for door in DOORS:
            own = [
                {"trail": "a", "seq": seq, "door": door, "time": iso_time(rng.randrange(50))}
                | {"kind": (kind := rng.choice(KINDS)), "person": rng.choice(["ada", "bo", None])}
                | ({"decision": rng.choice(["grant", "deny"])} if kind == "access" else {})
                for seq in range(1, 6)
            ]
            log.add(door, Position(), own)
            events += own
    events.sort(key=lambda event: event["time"])
    for _ in range(60):
        search = Search(
            rng.choice(["ada", None, None]),
            rng.sample(DOORS, rng.choice([0, 1, 5, 70])),
            *rng.choice([((), None), ((), "deny"), (KINDS[1:], None), (KINDS[:2], None)]),
            *rng.choice([(None, None), (iso_time(10), iso_time(40))]),
        )
        wanted = [
            event
            for event in events
            if search.person in (None, event["person"])
            and event["door"] in (search.doors or DOORS)
            and event["kind"] in (search.kinds or KINDS)
            and search.decision in (None, event.get("decision"))
            and (search.since or "") <= event["time"] < (search.until or "z")
        ]
        pages = [log.page(search, 40)]
        while pages[-1].older:
            pages.append(log.page(search, 40, pages[-1].older))
        assert [event for page in pages for event in page.events] == wanted[::-1]
        assert list(log.newest(None, search)) == wanted
        assert list(log.newest(3, search)) == wanted[-3:]
        assert len(log.between(0, log.last_id, search)) == len(wanted)


@pytest.mark.parametrize(
    "typed",
    [{"kinds": ["forced"]}, {"since": "1/2/2027"}, {"since": "today", "until": "-3d"}],
)
def test_a_search_that_could_never_match_is_refused(typed):
    with pytest.raises(KioskdError) as refusal:
        Search.typed(**typed)
    assert refusal.value.code == "bad_search"
