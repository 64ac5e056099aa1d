"""A staff list as a personnel system or a spreadsheet saves it."""

import csv
import difflib
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from kioskd.errors import KioskdError
from kioskd.fleet.bulk.cells import DATE_LIKE, Row, says_gone
from kioskd.store.names import searchable

MAX_BYTES = 50_000_000
MAX_ROWS = 100_000
MAX_LINES, MAX_LINE_CHARS = 1_100_000, 100_000  # Spreadsheets save empty rows and columns too.
MAX_TITLE_LINES = 20
MAX_COLUMNS, SAMPLED_LINES = 500, 200  # When they are shown to be chosen from
MAX_UNPACKED_BYTES = 10 * MAX_BYTES
DELIMITERS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
# What Excel writes, by locale. A list of names is too short to tell one Latin code page from
# another, so the commonest stands for them all, and the administrator is told.
ENCODINGS = [
    *("utf_8", "utf_16", "cp1252", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "cp949", "cp950"),
]
NO_ID = "no column is headed 'id'. Name yours with --column 'HEADING=id'."
Records = Iterator[tuple[int, list[str]]]

OTHER_HEADINGS = {
    "id": "person, person id, employee id, employee number, employee no, staff id, staff number, "
    "staff no, emp id, emp no, personnel number, payroll number, worker id, user id, "
    "personalnummer, matricule",
    "name": "full name, display name, employee name",
    "first_name": "given name, forename, vorname, prénom",
    "last_name": "family name, surname, nachname",
    "groups": "group, access group, access groups",
    "valid_from": "start, start date, hire date",
    "valid_until": "valid to, until, end, end date, expires, expiry, expiry date, "
    "expiration date, leaving date, termination date",
    "schedule": "access hours",
    "suspended": "disabled, blocked, inactive, terminated",
    "active": "enabled, status, employment status, employee status",
    "consent": "consent given, biometric consent, face consent",
    "card": "card number, card no, card id, badge, badge number, badge no, badge id, access card, "
    "fob, fob number",
    "pin": "pin code",
    "photo": "picture, image, photo file",
}
# If one of these were misspelt and so ignored, people would get more access than was meant.
LIMITING = ("valid_from", "valid_until", "schedule", "suspended", "active", "groups", "consent")
LIMITING_WORDS = {
    "valid_until": "end|ends|until|till|expir.*|leav(e|er|ing)|left|exit|termination|last day",
    "valid_from": "starts?|valid",
    "suspended": "suspen.*|revoked",
    "active": "active|status",
    "schedule": "schedule",
    "groups": "doors?|access",
    "consent": "consent.*|opt.?(in|out)",
}


class Sheet(NamedTuple):
    rows: list[Row]
    ignored_headings: list[str]
    encoding: str | None = None  # Where it had to be guessed


class Column(NamedTuple):
    heading: str
    field: str | None  # Empty is ignored. None may limit access, so someone must say.
    examples: list[str]


def read_sheet(path: Path, renamed: Mapping[str, str], encoding: str | None = None) -> Sheet:
    with path.open("rb") as file:
        return parse_sheet(str(path), file.read(MAX_BYTES + 1), renamed, encoding)


def parse_sheet(
    name: str, content: bytes, renamed: Mapping[str, str], encoding: str | None = None
) -> Sheet:
    """`renamed` gives headings their fields. An empty field ignores the column."""
    with _explained(name, content):
        known = _fields_by_heading(renamed)
        if name.lower().endswith(WORKBOOKS):
            return _parse(*_workbook(content, known), known)
        text, guessed = _decoded(content, encoding)
        return _parse(*_find_headings(_lines(text), known), known)._replace(encoding=guessed)


def columns_of(name: str, content: bytes) -> list[Column]:
    """What each column seems to hold, for someone to confirm. None need be headed `id`."""
    with _explained(name, content):
        known = _fields_by_heading({})
        if name.lower().endswith(WORKBOOKS):
            tables = [list(islice(records, SAMPLED_LINES)) for _, records in _sheets(content)]
        else:
            lines = list(islice(_lines(_decoded(content, None)[0]), SAMPLED_LINES))
            tables = [list(enumerate(csv.reader(lines, delimiter=each))) for each in DELIMITERS]
        tops = [
            [cells for _, cells in table[start:]]
            for table in tables
            for start in range(min(len(table), MAX_TITLE_LINES + 1))
        ]
        if not any(any(top[0]) for top in tops):
            raise ValueError("it lists nobody.")
        headings, *rows = max(tops, key=lambda top: (_has_id(top[0], known), _filled(top[0])))
        if _filled(headings) > MAX_COLUMNS:
            raise ValueError(f"the limit is {MAX_COLUMNS} columns.")
        return [
            _column(heading.strip(), [row[at].strip() for row in rows if row[at:]], known)
            for at, heading in enumerate(headings)
            if heading.strip()
        ]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _column(heading: str, values: list[str], known: dict[str, str]) -> Column:
    examples = [value[:40] for value in dict.fromkeys(values) if value][:3]
    try:
        if not (field := _field(heading, known)):
            for value in values:
                _refuse_unread_limits([heading], [value], [0])
    except ValueError:
        return Column(heading, None, examples)
    return Column(heading, field, examples)


@contextmanager
def _explained(name: str, content: bytes) -> Iterator[None]:
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB.")
        yield
    except (ValueError, LookupError, CalamineError, csv.Error, zipfile.BadZipFile) as problem:
        raise KioskdError("bad_csv", f"{name}: {problem}") from problem


def _decoded(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """With its encoding, if that had to be guessed."""
    readings = from_bytes(content, cp_isolation=[encoding] if encoding else ENCODINGS)
    # They are ranked by how ordinary the text looks, but only UTF-8 ever decodes as UTF-8.
    text = max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    if text is None:
        raise ValueError("this is not text. Save it as 'CSV UTF-8', or as an Excel workbook.")
    sure = encoding or text.encoding.startswith("utf") or str(text).isascii()
    return str(text), None if sure else text.encoding


def _lines(text: str) -> Iterator[str]:
    lines = re.split(r"\r\n?|\n", text.replace("\N{NO-BREAK SPACE}", " "), maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_CHARS:
        raise ValueError(f"the limit is {MAX_LINES:,} lines of {MAX_LINE_CHARS:,} characters.")
    return (f"{line}\n" for line in lines)


def _sheets(content: bytes) -> Iterator[tuple[str, Records]]:
    if zipfile.is_zipfile(BytesIO(content)):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"the limit is {MAX_UNPACKED_BYTES // 10**6} MB, unpacked.")
    with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, nrows=MAX_LINES)
            yield name, ((line, list(map(_as_typed, row))) for line, row in enumerate(rows, 1))


def _workbook(content: bytes, known: dict[str, str]) -> tuple[list[str], Records]:
    """The one sheet that has an id column."""
    found = {}
    for name, records in _sheets(content):
        for _, cells in islice(records, MAX_TITLE_LINES + 1):
            if _has_id(cells, known):
                found[name] = cells, records
                break
    if len(found) > 1:  # One may be of leavers, and must be neither enrolled nor passed over.
        raise ValueError(f"the sheets {' and '.join(map(repr, found))} both list people. Keep one.")
    if not found:
        raise ValueError(NO_ID)
    return found.popitem()[1]


def _as_typed(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        # Excel keeps 15 digits, so a longer number has been rounded.
        return str(int(value)) if abs(value) < 1e15 else f"{value:E}"
    if isinstance(value, datetime) and value.time() == time.min:
        value = value.date()
    text = value.isoformat() if isinstance(value, date) else str(value)
    return text.replace("\N{NO-BREAK SPACE}", " ").strip()


def _parse(headings: list[str], records: Records, known: dict[str, str]) -> Sheet:
    fields = [heading and _field(heading, known) for heading in headings]
    if twice := [field for field in OTHER_HEADINGS if fields.count(field) > 1]:
        raise ValueError(f"two columns hold {twice[0]}. Ignore one with --column 'HEADING='.")
    rows, columns = [], {field: column for column, field in enumerate(fields) if field}
    unasked = [at for at, name in enumerate(headings) if _plain(name) not in known]
    for line, values in records:
        if any(values) and values != headings:
            # A spreadsheet may leave out a row's empty last cells.
            cells = {key: values[at] if at < len(values) else "" for key, at in columns.items()}
            misaligned = any(values[len(headings) :])
            rows.append(Row(line, cells, misaligned, tuple(values) if misaligned else ()))
            if not misaligned and any(values[at] for at in unasked if at < len(values)):
                _refuse_unread_limits(headings, values, unasked)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"the limit is {MAX_ROWS:,} people.")
    if not rows:
        raise ValueError("it lists nobody.")
    ignored = [name for name, field in zip(headings, fields, strict=True) if name and not field]
    return Sheet(rows, ignored)


def _refuse_unread_limits(headings: list[str], values: list[str], unasked: list[int]) -> None:
    """Whatever its heading, a column of dates or of leavers is not passed over unasked."""
    for at in unasked:
        value, heading = values[at] if at < len(values) else "", headings[at]
        if not value or len(value) > 40:
            continue
        if DATE_LIKE.match(value):
            raise ValueError(_question(heading, "valid_until", f"holds dates, such as {value}"))
        if " " not in value and says_gone(value) and not re.search("name|mail", heading, re.I):
            raise ValueError(_question(heading, "active", f"says {value!r}"))


def _question(heading: str, field: str, sign: str) -> str:
    if not heading:
        return f"a column with no heading {sign}. Give it one."
    return (
        f"the column {heading!r} {sign}. Is it meant as {field}? Say so with "
        f"--column '{heading}={field}', or ignore it with --column '{heading}='."
    )


def _has_id(cells: list[str], known: dict[str, str]) -> bool:
    return "id" in (known.get(_plain(cell)) for cell in cells)


def _find_headings(lines: Iterator[str], known: dict[str, str]) -> tuple[list[str], Records]:
    """The first line with an id column, below any title, and the records that follow it."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        splits = (next(csv.reader([line], delimiter=each), []) for each in DELIMITERS)
        delimiter, cells = max(zip(DELIMITERS, splits, strict=True), key=lambda s: len(s[1]))
        if _has_id(cells, known):
            return [cell.strip() for cell in cells], _records(lines, delimiter, number)
    raise ValueError(NO_ID)


def _records(lines: Iterator[str], delimiter: str, above: int) -> Records:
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
        raise ValueError(_question(heading, near[0], "may limit access"))
    return ""


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", searchable(heading))
