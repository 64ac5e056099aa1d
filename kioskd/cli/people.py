"""One door's people, changed in its state folder. A running daemon sees each change at once."""

import os
import time
from dataclasses import replace as replaced
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.cli.details import Stated, with_details
from kioskd.cli.listing import print_enrolment, print_people, printable, warn
from kioskd.cli.options import STATE, AsJson, PersonId, Replace, StateFolder, actor
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.store.state import Store
    from kioskd.store.templates import Templates

app = typer.Typer()
people_app = typer.Typer()
app.add_typer(people_app, name="people")


def _after_a_name(context: typer.Context, photos: list[Path] | None) -> list[Path] | None:
    first = context.params.get("person_id", "")
    if photos and "." in first and os.path.isfile(first):  # noqa: PTH113
        raise KioskdError("bad_person", f"{first} is a file. Name the person before the photos.")
    return photos


Photos = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="IMAGE...",
        callback=_after_a_name,
        help="Photos, or folders of them. None for card and PIN.",
    ),
]


@app.command()
@with_details
def enroll(
    stated: Stated,
    person_id: PersonId,
    state: StateFolder,
    photos: Photos = None,
    replace: Replace = False,
) -> None:
    """Enrol a person from photos, or add samples to someone enrolled."""
    began_s = time.time()
    from kioskd.store.state import Store
    from kioskd.store.templates import Templates

    stated.require_a_way_in(bool(photos))
    with Store(state, create=True) as store:
        _enrol(store, Templates(store.people), person_id, photos or [], stated, replace, began_s)


@app.command("import")
@with_details
def import_folder(
    stated: Stated,
    folder: Annotated[Path, typer.Argument(help="Holds one folder of photos for each person.")],
    state: StateFolder,
    replace: Replace = False,
) -> None:
    """Enrol one sub-folder a person, under its name. Reports each refusal and carries on."""
    began_s = time.time()
    from kioskd.access.people import new_person
    from kioskd.imaging.photos import albums_in
    from kioskd.store.database import STORAGE_CODES
    from kioskd.store.names import Names
    from kioskd.store.state import Store
    from kioskd.store.templates import Templates

    albums = albums_in(folder)
    if stated.name or stated.card or stated.pin or stated.duress_pin:
        raise KioskdError("bad_person", "A name, card or PIN is one person's: use `people update`.")
    enrolled = 0
    with Store(state, create=True) as store:
        templates, names = Templates(store.people), Names(store.people)
        for album in albums:
            try:
                person_id = new_person(album.name).id
                names.refuse_respelt(person_id)
                store.people.refuse_if_removed(person_id)
                _enrol(store, templates, person_id, [album], stated, replace, began_s)
                enrolled += 1
            except (KioskdError, OSError) as error:
                if getattr(error, "code", None) in STORAGE_CODES:
                    raise
                warn(f"Refused {album.name}: {error}")
    print(f"{enrolled} of {len(albums)} people enrolled.")
    raise typer.Exit(0 if enrolled == len(albums) > 0 else 1)


@people_app.callback(invoke_without_command=True)
def people(
    context: typer.Context, state: Annotated[Path | None, STATE] = None, as_json: AsJson = False
) -> None:
    """List a door's people, or change or remove one."""
    if state and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"state": state, "as_json": as_json}}
    elif state:
        list_people(state, as_json)
    elif not context.invoked_subcommand:
        context.fail("Missing option '--state'.")


@people_app.command("list")
def list_people(state: StateFolder, as_json: AsJson = False) -> None:
    """List everyone enrolled."""
    from kioskd.store.state import Store

    with Store(state, read_only=True) as store:
        print_people(store.people.summaries(), as_json)


@people_app.command()
@with_details
def update(stated: Stated, person_id: PersonId, state: StateFolder) -> None:
    """Change a person's rules, card or PIN. No photos are needed."""
    from kioskd.store.names import find_person
    from kioskd.store.state import LOCAL, Store

    with Store(state) as store:
        person_id = find_person(store.people, person_id)
        store.change(stated.change_to(person_id, store.credentials.salt), LOCAL, actor())
    print(printable(f"Updated {person_id}."))


@people_app.command()
def remove(person_id: PersonId, state: StateFolder) -> None:
    """Erase a person and their face data."""
    from kioskd.store.names import find_person
    from kioskd.store.state import LOCAL, Store

    with Store(state) as store:
        person_id = store.people.require(find_person(store.people, person_id)).id
        store.remove(person_id, LOCAL, actor=actor())
    print(printable(f"Removed {person_id}."))


def _enrol(
    store: "Store",
    templates: "Templates",
    person_id: str,
    photos: list[Path],
    stated: Stated,
    replace: bool,
    began_s: float,
) -> None:
    from kioskd.store.enrolling import enrol
    from kioskd.store.state import LOCAL

    change = stated.change_to(person_id, store.credentials.salt)
    enrolment = enrol(templates, person_id, photos, replace)
    store.change(replaced(change, faces=enrolment.faces, began_s=began_s), LOCAL, actor())
    print_enrolment(person_id, enrolment)
