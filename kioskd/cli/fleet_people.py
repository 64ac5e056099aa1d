"""The roster's people. Each change is saved first, then delivered, and ends with its proof."""

import time
from dataclasses import replace as replaced
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.cli.at_desk import at_desk, deliver, report, say
from kioskd.cli.details import Stated, with_details
from kioskd.cli.listing import print_enrolment, print_people, printable, warn
from kioskd.cli.options import DEFAULT_FLEET, AsJson, FleetFolder, PersonId, Replace, actor
from kioskd.cli.people import Photos
from kioskd.cli.preview import can_ask, vouched_for
from kioskd.cli.records import NewFile
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.fleet.confirmations import Confirmations
    from kioskd.fleet.desk import Desk
    from kioskd.store.changes import PersonChange
    from kioskd.store.enrolling import Enrolment

app = typer.Typer()

Doors = Annotated[
    list[str] | None, typer.Option("--door", help="Short for --group door:NAME. Repeatable.")
]
MoreDoors = Annotated[
    list[str] | None, typer.Option("--add-door", help="Keeps their other doors. Repeatable.")
]
FewerDoors = Annotated[list[str] | None, typer.Option("--remove-door", help="Repeatable.")]


@app.command()
@with_details
def enroll(
    stated: Stated,
    person_id: PersonId,
    photos: Photos = None,
    camera: Annotated[
        str | None, typer.Option(metavar="DOOR", help="Take the samples at this door's camera.")
    ] = None,
    doors: Doors = None,
    add_doors: MoreDoors = None,
    replace: Replace = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Enrol a person at the doors of their groups, or add samples to someone enrolled."""
    began_s = time.time()  # First, so that a revocation made from now on wins.
    if photos and camera:
        raise KioskdError("bad_command", "Give photos or --camera, not both.")

    async def work(desk: "Desk") -> None:
        from kioskd.fleet.edits import Editor
        from kioskd.store.people import Faces

        keeps_face = desk.roster.people.stamp(person_id).faces and not replace
        stated.require_a_way_in(bool(photos or camera or keeps_face))
        change = replaced(_change(desk, person_id, stated, doors, add_doors), began_s=began_s)
        Editor(desk.roster, actor()).check_person(replaced(change, faces=Faces()))
        enrolment = await sampled(desk, person_id, photos or [], camera, replace)
        standing = await desk.change_person(actor(), replaced(change, faces=enrolment.faces))
        print_enrolment(person_id, enrolment)
        say(*standing.sentences)
        if not standing.person.consent:
            warn("No consent is on record: add it with `fleet update --consent`.")

    deliver(fleet, work)


@app.command()
@with_details
def adopt(
    stated: Stated,
    person_id: PersonId,
    source: Annotated[str, typer.Option("--from", metavar="DOOR", help="Where they are enrolled.")],
    doors: Doors = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Take someone who was enrolled at one door into the roster."""
    began_s = time.time()

    async def work(desk: "Desk") -> None:
        change = _change(desk, person_id, stated, doors)
        details, crops = await desk.record_at(actor(), source, person_id)
        enrolment = await desk.faces.from_crops(person_id, crops, replace=False)
        fields = {**({} if desk.roster.people.get(person_id) else details), **change.fields}
        change = replaced(change, fields=fields, faces=enrolment.faces, began_s=began_s)
        standing = await desk.change_person(actor(), change)
        print_enrolment(person_id, enrolment)
        say(*standing.sentences)

    deliver(fleet, work)


@app.command()
@with_details
def update(
    stated: Stated,
    person_id: PersonId,
    doors: Doors = None,
    add_doors: MoreDoors = None,
    remove_doors: FewerDoors = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Change a person's groups, rules, card or PIN. What is not given stays as it is."""

    async def work(desk: "Desk") -> None:
        from kioskd.store.names import find_person

        who = find_person(desk.roster.people, person_id)
        change = _change(desk, who, stated, doors, add_doors, remove_doors)
        standing = await desk.change_person(actor(), change)
        say(*standing.sentences)
        if kept := [door for door in remove_doors or () if door in standing.doors]:
            warn(f"Another of their groups still gives them {', '.join(kept)}.")

    deliver(fleet, work)


@app.command()
def revoke(person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Erase a person from the roster and every door. Run it again until all have confirmed."""

    async def work(desk: "Desk") -> None:
        say(f"Revoked {(who := await desk.revoke(actor(), person_id))}.")
        if (names := desk.roster.names).of(who):
            warn(f"The log shows their name for {names.kept_days} days, or until `fleet erase`.")

    deliver(fleet, work)


@app.command()
def erase(person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Revoke a person if need be, and erase the name that is kept for auditors."""

    async def work(desk: "Desk") -> None:
        say(f"Erased {await desk.erase(actor(), person_id)}. That id stays in the audit trails.")

    deliver(fleet, work)


@app.command()
def unlearn(person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Have every door drop the samples that it has learned of a person. Their enrolment stays."""
    from kioskd.store.names import find_person

    deliver(
        fleet, lambda desk: desk.forget_learned(actor(), find_person(desk.roster.people, person_id))
    )


@app.command()
def people(
    words: Annotated[str | None, typer.Argument(help="Part of an id or a name.")] = None,
    door: Annotated[str | None, typer.Option(help="Ask this door, not the roster.")] = None,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """List or search the roster's people, or those whom one door holds."""
    from kioskd.fleet.roster import Roster
    from kioskd.store.names import has_words

    if door:
        found = at_desk(fleet, lambda desk: desk.people_at(door))
    else:
        with Roster(fleet) as roster:
            found = roster.people.summaries()
    if words:
        found = [each for each in found if has_words(f"{each['id']} {each['name'] or ''}", words)]
        if not found:
            raise KioskdError("unknown_person", f"Nobody's id or name has {words!r} in it.")
    print_people(found, as_json)


@app.command()
def export(person_id: PersonId, file: NewFile, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Write a ZIP file of a person's record, face crops and events at every door."""
    from kioskd.fleet.search import Search
    from kioskd.store.export import write_export
    from kioskd.store.files import new_private_file

    async def work(desk: "Desk") -> "Confirmations":
        collected, roster = await desk.collect(), desk.roster
        who = desk.person_in_log(person_id)
        changes = [entry._asdict() for entry in roster.trail.newest(person=who)]
        with new_private_file(file) as opened:
            write_export(roster.people, who, roster.log.newest(None, Search(who)), opened, changes)
        return collected

    collected = at_desk(fleet, work)
    print(printable(f"Wrote {file}."))
    report(collected)


@app.command()
def block_card(number: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Take a lost card from its holder, and refuse it at every door and in every import."""
    from kioskd.access.credentials import card_digests

    async def work(desk: "Desk") -> None:
        holder = (await desk.editor(actor())).block_card(*card_digests(number))
        say(f"Blocked the card of {holder}." if holder else "Blocked. Nobody held that card.")

    deliver(fleet, work)


@app.command()
def unblock_card(number: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Take a card off the block list. It opens nothing until it is given to someone."""
    from kioskd.access.credentials import card_digests

    async def work(desk: "Desk") -> None:
        (await desk.editor(actor())).unblock_card(*card_digests(number))

    deliver(fleet, work)


def _change(
    desk: "Desk",
    person_id: str,
    stated: Stated,
    doors: list[str] | None,
    more: list[str] | None = None,
    fewer: list[str] | None = None,
) -> "PersonChange":
    from kioskd.fleet.site_rules import door_group

    def joined(groups: list[str] | None, doors: list[str] | None) -> list[str]:
        return [*(groups or ()), *map(door_group, doors or ())]

    desk.roster.site.require_doors([*(doors or ()), *(more or ())])
    stated = replaced(
        stated,
        groups=joined(stated.groups, doors),
        add_groups=joined(stated.add_groups, more),
        remove_groups=joined(stated.remove_groups, fewer),
    )
    return stated.change_to(person_id, desk.roster.credentials.salt)


async def sampled(
    desk: "Desk", person_id: str, photos: list[Path], camera: str | None, replace: bool
) -> "Enrolment":
    """At a terminal, whoever is enrolling sees what a camera took, and any face in doubt."""
    from kioskd.access.enrolment import DoubtfulFacesError

    known = [] if replace else desk.roster.people.crops(person_id)
    try:
        if not camera:
            return await desk.faces.from_photos(person_id, photos, replace)
        warn(f"Waiting for {person_id} to look at the camera of {camera}...")
        crops = await desk.capture(actor(), camera)
        enrolment = await desk.faces.from_crops(person_id, crops, replace)
        if can_ask() and not vouched_for(printable(f"Is this {person_id}?"), known, crops):
            raise KioskdError("not_confirmed", "Nothing was kept.")
        return enrolment
    except DoubtfulFacesError as doubt:
        crops = [sample.crop for sample in doubt.samples]
        question = printable(f"{doubt} Are all these {person_id} even so?")
        if not (can_ask() and vouched_for(question, known, crops)):
            raise
        return await desk.faces.from_crops(person_id, crops, replace, confirmed=True)
