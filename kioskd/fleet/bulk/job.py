"""An uploaded staff list on its way in: tried on a copy of the roster, and then applied."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import IO

from kioskd.errors import KioskdError
from kioskd.fleet.bulk.album import ZipAlbum
from kioskd.fleet.bulk.cells import Reading
from kioskd.fleet.bulk.importer import Importer, RowResult
from kioskd.fleet.bulk.sheet import Sheet, columns_of, parse_sheet
from kioskd.fleet.desk import Desk
from kioskd.fleet.edits import Editor
from kioskd.fleet.roster import Roster


@dataclass
class Run:
    sheet: Sheet
    renamed: Mapping[str, str]
    reading: Reading
    consent: str | None
    dry: bool = True
    results: list[RowResult] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    ended: bool = False
    problem: str | None = None  # Why it stopped short

    @property
    def still_in(self) -> list[str]:
        return list(dict.fromkeys(who for result in self.results for who in result.still_in))


class Upload:
    """The list stays in memory and the photos in a file with no name, so a kill leaves neither."""

    def __init__(self, name: str, content: bytes, photos: IO[bytes] | None) -> None:
        self.name, self._content, self._photos = name, content, photos
        self.columns = columns_of(name, content)
        self.album = ZipAlbum(photos)

    def close(self) -> None:
        self._content = b""
        if self._photos:
            self._photos.close()

    def trial(self, renamed: Mapping[str, str], reading: Reading, consent: str | None) -> Run:
        return Run(parse_sheet(self.name, self._content, renamed), renamed, reading, consent)

    async def carry_out(self, desk: Desk, actor: str, run: Run, on_row: Callable[[], None]) -> None:
        """A row at a time on the faces' thread, so that reception can enrol meanwhile."""
        results = self._results(desk, actor, run)
        try:
            while result := await desk.faces.run(lambda: next(results, None)):
                run.results.append(result)
                run.counts[result.result] += 1
                on_row()
        except KioskdError as error:
            run.problem = str(error)
        except BaseException:
            run.problem = "It was cut short."
            raise
        finally:
            await desk.faces.run(results.close)
            run.ended = True
            on_row()

    def _results(self, desk: Desk, actor: str, run: Run) -> Generator[RowResult, None, None]:
        with Roster(desk.roster.folder) as roster:
            if run.dry:  # On a copy, so it meets the same refusals as the real run.
                roster.db.use_private_copy()
            importer = Importer(Editor(roster, actor), self.album, run.reading, run.consent)
            with roster.db.flushed_at_end(), closing(importer.run(run.sheet.rows)) as results:
                yield from results
