"""Backing up the desk, restoring it, and recovering from its loss."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from kioskd.cli.at_desk import say
from kioskd.cli.listing import warn
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder, actor
from kioskd.cli.provision import install_broker
from kioskd.cli.records import BackupFile, NewFile

app = typer.Typer()


@app.command()
def backup(
    file: NewFile,
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="With a passphrase: asked for, or $KIOSKD_PASSPHRASE.")
    ] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Copy the roster, the log, the keys and the certificates to one file."""
    from kioskd.fleet.backup import back_up

    back_up(fleet, file, _passphrase(twice=sys.stdin.isatty()) if encrypt else None)
    care = (
        "Without the passphrase it is lost."
        if encrypt
        else "It holds face data and the keys to every door: guard it."
    )
    say(f"Wrote {file}. {care}")


@app.command()
def restore(file: BackupFile, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Unpack a backup as a new fleet folder."""
    from kioskd.fleet.backup import restore

    restore(file, fleet, _passphrase)
    say(
        f"Restored {fleet}. `kioskd fleet sync` learns from the doors what has changed since.",
        "If the old desk was lost or stolen, run `kioskd fleet recover`: its keys still work.",
    )


@app.command()
def recover(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A backup to restore first.")
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """After a lost desk: keep the roster and the log, and replace every key and certificate."""
    from kioskd.fleet.backup import restore
    from kioskd.fleet.recovery import recover

    if file:
        restore(file, fleet, _passphrase)
    done = asyncio.run(recover(fleet, actor(), warn))
    say(f"Retired {', '.join(done.retired)}. This desk now signs with {done.key}. Left to do:")
    say(f"- First, {install_broker(fleet)}")
    for door, bundle in done.bundles.items():
        why = done.still_obeying.get(door)
        urgency = f"STILL OBEYS THE OLD KEYS ({why})" if why else "has dropped the old keys"
        say(f"- {door} {urgency}. There: sudo deploy/install.sh --new-authority {bundle}")
    say(
        "- Give Home Assistant a new `fleet bridge`.",
        "- Give other systems new keys, with `fleet add-key`.",
        "- Change the PINs, whose digests the lost desk holds. Then sync, and back up.",
    )


def _passphrase(twice: bool = False) -> str:
    given = os.environ.get("KIOSKD_PASSPHRASE")
    return given or typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True)
