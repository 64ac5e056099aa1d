"""Which doors have proved that they did as they were told."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from kioskd.errors import KioskdError

OnDoor = Callable[[str, str | None], None]  # Told of each door, and why it failed if it did.


@dataclass
class Confirmations:
    confirmed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)  # door: why

    @property
    def complete(self) -> bool:
        return not self.failed

    def among(self, doors: Sequence[str]) -> "Confirmations":
        """With no doors, all of them."""
        failed = {door: why for door, why in self.failed.items() if door in doors}
        return Confirmations(self.confirmed & set(doors), failed) if doors else self

    def __str__(self) -> str:
        total = len(self.confirmed) + len(self.failed)
        return f"{len(self.confirmed)} of {total} doors confirmed"


async def at_each(
    doors: Sequence[str], job: Callable[[str], Awaitable[object]], on_door: OnDoor | None = None
) -> Confirmations:
    """Run the job at all the doors at once."""
    confirmations = Confirmations()

    async def attempt(door: str) -> None:
        try:
            await job(door)
            confirmations.confirmed.add(door)
        except KioskdError as error:
            confirmations.failed[door] = str(error)
        if on_door:
            on_door(door, confirmations.failed.get(door))

    await asyncio.gather(*map(attempt, doors))
    return confirmations
