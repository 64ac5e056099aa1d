"""A staff list as a personnel system or a spreadsheet saves it."""

import csv
import difflib
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kioskd.errors import KioskdError

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_LINES, MAX_LINE_CHARS = 1_100_000, 100_000  # Spreadsheets save empty rows and columns too.
MAX_TITLE_LINES = 20
DELIMITERS = ",;\t|"

OTHER_HEADINGS = {
    "id": "person, person id, employee id, employee number, employee no, staff id, staff number",
    "name": "full name, display name, employee name",
    "first_name": "given name, forename",
    "last_name": "family name, surname",
    "groups": "group, access group, access groups",
    "valid_from": "start, start date, hire date",
    "valid_until": "valid to, until, end, end date, expires, expiry, expiry date, "
    "expiration date, leaving date, termination date",
    "schedule": "access hours",
    "suspended": "disabled, blocked, inactive, terminated",
    "active": "enabled, status, employment status, employee status",
    "consent": "",
    "card": "card number, card no",
    "pin": "",
    "photo": "picture, image, photo file",
}
# If one of these were misspelt and so ignored, people would get more access than was meant.
LIMITING = ("valid_from", "valid_until", "schedule", "suspended", "active", "groups")
LIMITING_WORDS = {
    "valid_until": "end|ends|until|till|expir.*|leav(e|er|ing)|left|exit|termination|last day",
    "valid_from": "starts?|valid",
    "suspended": "suspen.*|revoked",
    "active": "active|status",
    "schedule": "schedule",
    "groups": "doors?|access",
}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by field
    misaligned: bool


class Sheet(NamedTuple):
    rows: list[Row]
    ignored_headings: list[str]


def read_sheet(path: Path, renamed: Mapping[str, str]) -> Sheet:
    """`renamed` gives headings their fields. An empty field ignores the column."""
    try:
        return _parse(_lines(path), _fields_by_heading(renamed))
    except ValueError as problem:
        raise KioskdError("bad_csv", f"{path}: {problem}") from problem


def _lines(path: Path) -> Iterator[str]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        raise ValueError("this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    lines = text.split("\n", MAX_LINES)
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_CHARS:
        raise ValueError(f"the limit is {MAX_LINES:,} lines of {MAX_LINE_CHARS:,} characters.")
    return (f"{line}\n" for line in lines)


def _parse(lines: Iterator[str], known: dict[str, str]) -> Sheet:
    headings, records = _find_headings(lines, known)
    fields = [heading and _field(heading, known) for heading in headings]
    if twice := [field for field in OTHER_HEADINGS if fields.count(field) > 1]:
        raise ValueError(f"two columns hold {twice[0]}. Ignore one with --column 'HEADING='.")
    rows, columns = [], {field: column for column, field in enumerate(fields) if field}
    for line, values in records:
        if any(values) and values != headings:
            # A spreadsheet may leave out a row's empty last cells.
            cells = {key: values[at] if at < len(values) else "" for key, at in columns.items()}
            rows.append(Row(line, cells, misaligned=any(values[len(headings) :])))
        if len(rows) > MAX_ROWS:
            raise ValueError(f"the limit is {MAX_ROWS:,} people.")
    if not rows:
        raise ValueError("it lists nobody.")
    ignored = [name for name, field in zip(headings, fields, strict=True) if name and not field]
    return Sheet(rows, ignored)


def _find_headings(
    lines: Iterator[str], known: dict[str, str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The first line with an id column, below any title, and the records that follow it."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        splits = (next(csv.reader([line], delimiter=each), []) for each in DELIMITERS)
        delimiter, cells = max(zip(DELIMITERS, splits, strict=True), key=lambda s: len(s[1]))
        if "id" in (known.get(_plain(cell)) for cell in cells):
            return [cell.strip() for cell in cells], _records(lines, delimiter, number)
    raise ValueError("no column is headed 'id'. Name yours with --column 'HEADING=id'.")


def _records(lines: Iterator[str], delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a stray quote would swallow the rows below it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for values in reader:
            yield line, [value.strip() for value in values]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not valid CSV ({error}). Check its quotes.") from error


def _fields_by_heading(renamed: Mapping[str, str]) -> dict[str, str]:
    if unknown := set(renamed.values()) - {"", *OTHER_HEADINGS}:
        raise ValueError(f"there is no field {unknown.pop()!r}, only {', '.join(OTHER_HEADINGS)}.")
    known = {
        _plain(heading): field
        for field, others in OTHER_HEADINGS.items()
        for heading in (field, *others.split(","))
        if heading
    }
    return known | {_plain(heading): field for heading, field in renamed.items()}


def _field(heading: str, known: dict[str, str]) -> str:
    plain = _plain(heading)
    if plain in known:
        return known[plain]
    limiting = [name for name, field in known.items() if field in LIMITING]
    near = [known[name] for name in difflib.get_close_matches(plain, limiting, cutoff=0.8)]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", heading).casefold()
    near += [field for field, any_ in LIMITING_WORDS.items() if re.search(rf"\b({any_})\b", spaced)]
    if near:
        field = near[0]
        raise ValueError(
            f"is the column {heading!r} meant as {field}? Say so with "
            f"--column '{heading}={field}', or ignore it with --column '{heading}='."
        )
    return ""


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())
