"""Which doors have done as they were told."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from kioskd.errors import KioskdError

Answer = TypeVar("Answer")


@dataclass
class Proof(Generic[Answer]):
    confirmed: dict[str, Answer] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # door: why

    @property
    def complete(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        total = len(self.confirmed) + len(self.failed)
        return f"{len(self.confirmed)} of {total} doors confirmed"


async def at_each(doors: Sequence[str], job: Callable[[str], Awaitable[Answer]]) -> Proof[Answer]:
    """Run the job at all the doors at once."""
    proof: Proof[Answer] = Proof()

    async def attempt(door: str) -> None:
        try:
            proof.confirmed[door] = await job(door)
        except KioskdError as error:
            proof.failed[door] = str(error)

    await asyncio.gather(*map(attempt, doors))
    return proof
