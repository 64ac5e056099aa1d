"""What every fleet command shares: opening the desk, and ending with the doors' confirmations."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from kioskd.cli.listing import printable, warn
from kioskd.cli.options import actor

if TYPE_CHECKING:
    from kioskd.fleet.confirmations import Confirmations
    from kioskd.fleet.desk import Desk

Value = TypeVar("Value")
PROGRESS_AFTER_S = 1


def at_desk(folder: Path, work: Callable[["Desk"], Awaitable[Value]]) -> Value:
    from kioskd.fleet.desk import Desk

    async def opened() -> Value:
        async with Desk(folder, warn) as desk:
            return await work(desk)

    return asyncio.run(opened())


def deliver(folder: Path, change: Callable[["Desk"], Awaitable[object]]) -> None:
    """Save a change, then sync every door."""

    async def work(desk: "Desk") -> "Confirmations":
        await change(desk)
        return await sync_doors(desk)

    report(at_desk(folder, work))


async def sync_doors(
    desk: "Desk", doors: Sequence[str] = (), prune: bool = False, without: Sequence[str] = ()
) -> "Confirmations":
    """On a terminal, a long one shows how far it has got."""
    done: list[str] = []
    syncing = asyncio.create_task(
        desk.sync(actor(), doors, prune, without, lambda door, _: done.append(door))
    )
    if sys.stderr.isatty() and (await asyncio.wait([syncing], timeout=PROGRESS_AFTER_S))[1]:
        from rich.console import Console

        total = len(doors or desk.roster.doors())
        with Console(stderr=True).status("Syncing") as status:
            while (await asyncio.wait([syncing], timeout=0.2))[1]:
                sent = desk.link.commands_sent
                status.update(f"Syncing: {len(done)} of {total} doors done, {sent:,} commands sent")
    return await syncing


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), flush=True)


def unconfirmed(confirmations: "Confirmations") -> list[str]:
    doors_by_reason = defaultdict(list)
    for door, why in sorted(confirmations.failed.items()):
        doors_by_reason[why].append(door)
    return [f"{', '.join(doors)}: {why}" for why, doors in doors_by_reason.items()]


def show(confirmations: "Confirmations") -> None:
    say(*(f"Not confirmed by {line}" for line in unconfirmed(confirmations)), str(confirmations))


def report(confirmations: "Confirmations") -> None:
    """Exits 1 unless every door has confirmed."""
    show(confirmations)
    if not confirmations.complete:
        raise typer.Exit(1)
