"""The `kioskd` command. Each module parses, calls and prints, importing its work only when run."""

import os
import sys
from typing import Annotated

import typer

from kioskd import __version__
from kioskd.cli import console, demo, doctor, door, fleet, lab, people, records, vision
from kioskd.cli.listing import printable
from kioskd.errors import KioskdError

# Typer's own tracebacks print local variables, which can hold faces, PINs and keys.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(demo.app)
app.add_typer(door.app)
app.add_typer(doctor.app)
app.add_typer(people.app)
app.add_typer(records.app)
app.add_typer(vision.app)
app.add_typer(lab.app)
app.add_typer(fleet.app, name="fleet")
app.add_typer(console.app, name="console")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kioskd {__version__}")
        raise typer.Exit


@app.callback()
def kioskd(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Face verification for unattended doors and kiosks."""


def main() -> None:
    # Read as OpenCV loads. Our own errors say it better, and only once.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    # Names are any text, and JSON and CSV are UTF-8 whatever the locale.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        app(prog_name="kioskd")
    except (KioskdError, OSError) as error:
        sys.exit(f"kioskd: {printable(error)}")
