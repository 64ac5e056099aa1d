"""The options that save pictures of what was found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from kioskd.lab.drawings import Drawings

Draw = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", file_okay=False, help="Save each picture here, with its faces marked."
    ),
]
Stages = Annotated[bool, typer.Option("--stages", help="With --draw, add a sheet of the steps.")]


def drawings_in(folder: Path | None, stages: bool) -> "Drawings | None":
    from kioskd.lab.drawings import Drawings

    if stages and not folder:
        raise typer.BadParameter("It needs --draw DIR to save to.", param_hint="--stages")
    return Drawings(folder, stages) if folder else None
