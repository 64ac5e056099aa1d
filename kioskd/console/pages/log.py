"""The doors' log, the desk's trail, and the muster."""

import asyncio
from datetime import datetime
from io import StringIO
from itertools import islice

from aiohttp import web

from kioskd.console.calls import Call, Routes, attachment
from kioskd.errors import KioskdError
from kioskd.fleet.roles import Right
from kioskd.fleet.search import KINDS, Search
from kioskd.fleet.trail import TrailPage, trail_page
from kioskd.store.event_csv import EventCsv

PAGE = 50
CSV_ROWS_A_TURN = 500  # Then the loop serves others.
routes = Routes()


@routes.get("/log", Right.READ_LOG)
async def log(call: Call) -> web.Response:
    search, problem = _search(call)
    page = call.roster.log.page(search, PAGE, call.query.text("before") or None) if search else None
    return call.page(
        "log.html",
        events=list(call.roster.names.named(page.events)) if page else [],
        older=page and page.older,
        problem=problem,
        kinds=KINDS,
    )


@routes.get("/log.csv", Right.READ_LOG)
async def log_as_csv(call: Call) -> web.StreamResponse:
    search, problem = _search(call)
    if not search:
        raise KioskdError("bad_search", problem)
    events = iter(call.roster.names.named(call.roster.log.newest(None, search)))
    response = web.StreamResponse(headers=attachment(f"log-{datetime.now():%Y-%m-%d}.csv"))
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(call.request)
    writer = EventCsv(text := StringIO())
    while True:
        writer.write(batch := list(islice(events, CSV_ROWS_A_TURN)))
        await response.write(text.getvalue().encode())
        if not batch:
            return response
        text.seek(0)
        text.truncate()
        await asyncio.sleep(0)


@routes.get("/trail", Right.READ_LOG)
async def trail(call: Call) -> web.Response:
    search, problem = _search(call)
    entries, older = TrailPage([], None)
    if search:
        door = ("door", search.doors[0]) if search.doors else None
        subject = ("person", search.person) if search.person else door
        before = call.number("before")
        entries, older = trail_page(
            call.roster.db, PAGE, before, subject, search.since, search.until
        )
    return call.page("trail.html", entries=entries, older=older, problem=problem)


@routes.get("/muster", Right.READ_LOG)
async def muster(call: Call) -> web.Response:
    found = await call.desk.muster(collect=False)
    return call.page("muster.html", muster=found, now=datetime.now())


@routes.post("/muster/out", Right.GUARD)
async def mark_out(call: Call) -> web.Response:
    await call.desk.mark_out(call.actor, who := call.form.text("id"))
    return call.done("/muster", f"Marked {call.roster.names.of(who) or who} as out.")


def _search(call: Call) -> tuple[Search | None, str]:
    """Or why there is none, to be shown beside the filters as they were typed."""
    query = call.query
    what, person = query.text("what"), query.text("person")
    decided = what in ("grant", "deny")
    try:
        search = Search.typed(
            person=call.desk.person_in_log(person) if person else None,
            doors=[door for door in query.all("door") if door],
            kinds=[what] if what and not decided else [],
            decision=what if decided else None,
            since=query.text("since") or None,
            until=query.text("until") or None,
        )
    except KioskdError as error:
        return None, str(error)
    return search, ""
