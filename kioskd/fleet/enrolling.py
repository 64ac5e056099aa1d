"""The desk's slow work on faces, on a thread and a connection of its own."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kioskd.fleet.roster import Roster

if TYPE_CHECKING:  # The vision stack takes half a second to load, which a revocation must not.
    from kioskd.store.enrolling import Enrolment
    from kioskd.store.templates import Templates

Value = TypeVar("Value")


class FaceWorker:
    """It keeps its gallery between calls, and stores nothing but rebuilt templates."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, "faces")

    async def from_photos(
        self, person_id: str, photos: Sequence[Path], replace: bool
    ) -> "Enrolment":
        from kioskd.store.enrolling import enrol

        return await self.run(lambda: enrol(self._templates, person_id, photos, replace))

    async def from_crops(
        self, person_id: str, crops: Sequence[bytes], replace: bool, confirmed: bool = False
    ) -> "Enrolment":
        """`confirmed` says that someone has seen them beside the person's own, and vouches."""
        from kioskd.store.enrolling import join_samples
        from kioskd.store.templates import usable_samples

        def join() -> "Enrolment":
            samples = usable_samples(self._templates.matcher, crops)
            return join_samples(self._templates, person_id, samples, replace, confirmed=confirmed)

        return await self.run(join)

    async def run(self, work: Callable[[], Value]) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if "_roster" in vars(self):
            self._roster.db.close()

    @cached_property
    def _roster(self) -> Roster:
        return Roster(self._folder)

    @cached_property
    def _templates(self) -> "Templates":
        from kioskd.store.templates import Templates

        return Templates(self._roster.people)
