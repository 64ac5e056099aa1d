"""Enrolling a whole staff list."""

import sys
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kioskd.cli.at_desk import at_desk, say, show, sync_doors
from kioskd.cli.listing import warn
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder, actor

if TYPE_CHECKING:
    from kioskd.fleet.bulk.importer import RowResult

app = typer.Typer()


@app.command("import")
def import_list(
    staff_list: Annotated[
        Path, typer.Argument(metavar="LIST", help="A CSV file or a workbook: one person a row.")
    ],
    photos: Annotated[Path, typer.Argument(help="Holds ID.jpg, or a folder ID, for each person.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=FIELD", help="What a column holds. HEADING= ignores it."),
    ] = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read a date like 01/02/2027.")
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD=active|suspended", help="What a word of status means."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1250, if it is misread.")] = None,
    consent: Annotated[
        str | None, typer.Option(help="How new people consented, where the list does not say.")
    ] = None,
    trust_list: Annotated[
        bool, typer.Option("--trust-list", help="Let it widen limits from before the upgrade.")
    ] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Enrol and update the people in a staff list. It never lifts a suspension or a block."""
    from kioskd.fleet.bulk.cells import Reading
    from kioskd.fleet.bulk.sheet import read_sheet
    from kioskd.store.names import searchable

    meanings = _pairs(status, "--status", "Seconded=active")
    if set(meanings.values()) - {"active", "suspended"}:
        raise typer.BadParameter("A word is active or suspended.", param_hint="--status")
    reading = Reading(dates, {searchable(word): it == "suspended" for word, it in meanings.items()})
    sheet = read_sheet(staff_list, _pairs(column, "--column", "Badge no=card"), encoding)
    if sheet.encoding:
        cells = (cell for row in sheet.rows for cell in row.cells.values() if not cell.isascii())
        sample = ", ".join(cell[:40] for cell in islice(cells, 3))
        warn(f"Read as {sheet.encoding}: {sample}. If that looks wrong, give --encoding.")
    if sheet.ignored_headings:
        warn(f"Ignoring these columns: {', '.join(sheet.ignored_headings)}.")

    from kioskd.fleet.bulk.album import Album
    from kioskd.fleet.bulk.importer import Importer
    from kioskd.fleet.edits import Editor
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        if dry_run:  # On a copy, so it meets the same refusals as the real run.
            roster.db.use_private_copy()
        importer = Importer(Editor(roster, actor()), Album(photos), reading, consent, trust_list)
        with roster.db.flushed_at_end():
            counts, still_in = _print_results(importer.run(sheet.rows), len(sheet.rows))
    summary = ", ".join(f"{count} {result}" for result, count in sorted(counts.items()))
    say(f"Dry run, so nothing was changed: {summary}." if dry_run else f"{summary}.")
    confirmations = None if dry_run else at_desk(fleet, sync_doors)
    if confirmations:
        show(confirmations)
    if still_in:  # Last, so that the doors' confirmation is not the final word.
        say(f"May have left, and CAN STILL GET IN: {', '.join(dict.fromkeys(still_in))}")
    raise typer.Exit(1 if counts["refused"] or (confirmations and confirmations.failed) else 0)


def _pairs(given: list[str] | None, option: str, example: str) -> dict[str, str]:
    if any("=" not in pair for pair in given or ()):
        raise typer.BadParameter(f"Write it like '{example}'.", param_hint=option)
    return dict(pair.rsplit("=", 1) for pair in given or ())


def _print_results(results: Iterable["RowResult"], total: int) -> tuple[Counter[str], list[str]]:
    from rich.console import Console
    from rich.progress import Progress

    from kioskd.fleet.trail import describe

    counts: Counter[str] = Counter()
    still_in: list[str] = []
    console = Console(stderr=True)
    # Lines go above the bar only if they are bound for the terminal, and not for a file.
    with Progress(
        console=console, redirect_stdout=sys.stdout.isatty(), disable=not console.is_terminal
    ) as progress:
        for row, result, changes, remarks, leavers in progress.track(
            results, total, description="Importing"
        ):
            counts[result] += 1
            still_in += leavers
            changes = {key: change for key, change in changes.items() if key != "enrolled"}
            lead = "Applied even so: " if result == "refused" else ""
            difference = [f"{lead}{describe(changes)}."] if changes else []
            if parts := [*remarks, *difference] if lead else [*difference, *remarks]:
                say(f"Line {row.line} ({row.cells['id'][:80]}) {result}: {' '.join(parts)}")
    return counts, still_in
