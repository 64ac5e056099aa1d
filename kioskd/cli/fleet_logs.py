"""The doors' audit trails, and the desk's own."""

import asyncio
import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kioskd.cli.at_desk import at_desk, say, unconfirmed
from kioskd.cli.listing import TEXT_EVENTS, EventPrinter, warn
from kioskd.cli.options import (
    DEFAULT_FLEET,
    AsCsv,
    AsJson,
    FleetFolder,
    Follow,
    Last,
    OnlyDoors,
    OnlyPerson,
)

if TYPE_CHECKING:
    from kioskd.fleet.desk import Desk

app = typer.Typer()

NEWS_POLL_S = 0.25


@app.command()
def log(
    doors: OnlyDoors = None,
    person: OnlyPerson = None,
    since: Annotated[
        str | None, typer.Option("--since", "--from", help="2027-03-01, 08:00, -7d or today.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", "--to", help="A bare date includes that day.")
    ] = None,
    kinds: Annotated[
        list[str] | None, typer.Option("--kind", help="Such as access or door_forced. Repeatable.")
    ] = None,
    decision: Annotated[Literal["grant", "deny"] | None, typer.Option(help="Only these.")] = None,
    last: Last = None,
    follow: Follow = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Collect the doors' audit trails and print them, with names, local times and any gaps."""
    from kioskd.fleet.search import Search

    chosen = doors or []
    asked_for = Search.typed(None, chosen, kinds or (), decision, since, until)

    async def work(desk: "Desk") -> None:
        log, known = desk.roster.log, desk.roster.doors()
        # A door that has been shut out is no longer asked, but its past can still be read.
        asked = [door for door in chosen if door in known or not log.position(door).seq]
        if asked or not chosen:
            for line in unconfirmed(await desk.collect(asked)):
                warn(f"Not collected from {line}")
        search, named = (
            asked_for._replace(person=person and desk.person_in_log(person)),
            desk.roster.names.named,
        )
        printer, last_id = EventPrinter(as_json, as_csv, last), log.last_id
        # A span of time is wanted whole.
        printer.print(named(log.newest(last if since else printer.limit, search)))
        for gap in log.gaps():
            warn(f"Gap at {gap['door']} before {gap['time']}: {gap['detail']}")
        heard: dict[str, str | None] = {}
        while follow:
            await asyncio.sleep(NEWS_POLL_S)
            news = {
                door: status.last_event for door, status in desk.statuses.items() if status.online
            }
            if due := [door for door in desk.roster.doors() if news.get(door) != heard.get(door)]:
                heard |= {door: news.get(door) for door in (await desk.collect(due)).confirmed}
            after_id, last_id = last_id, log.last_id
            printer.print(named(log.between(after_id, last_id, search)))

    at_desk(fleet, work)


@app.command()
def trail(
    person: OnlyPerson = None,
    last: Last = None,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Print the desk's own trail: who changed what, from what to what."""
    from kioskd.fleet.roster import Roster
    from kioskd.store.names import find_person

    with Roster(fleet) as roster:
        limit = TEXT_EVENTS if last is None and not as_json else last
        for entry in roster.trail.newest(limit, person and find_person(roster.people, person)):
            say(json.dumps(entry._asdict()) if as_json else f"{entry.time}  {entry.actor}  {entry}")
