"""The roster's people. Each change is saved first, then delivered, and ends with its proof."""

from dataclasses import replace as replaced
from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.cli.details import Stated, with_details
from kioskd.cli.fleet_output import report
from kioskd.cli.listing import print_enrolment, print_people, printable, warn
from kioskd.cli.options import DEFAULT_FLEET, AsJson, FleetFolder, PersonId, Replace
from kioskd.cli.people import Photos
from kioskd.cli.records import NewFile
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.access.people import Person
    from kioskd.fleet.desk import Desk

app = typer.Typer()

Doors = Annotated[
    list[str] | None, typer.Option("--door", help="Short for --group door:NAME. Repeatable.")
]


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
    replace: Replace = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Enrol a person at the doors of their groups: at every door, if none is given."""
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.groups import new_member
    from kioskd.mqtt.commands import Capture
    from kioskd.mqtt.messages import Captured
    from kioskd.store.enrolling import enrol, join_samples
    from kioskd.store.templates import Templates, usable_samples

    if photos and camera:
        raise KioskdError("bad_command", "Give photos or --camera, not both.")
    with Desk(fleet) as desk:
        people = desk.roster.people
        keeps_face = people.holding(person_id).faces and not replace
        stated.require_a_way_in(bool(photos or camera or keeps_face))
        version = people.next_version(person_id)  # Taken first, so a revocation meanwhile wins.
        person = _changed(desk, people.get(person_id) or new_member(person_id), stated, doors)
        templates = Templates(people)
        if camera:
            warn(f"Waiting for {person_id} to look at the camera of {camera}...")
            crops = desk.fetch(camera, Capture(), Captured).crops
            samples = usable_samples(templates.matcher, crops)
            enrolment = join_samples(templates, person_id, samples, replace)
        else:
            enrolment = enrol(templates, person_id, photos or [], replace)
        desk.roster.put(person, enrolment.faces, version)
        print_enrolment(person_id, enrolment)
        if not person.consent:
            warn("No consent is on record: add it with `fleet update --consent`.")
        report(desk.deliver(person_id))


@app.command()
@with_details
def adopt(
    stated: Stated,
    person_id: PersonId,
    source: Annotated[str, typer.Option("--from", metavar="DOOR", help="Where they are enrolled.")],
    doors: Doors = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Take someone who was enrolled at one door into the roster, and give them the others."""
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.groups import ALL_DOORS
    from kioskd.mqtt.commands import Export
    from kioskd.mqtt.messages import Exported
    from kioskd.store.enrolling import join_samples
    from kioskd.store.templates import Templates, usable_samples

    with Desk(fleet) as desk:
        people = desk.roster.people
        people.refuse_if_removed(person_id)
        version = people.next_version(person_id)
        found = desk.fetch(source, Export(person=person_id), Exported)
        # The door has no say in who they are, or in which doors they get.
        newcomer = found.person.changed(id=person_id, groups=[ALL_DOORS], group_schedule=())
        person = _changed(desk, people.get(person_id) or newcomer, stated, doors)
        templates = Templates(people)
        samples = usable_samples(templates.matcher, found.crops)
        enrolment = join_samples(templates, person_id, samples, replace=False)
        desk.roster.put(person, enrolment.faces, version)
        print_enrolment(person_id, enrolment)
        report(desk.deliver(person_id))


@app.command()
@with_details
def update(
    stated: Stated, person_id: PersonId, doors: Doors = None, fleet: FleetFolder = DEFAULT_FLEET
) -> None:
    """Change a person's groups, rules, card or PIN. No photos are needed."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        version = desk.roster.people.next_version(person_id)
        person = _changed(desk, desk.roster.people.require(person_id), stated, doors)
        desk.roster.put(person, None, version)
        report(desk.deliver(person_id))


@app.command()
def revoke(person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Erase a person from the roster and every door. Run it again until all have confirmed."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        report(desk.revoke(person_id))


@app.command()
def people(
    door: Annotated[str | None, typer.Option(help="Ask this door, not the roster.")] = None,
    as_json: AsJson = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """List the roster's people, or those whom one door holds."""
    if door:
        from kioskd.fleet.desk import Desk

        with Desk(fleet) as desk:
            print_people(desk.people_at(door), as_json)
    else:
        from kioskd.fleet.roster import Roster

        with Roster(fleet) as roster:
            print_people(roster.people.summaries(), as_json)


@app.command()
def export(person_id: PersonId, file: NewFile, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Write a ZIP file of a person's record, face crops and events at every door."""
    from kioskd.fleet.desk import Desk
    from kioskd.store.export import export_person

    with Desk(fleet) as desk:
        proof = desk.collect()
        export_person(desk.roster.people, person_id, desk.roster.log.newest(None, person_id), file)
    print(printable(f"Wrote {file}."))
    report(proof)


def _changed(desk: "Desk", person: "Person", stated: Stated, doors: list[str] | None) -> "Person":
    from kioskd.fleet.groups import door_group

    desk.roster.require_doors(doors or [])
    groups = [*(stated.groups or ()), *map(door_group, doors or ())]
    return replaced(stated, groups=groups).applied_to(person, desk.roster.holders.salt)
