"""The roster's groups."""

from typing import Annotated

import typer

from kioskd.cli.fleet_output import report
from kioskd.cli.listing import print_table
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder
from kioskd.errors import KioskdError

app = typer.Typer()


@app.command()
def groups(fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """List the groups. There is also `door:NAME` for each door."""
    from kioskd.fleet.groups import built_in
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        rows = [
            [name, ", ".join(group.doors or ["all"]), "; ".join(group.schedule) or "any time"]
            for name, group in (built_in([]) | roster.groups()).items()
        ]
    print_table(["GROUP", "DOORS", "HOURS"], rows)


@app.command()
def set_group(
    name: str,
    doors: Annotated[list[str] | None, typer.Option("--door", help="Repeat it for more.")] = None,
    all_doors: Annotated[bool, typer.Option("--all-doors", help="Those added later too.")] = False,
    schedule: Annotated[
        list[str] | None, typer.Option(help="'mon-fri 08:00-18:00'. Repeatable; none is any time.")
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Make a group, or replace its doors and hours."""
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.groups import Group
    from kioskd.validation import checked

    if bool(doors) == all_doors:
        raise KioskdError("bad_group", "Give either --door, once for each, or --all-doors.")
    fields = {"name": name, "doors": doors or None, "schedule": schedule or ()}
    with Desk(fleet) as desk:
        desk.roster.set_group(checked(Group, fields, "bad_group"))
        report(desk.sync())


@app.command()
def remove_group(name: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Remove a group. Its members stay in the roster, and lose its doors."""
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        desk.roster.remove_group(name)
        report(desk.sync())
