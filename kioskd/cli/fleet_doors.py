"""The doors, seen and commanded from the desk."""

import json
import time
from typing import Annotated, Any

import typer

from kioskd.cli.fleet_output import report, unconfirmed
from kioskd.cli.listing import EventPrinter, print_table, printable, warn
from kioskd.cli.options import (
    DEFAULT_FLEET,
    AsCsv,
    AsJson,
    FleetFolder,
    Follow,
    Last,
    OnlyDoors,
    OnlyPerson,
    PersonId,
)
from kioskd.errors import KioskdError

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """A table of the doors. Each is asked afresh whether it is in sync."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        doors = desk.survey()
    if as_json:
        for door in doors:
            print(json.dumps(door))
    else:
        header = ["DOOR", "ONLINE", "VERSION", "IN SYNC", "CAMERA", "CLOCK", "LAST EVENT", "NOTES"]
        print_table(header, map(_status_row, doors))


@app.command()
def sync(
    doors: OnlyDoors = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep at it, and collect logs.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also erase people whom the roster has never known.")
    ] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Bring each door to its share of the roster, sending only the differences."""
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.watch import Watch

    if watch and (doors or prune):
        raise KioskdError("bad_command", "--watch tends every door, and never prunes.")
    with Desk(fleet) as desk:
        if watch:
            desk.run(Watch(desk, warn).run())
        if desk.roster.settings.forget_after_days and desk.collect().complete:
            for sentence in desk.forget_unused():
                warn(sentence)
        report(desk.sync(doors or (), prune))


@app.command()
def log(
    doors: OnlyDoors = None,
    person: OnlyPerson = None,
    last: Last = None,
    follow: Follow = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Collect the doors' audit trails and print them, with any gaps."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        log, doors = desk.roster.log, doors or []
        # A door that has been shut out is no longer asked, but its past can still be read.
        asked = [
            door for door in doors if door in desk.roster.doors() or not log.position(door).seq
        ]
        if asked or not doors:
            for line in unconfirmed(desk.collect(asked)):
                warn(f"Not collected from {line}")
        printer, last_id = EventPrinter(as_json, as_csv, last), log.last_id
        printer.print(log.newest(printer.limit, person, doors))
        for gap in log.gaps():
            warn(f"Gap at {gap['door']} before {gap['time']}: {gap['detail']}")
        while follow:
            desk.collect_news()
            after_id, last_id = last_id, log.last_id
            printer.print(log.between(after_id, last_id, person, doors))


@app.command()
def unlock(door: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Pulse one door's lock."""
    from kioskd.fleet.desk import Desk
    from kioskd.mqtt.commands import Unlock

    with Desk(fleet) as desk:
        report(desk.tell(Unlock(), [door]))


@app.command()
def lockdown(
    doors: OnlyDoors = None,
    lift: Annotated[bool, typer.Option("--lift", help="End the lockdown.")] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Deny everyone, at every door or at some. Exit buttons still work."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        report(desk.lock_down(not lift, doors or ()))


@app.command()
def verify(door: str, person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Check the face at a door against one person, as a host terminal would."""
    from kioskd.fleet.desk import Desk
    from kioskd.mqtt.commands import Verify

    with Desk(fleet) as desk:
        print(printable(desk.ask(door, Verify(person=person_id)).message))


@app.command()
def trust_clock(doors: OnlyDoors = None, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Declare this computer's clock right, and those of the doors that agree with it."""
    from kioskd.fleet.desk import Desk
    from kioskd.mqtt.commands import TrustClock

    with Desk(fleet) as desk:
        desk.roster.clock.trust()
        report(desk.tell(TrustClock(time_s=time.time()), doors or ()))


def _status_row(door: dict[str, Any]) -> list[str]:
    differences, ahead_s = door["differences"], door["clock_ahead_s"]
    clock = {True: "ok", False: "unsure", None: "?"}[door["clock_ok"]]
    flags = [flag for flag in ("lockdown", "shadow") if door[flag]]
    return [
        door["door"],
        "yes" if door["online"] else "no",
        door["version"] or "?",
        {None: "?", 0: "yes"}.get(differences, f"no ({differences})"),
        {True: "ok", False: "fault", None: "?"}[door["camera_ok"]],
        f"{clock} ({ahead_s:+.0f} s)" if ahead_s and abs(ahead_s) > 5 else clock,
        f"{door['last_event'][:19]}Z" if door["last_event"] else "?",
        "; ".join(filter(None, [door["problem"], *flags, *door["faults"].values()])),
    ]
