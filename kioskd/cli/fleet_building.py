"""The building from the desk: its alarms, holidays, muster and visitors."""

import json
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.cli.at_desk import at_desk, deliver, report, say
from kioskd.cli.fleet_people import sampled
from kioskd.cli.listing import print_enrolment, print_table, warn
from kioskd.cli.options import DEFAULT_FLEET, AsJson, FleetFolder, PersonId, actor
from kioskd.cli.people import Photos
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.fleet.confirmations import Confirmations
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.muster import Muster

app = typer.Typer()


@app.command()
def alarms(
    acknowledge: Annotated[
        list[str] | None,
        typer.Option("--acknowledge", "--ack", metavar="ID", help="In your name. Repeatable."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Acknowledged ones too.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test to each address.")] = False,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """List the alarms that nobody has acknowledged, or acknowledge some."""

    async def close(desk: "Desk") -> "Confirmations":
        told = await desk.acknowledge(actor(), acknowledge or ())
        say(f"Acknowledged by {actor()}.")
        return told

    if test:
        at_desk(fleet, _send_tests)
    elif acknowledge:
        told = at_desk(fleet, close)
        if told.confirmed or told.failed:
            report(told)
    else:
        at_desk(fleet, lambda desk: _show_alarms(desk, everything, as_json))


@app.command()
def holidays(
    add: Annotated[
        list[str] | None,
        typer.Option(
            "--add", "--country", "--date", metavar="WHICH", help="US, GB-ENG or 2027-12-24."
        ),
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="WHICH", help="A country, or any one date.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="For a date that is added.")] = None,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """List or change the holidays. Weekly hours lapse on them, unless they end in +holidays."""
    from kioskd.fleet.calendars import listed_holidays
    from kioskd.fleet.roster import Roster

    def show(roster: Roster) -> None:
        coming = listed_holidays(roster.site.holidays, date.today())
        if as_json:
            say(*(json.dumps(each._asdict(), default=str) for each in coming))
        else:
            print_table(["DATE", "HOLIDAY", "FROM"], coming)

    async def change(desk: "Desk") -> None:
        editor = await desk.editor(actor())
        with desk.roster.db.transaction():
            for which in add or ():
                editor.add_holidays(which, name)
            for which in remove or ():
                editor.remove_holidays(which)
        show(desk.roster)
        warn("On these days, weekly hours open nothing unless they end in +holidays.")

    if add or remove:
        deliver(fleet, change)
    else:
        with Roster(fleet) as roster:
            show(roster)


@app.command()
def muster(
    zone: Annotated[str | None, typer.Option(help="Only this zone.")] = None,
    out: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="First mark them as having left. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """List who is inside. Exits 1 if a door has not been heard from."""

    async def work(desk: "Desk") -> "Muster":
        for who in out or ():
            await desk.mark_out(actor(), desk.person_in_log(who))
        found = await desk.muster(zone)
        if out:
            await desk.sync(actor())
        return found

    found = at_desk(fleet, work)
    if as_json:
        say(json.dumps(found._asdict() | {"inside": [each._asdict() for each in found.inside]}))
    else:
        print_muster(found)
    if found.unheard:
        raise typer.Exit(1)


@app.command()
def visitor(
    person_id: PersonId,
    doors: Annotated[list[str], typer.Option("--door", help="Repeat it for more.")],
    valid_until: Annotated[str, typer.Option(help="17:00, +7d, 2027-03-31 or 2027-03-31T18:00.")],
    photos: Photos = None,
    camera: Annotated[
        str | None, typer.Option(metavar="DOOR", help="Take their face at this door's camera.")
    ] = None,
    qr: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a QR pass to this new PNG file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    valid_from: Annotated[str | None, typer.Option(help="The default is now.")] = None,
    consent: Annotated[str | None, typer.Option(help="How they consented to a face.")] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Give someone a pass, by face or by QR code. When it ends, they are erased."""
    began_s = time.time()
    if not (photos or camera or qr) or (photos and camera):
        raise KioskdError("bad_command", "Give photos or --camera for a face, or --qr, or both.")

    async def work(desk: "Desk") -> None:
        from kioskd.fleet.edits import Editor
        from kioskd.fleet.visitors import qr_png, visitor_pass
        from kioskd.store.files import new_private_file

        desk.roster.site.require_doors(doors)
        change, code = visitor_pass(person_id, doors, valid_until, name, valid_from, bool(qr))
        fields = {**change.fields, **({"consent": consent} if consent else {})}
        change = replace(change, fields=fields, began_s=began_s)
        Editor(desk.roster, actor()).check_person(change)
        if photos or camera:
            enrolment = await sampled(desk, person_id, photos or [], camera, replace=True)
            change = replace(change, faces=enrolment.faces)
            print_enrolment(person_id, enrolment)
        if qr and code:  # First, or a pass could be valid that nobody holds.
            with new_private_file(qr) as file:
                file.write(qr_png(code))
            say(f"Wrote {qr}. Whoever shows it to the camera gets in.")
        say(*(await desk.change_person(actor(), change)).sentences)

    deliver(fleet, work)


def print_muster(found: "Muster") -> None:
    from kioskd.access.moments import local_time

    rows = ([i.zone, i.name or "", i.person, i.door, local_time(i.since)] for i in found.inside)
    print_table(["ZONE", "NAME", "PERSON", "CAME IN BY", "SINCE"], rows)
    say(*found.sentences)


async def _send_tests(desk: "Desk") -> None:
    from kioskd.fleet.notifying import addresses_of

    if not (addresses := addresses_of(desk.roster)):
        raise KioskdError("bad_settings", "fleet.toml has no [alarms] send_to.")
    failed = []
    for address in addresses:
        if await address.send("kioskd: a test", f"{actor()} is testing where alarms go."):
            say(f"{address.name} took the test.")
        else:
            failed.append(address.name)
    if failed:
        raise KioskdError("not_delivered", f"{', '.join(failed)} did not take the test.")


async def _show_alarms(desk: "Desk", everything: bool, as_json: bool) -> None:
    from kioskd.access.moments import local_time

    await desk.connected()
    if behind := desk.doors_with_news():  # Their trails say who acknowledged what there.
        await desk.collect(behind)
    found = desk.alarms(everything, limit=-1)
    if as_json:
        say(*(json.dumps(alarm._asdict()) for alarm in found))
    elif found:
        rows = (
            [a.id, local_time(a.time), a.kind, a.acknowledged_by or "", a.sentence] for a in found
        )
        print_table(["ID", "TIME", "KIND", "ACKNOWLEDGED BY", "ALARM"], rows)
    if not desk.link.connection.connected:
        raise KioskdError("no_broker", "The broker does not answer, so there may be others.")
    if not (found or as_json):
        say("No alarms.")
