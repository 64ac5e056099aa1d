"""A made-up week at a small office, written into its doors' own trails before they start."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from random import Random

from kioskd.access.events import Decision, Reason
from kioskd.access.routine import WHOLE_SITE
from kioskd.store.audit import Event
from kioskd.store.clock import iso_time
from kioskd.store.state import Store

DAYS = 7
HOUR_S = 3600
RETRIED, STRUGGLER_RETRIED = 0.04, 0.35


def made_up_week(
    doors_of: Mapping[str, Sequence[str]], way_in: str, way_out: str
) -> Iterator[Event]:
    """`doors_of` has each person's inner doors. The last person often has to try twice."""
    rng, struggler = Random(0), [*doors_of][-1]
    for back in range(DAYS, -1, -1):
        day = date.today() - timedelta(back)
        if back and day.weekday() >= 5:
            continue
        for person, inner in doors_of.items():
            came, left = rng.gauss(8.7, 0.5), rng.gauss(17.8, 1.2)
            passes = [(came, way_in), (left, way_out)]
            passes += [(rng.triangular(came, left, 12.5), rng.choice(inner)) for _ in range(7)]
            for hour, door in passes:
                at_s = time.mktime(day.timetuple()) + hour * HOUR_S
                if rng.random() < (STRUGGLER_RETRIED if person == struggler else RETRIED):
                    light = {"width_px": 140, "brightness": rng.choice([45, 120]), "sharpness": 0.3}
                    denial = _access(at_s - 6, door, Reason.UNKNOWN_FACE, None)
                    yield denial | {"nearest": person, "margin": 0.2, "quality": light}
                grant = _access(at_s, door, Reason.MATCH, person)
                yield grant | {"direction": "out" if door == way_out else "in", "zone": WHOLE_SITE}


def write_history(state_dir: Path, door: str, events: Sequence[Event]) -> None:
    now = iso_time(time.time())
    past = [event for event in events if event["door"] == door and event["time"] < now]
    with Store(state_dir, create=True) as store, store.db.transaction():
        past.sort(key=lambda event: event["time"])
        for seq, event in enumerate(past, store.audit.last_seq + 1):
            own = {key: value for key, value in event.items() if key != "door"}
            text = json.dumps(own | {"trail": store.audit.trail, "seq": seq})
            store.db.run("INSERT INTO events VALUES (?, ?, ?)", seq, event["person"], text)


def _access(at_s: float, door: str, reason: Reason, person: str | None) -> Event:
    decision = Decision(reason).decision
    event = Event(time=iso_time(at_s), door=door, kind="access", decision=decision)
    return event | {"reason": reason, "person": person, "method": "face", "shadow": False}
