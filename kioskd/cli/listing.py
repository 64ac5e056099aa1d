"""People, events and tables on a terminal, as JSON Lines, or as CSV."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kioskd.store.enrolling import Enrolment

TEXT_EVENTS = 50
EVENT_COLUMNS = (
    *("time", "door", "seq", "kind", "decision", "reason", "person", "method", "other_faces"),
    *("shadow", "by", "detail", "trail", "actor"),
)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TIME = re.compile(r"\d{4}-[\d:.T+-]+")
_NOT_TEXT = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20\d.']|[\t\r]")
# A spreadsheet in another locale splits cells at these, whatever the quotes say.
_INNER_FORMULA = re.compile(r"(?<=[;|])(?=[\s\"]*[-=+@\uff1d\uff0b\uff0d\uff20])")


def printable(text: object) -> str:
    """Text from a door or a file name cannot move the cursor, or turn the line around."""
    return _CONTROLS.sub("\ufffd", str(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns: rich takes seconds over ten thousand rows."""
    table = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [min(max(map(len, column)), 40) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_people(people: Sequence[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        for person in people:
            print(json.dumps(person))
        return
    rows = (
        [p["id"], p["name"] or "", p["samples"], ", ".join(p["groups"]), _rules(p)] for p in people
    )
    print_table(["PERSON", "NAME", "SAMPLES", "GROUPS", "RULES"], rows)


def print_enrolment(person_id: str, enrolment: "Enrolment") -> None:
    for remark in enrolment.remarks:
        warn(f"{person_id}: {remark}")
    print(printable(enrolment.sentence(person_id)))


class EventPrinter:
    def __init__(self, as_json: bool, as_csv: bool, last: int | None) -> None:
        self.limit = TEXT_EVENTS if last is None and not (as_json or as_csv) else last
        self._as_json = as_json
        self._csv = csv.writer(sys.stdout) if as_csv and not as_json else None
        self._quoting = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
        if self._csv:
            sys.stdout.write("\ufeff")  # Excel reads UTF-8 only with this mark.
            self._csv.writerow(EVENT_COLUMNS)

    def print(self, events: Iterable[dict[str, Any]]) -> None:
        if self._csv:
            for row in map(_row, events):
                splits = any(";" in cell for cell in row if isinstance(cell, str))
                (self._quoting if splits else self._csv).writerow(row)
        else:
            lines = map(json.dumps if self._as_json else _line, events)
            sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def _row(event: dict[str, Any]) -> list[object]:
    time, *rest = map(event.get, EVENT_COLUMNS)
    cells = [_as_text(cell) if isinstance(cell, str) else cell for cell in rest]
    return [time if _TIME.fullmatch(str(time)) else _as_text(str(time)), *cells]


@lru_cache(4096)
def _as_text(cell: str) -> str:
    """A spreadsheet would run `=…` as a formula, and read the id 007 as the number 7."""
    cell = _INNER_FORMULA.sub("'", printable(cell))
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _line(event: dict[str, Any]) -> str:
    what = event.get("decision") or event["kind"]
    notes = [event.get(key) for key in ("person", "reason", "detail")]
    notes += [
        event.get("by") and f"by {event['by']}",
        event.get("actor") and f"({event['actor']})",
        event.get("shadow") and "(shadow)",
    ]
    columns = [event["time"], event.get("door"), f"#{event.get('seq', '')}", f"{what!s:8}", *notes]
    return printable("  ".join(str(column) for column in columns if column)).rstrip()


def _rules(person: dict[str, Any]) -> str:
    rules = [flag for flag in ("suspended", "card", "pin") if person[flag]]
    rules += [
        f"{end} {person[f'valid_{end}']}" for end in ("from", "until") if person[f"valid_{end}"]
    ]
    return "; ".join([*rules, *person["schedule"], *person["group_schedule"]])
