"""The last lines of a fleet command: who has not confirmed, and how many have."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import typer

from kioskd.cli.listing import printable

if TYPE_CHECKING:
    from kioskd.fleet.proof import Proof


def unconfirmed(proof: "Proof[Any]") -> list[str]:
    doors_by_reason = defaultdict(list)
    for door, why in sorted(proof.failed.items()):
        doors_by_reason[why].append(door)
    return [printable(f"{', '.join(doors)}: {why}") for why, doors in doors_by_reason.items()]


def report(proof: "Proof[Any]") -> None:
    """Exits 1 unless every door has confirmed."""
    for line in unconfirmed(proof):
        print(f"Not confirmed by {line}")
    print(proof)
    if not proof.complete:
        raise typer.Exit(1)
