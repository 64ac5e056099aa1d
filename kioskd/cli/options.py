"""Options and arguments that several commands share."""

import getpass
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kioskd.errors import KioskdError

DEFAULT_FLEET = Path("fleet")
if TYPE_CHECKING:
    from kioskd.lab.drawings import Drawings

Draw = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", file_okay=False, help="Save each picture here, with its faces marked."
    ),
]
Stages = Annotated[bool, typer.Option("--stages", help="With --draw, add a sheet of the steps.")]


def _clean_id(text: str | None) -> str | None:
    from kioskd.access.people import clean_name

    try:
        return None if text is None else clean_name(text)
    except ValueError as error:
        raise KioskdError("bad_person", f"A person's id {error}.") from error


def actor() -> str:
    """Who is typing, for the audit trails."""
    name = os.environ.get("KIOSKD_ACTOR", "").strip()
    if not name:
        user = os.environ.get("SUDO_USER") or f"uid {os.getuid()}"
        with suppress(KeyError, OSError):
            user = os.environ.get("SUDO_USER") or getpass.getuser()
        name = f"{user}@{socket.gethostname()}"
    return _clean_id(name[:100]) or ""


STATE = typer.Option("--state", envvar="KIOSKD_STATE", help="The door's state folder.")
StateFolder = Annotated[Path, STATE]
FleetFolder = Annotated[
    Path, typer.Option("--fleet", envvar="KIOSKD_FLEET", help="The folder made by `fleet init`.")
]
PersonId = Annotated[
    str, typer.Argument(metavar="PERSON", callback=_clean_id, help="Any name or number.")
]
OnlyPerson = Annotated[
    str | None,
    typer.Option("--person", callback=_clean_id, help="Only this person's: an id or a name."),
]
OnlyDoors = Annotated[
    list[str] | None, typer.Option("--door", help="Only this door. Repeat it for more.")
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Drop the samples that they have, instead of adding.")
]
AsJson = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="CSV for a spreadsheet.")]
Last = Annotated[
    int | None,
    typer.Option(
        "--last", "-n", min=0, max=2**31, help="How many events: 50 as text, all as JSON or CSV."
    ),
]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new events.")]


def drawings_in(folder: Path | None, stages: bool) -> "Drawings | None":
    from kioskd.lab.drawings import Drawings

    if stages and not folder:
        raise typer.BadParameter("It needs --draw DIR to save to.", param_hint="--stages")
    return Drawings(folder, stages) if folder else None
