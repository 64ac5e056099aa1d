"""Events for a spreadsheet, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, TextIO

from kioskd.text import printable

if TYPE_CHECKING:  # Every command loads this module.
    from kioskd.store.audit import Event

EVENT_COLUMNS = (
    *("time", "door", "seq", "kind", "decision", "reason", "person", "method", "other_faces"),
    *("shadow", "by", "detail", "trail", "actor"),
    *("name", "local_time", "direction", "zone", "reader"),
)
_TIMES = ("time", "local_time")
_TIME = re.compile(r"\d{4}-[\d:.T +-]+")
_NOT_TEXT = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20\d.']|[\t\r]")
# A spreadsheet in another locale splits cells at these, whatever the quotes say.
_INNER_FORMULA = re.compile(r"(?<=[;|])(?=[\s\"]*[-=+@\uff1d\uff0b\uff0d\uff20])")


class EventCsv:
    def __init__(self, file: TextIO) -> None:
        self._plain = csv.writer(file)
        self._quoting = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        file.write("\ufeff")  # Excel reads UTF-8 only with this mark.
        self._plain.writerow(EVENT_COLUMNS)

    def write(self, events: Iterable["Event"]) -> None:
        for row in map(_row, events):
            splits = any(";" in cell for cell in row if isinstance(cell, str))
            (self._quoting if splits else self._plain).writerow(row)


def _row(event: "Event") -> list[object]:
    return [
        _as_text(cell) if isinstance(cell, str) and not _is_time(column, cell) else cell
        for column, cell in zip(EVENT_COLUMNS, map(event.get, EVENT_COLUMNS), strict=True)
    ]


def _is_time(column: str, cell: str) -> bool:
    return column in _TIMES and bool(_TIME.fullmatch(cell))


@lru_cache(4096)
def _as_text(cell: str) -> str:
    """A spreadsheet would run `=…` as a formula, and read the id 007 as the number 7."""
    cell = _INNER_FORMULA.sub("'", printable(cell))
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
