"""Enrolling a whole staff list."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kioskd.cli.fleet_output import report
from kioskd.cli.listing import printable, warn
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder

if TYPE_CHECKING:
    from kioskd.fleet.bulk.importer import Outcome

app = typer.Typer()


@app.command("import")
def import_list(
    staff_list: Annotated[Path, typer.Argument(metavar="CSV", help="One person a row.")],
    photos: Annotated[Path, typer.Argument(help="Holds ID.jpg, or a folder ID, for each person.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=FIELD", help="What a column holds. HEADING= ignores it."),
    ] = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date like 01/02/2027.")
    ] = None,
    consent: Annotated[
        str | None, typer.Option(help="How new people consented, where the list does not say.")
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Enrol and update the people in a CSV file. A refused row does not stop the others."""
    from kioskd.fleet.bulk.sheet import read_sheet

    if any("=" not in pair for pair in column or ()):
        raise typer.BadParameter("Write it like 'Badge no=card'.", param_hint="--column")
    sheet = read_sheet(staff_list, dict(pair.rsplit("=", 1) for pair in column or ()))
    if sheet.ignored_headings:
        warn(f"Ignoring these columns: {', '.join(sheet.ignored_headings)}.")
    if not any("groups" in row.cells for row in sheet.rows):
        warn("There is no groups column, so new people get every door.")

    from kioskd.fleet.bulk.album import Album
    from kioskd.fleet.bulk.importer import Importer
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        if dry_run:  # On a copy, so it meets the same refusals as the real run.
            roster.db.warm_up()
        outcomes = Importer(roster, Album(photos), dates, consent).run(sheet.rows)
        with roster.db.flushed_at_end():
            counts = _print_outcomes(outcomes, len(sheet.rows))
    summary = ", ".join(f"{count} {result}" for result, count in sorted(counts.items()))
    print(f"Dry run, so nothing was changed: {summary}." if dry_run else f"{summary}.")
    if not dry_run:
        with Desk(fleet) as desk:
            report(desk.sync())
    raise typer.Exit(1 if counts["refused"] else 0)


def _print_outcomes(outcomes: Iterable["Outcome"], total: int) -> Counter[str]:
    from rich.console import Console
    from rich.progress import Progress

    counts: Counter[str] = Counter()
    console = Console(stderr=True)
    # Lines go above the bar only if they are bound for the terminal, and not for a file.
    with Progress(
        console=console, redirect_stdout=sys.stdout.isatty(), disable=not console.is_terminal
    ) as progress:
        for row, result, remarks in progress.track(outcomes, total, description="Importing"):
            counts[result] += 1
            if remarks:
                who = row.cells.get("id", "")[:80]
                print(printable(f"Line {row.line} ({who}) {result}: {' '.join(remarks)}"))
    return counts
