"""Why one person was refused, and how well recognition is going for everyone."""

from datetime import datetime
from itertools import islice

from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.errors import KioskdError
from kioskd.fleet.recognition_health import RECENT_WEEKS
from kioskd.fleet.refusals import attempts_near
from kioskd.fleet.roles import Right

WINDOWS = {15: "15 minutes", 60: "An hour", 720: "12 hours"}
SHOWN = 10
routes = Routes()


@routes.get("/why", Right.LOOK)
async def why(call: Call) -> web.Response:
    query, directory = call.query, call.console.directory
    typed, door = query.text("person"), query.text("door")
    minutes = call.number("within") if call.number("within") in WINDOWS else 60
    found = [each.person for each in directory.search(typed).people] if typed else []
    person = call.roster.people.get(typed) or (found[0] if len(found) == 1 else None)
    try:
        at = datetime.fromisoformat(query.text("at")) if query.text("at") else datetime.now()
        doors = [each for each in call.doors if door in ("", each)]
        attempts = (
            attempts_near(call.roster, person.id, at.timestamp(), minutes * 60, doors)
            if person
            else []
        )
    except (ValueError, OverflowError):
        raise KioskdError("bad_date", "Write the time like 2027-03-31T18:00.") from None
    return call.page(
        "why.html",
        person=person,
        candidates=found[:SHOWN],
        attempts=attempts,
        at=at,
        minutes=minutes,
        windows=WINDOWS,
        unheard=[each.door for each in call.console.overview.tiles(doors) if not each.in_sync],
    )


@routes.get("/health", Right.READ_LOG)
async def health(call: Call) -> web.Response:
    counts = call.console.health
    weak, doors = counts.weak_enrolments(), counts.by_door()
    return call.page(
        "health.html",
        health=counts,
        weeks=RECENT_WEEKS,
        doors=doors[:SHOWN],
        door_count=len(doors),
        strugglers=counts.strugglers(SHOWN),
        weak=list(islice(weak.items(), 5 * SHOWN)),
        weak_count=len(weak),
    )
