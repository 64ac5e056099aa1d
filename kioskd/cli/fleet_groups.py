"""The roster's groups."""

from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.cli.at_desk import deliver, say
from kioskd.cli.fleet_people import FewerDoors, MoreDoors
from kioskd.cli.listing import print_table
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder, actor
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.fleet.desk import Desk

app = typer.Typer()


@app.command()
def groups(fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """List the groups. There is also `door:NAME` for each door."""
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        rows = [
            [
                name,
                "all" if group.doors is None else ", ".join(group.doors) or "none",
                "; ".join(group.schedule) or "any time",
            ]
            for name, group in roster.site.all_groups.items()
            if not name.startswith("door:")
        ]
    print_table(["GROUP", "DOORS", "HOURS"], rows)


@app.command()
def set_group(
    name: str,
    doors: Annotated[
        list[str] | None, typer.Option("--door", help="Replaces its doors. Repeat it for more.")
    ] = None,
    all_doors: Annotated[bool, typer.Option("--all-doors", help="Those added later too.")] = False,
    add_doors: MoreDoors = None,
    remove_doors: FewerDoors = None,
    schedule: Annotated[
        list[str] | None,
        typer.Option(help="'mon-fri 08:00-18:00', and +holidays to hold on those. Repeatable."),
    ] = None,
    any_time: Annotated[bool, typer.Option("--any-time", help="Take its hours away.")] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Make a group, or change its doors or hours. What is not given stays as it is."""
    from kioskd.fleet.edits import GroupChange
    from kioskd.fleet.standing import describe_access, listed

    if schedule and any_time:
        raise KioskdError("bad_group", "Give --schedule or --any-time, not both.")
    hours = [] if any_time else schedule or None
    change = GroupChange(name, doors or None, all_doors, add_doors or (), remove_doors or (), hours)

    async def work(desk: "Desk") -> None:
        editor = await desk.editor(actor())
        before, group = desk.roster.site, editor.set_group(change)
        access = desk.roster.site.access([group.name])
        say(f"{group.name} has {describe_access(access)}.")
        if lost := sorted(before.access([group.name]).keys() - access.keys()):
            say(f"{group.name} has lost {listed(lost)}.")

    deliver(fleet, work)


@app.command()
def remove_group(name: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Remove a group. Its members stay in the roster, and lose its doors."""
    from kioskd.fleet.standing import describe_access, listed

    async def work(desk: "Desk") -> None:
        editor, site = await desk.editor(actor()), desk.roster.site
        access = describe_access(site.access([site.group_named(name)]))
        members = editor.remove_group(name)
        say(f"Removed {name}, which gave {access} to {listed(members) or 'nobody'}.")

    deliver(fleet, work)
