"""A row's cells as a person's details. A cell that could mean two things is refused."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from kioskd.errors import KioskdError
from kioskd.store.names import searchable

DateOrder = Literal["dmy", "mdy"]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by field
    misaligned: bool
    values: tuple[str, ...] = ()  # Every cell, if they are misaligned


@dataclass(frozen=True)
class Reading:
    """The administrator's answers, for cells that could mean two things."""

    dates: DateOrder | None = None
    statuses: Mapping[str, bool] = field(default_factory=dict)  # Whether each word suspends


PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
NUMERIC_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
YES = {"yes", "y", "true", "1", "x", "ja", "oui", "si", "sim", "wahr", "vrai", "verdadero"}
NO = {"no", "n", "false", "0", "nein", "non", "nao", "falsch", "faux", "falso"}
GONE = re.compile(
    r"(in-?|not |de)activ|inakti|inactif|suspen|terminat|termed|disabl|block|locked|left|leaver"
    r"|resign|dismiss|fired|separat|depart(ed|ure)|former|ex[- ]|deceased|laid off|redundan"
    r"|retire|furlough"
    r"|expired|ended|offboard|revoked|archived|deleted|quit|released|discharged|ausgeschieden"
    r"|gekundigt|(on |\w+ )?leave\b|loa$|sabbatical"
)
PRESENT = re.compile(
    r"(active|enabled|current|employed|aktiv|actif|activ[oa]|ativ[oa]|permanent|regular|hired"
    r"|(full|part)[- ]?time|probation(ary)?|contractor|temporary|temp|intern|casual|working)$"
)
NOTHING = {"n/a", "na", "#n/a", "none", "null", "nil", "-", "--", "–", "—"}
DATE_LIKE = re.compile(
    r"\d{1,2}([./ -])\d{1,2}\1(19|20)?\d\d\b|(19|20)\d\d\W\s?\d{1,2}\W\s?\d{1,2}\b|(19|20)\d\d年"
    r"|\d{1,2}\w{0,2}\.?[ -][^\W\d]{3,10}\.?,?[ -](19|20)?\d\d$"
    r"|[^\W\d]{3,10}\.? \d{1,2}\w{0,2},? (19|20)\d\d"
    r"|20[1-4]\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
)
ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s]\d{3})+([.,]00?)?")
WORD = re.compile(r"^[a-z]+$|\b[a-z]{3,}\b", re.IGNORECASE)  # NULL, NA, or `lost 4412347`
TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}


def details_in(cells: dict[str, str], reading: Reading) -> dict[str, Any]:
    """An empty cell changes nothing, so it lifts no suspension and no end date."""
    for key in ("id", "card"):
        if ROUNDED_NUMBER.fullmatch(cells.get(key, "")):
            raise bad_row(f"A spreadsheet has rounded the {key}. Format that column as text.")
    if WORD.search(_filled(cells, "card")):
        raise bad_row("The card number has a word in it. Leave the cell empty for no card.")
    if GROUPED_NUMBER.fullmatch(cells.get("card", "")):
        raise bad_row(
            "The card may be one number with thousands separators, or a facility and a number. "
            "Write it like 12345, or like 12:345."
        )
    if cells.get("id", "").casefold().rstrip(":") in TOTALS:
        raise bad_row("This is a line of totals, not a person.")
    details = {
        "name": name_in(cells),
        "consent": cells.get("consent"),
        "schedule": _items(_filled(cells, "schedule"), ";|\n"),
        "valid_from": _moment(_filled(cells, "valid_from"), reading.dates),
        "valid_until": _moment(_filled(cells, "valid_until"), reading.dates),
    }
    given: dict[str, Any] = {key: value for key, value in details.items() if value}
    if states := _suspensions(cells, reading):
        for key, suspends in states.items():
            if suspends is None:
                word = cells[key][:40]
                raise bad_row(f"Is {word!r} active? Say --status '{word}=active', or =suspended.")
        given["suspended"] = any(states.values())
    if "groups" in cells:  # The exception: someone who has left their last group must lose it.
        given["groups"] = _items(_filled(cells, "groups"), ",;|\n")
    return given


def limits_in(row: Row, reading: Reading) -> dict[str, Any]:
    """Whatever can still be read from a refused row, as far as every reading of it agrees."""
    if row.misaligned:
        return {"suspended": any(map(says_gone, row.values))}
    limits: dict[str, Any] = {"suspended": any(_suspensions(row.cells, reading).values())}
    for key, lenient in (("valid_from", min), ("valid_until", max)):
        if readings := _readings(_filled(row.cells, key), reading.dates):
            limits[key] = lenient(readings)
    for key, separators in (("schedule", ";|\n"), ("groups", ",;|\n")):
        if key in row.cells:
            limits[key] = _items(_filled(row.cells, key), separators)
    return limits


def may_have_left(row: Row, reading: Reading) -> bool:
    """Whether a refused row says so, or says something that nobody could read."""
    if row.misaligned:
        return any(says_gone(value) or DATE_LIKE.match(value) for value in row.values)
    states, end = _suspensions(row.cells, reading).values(), _filled(row.cells, "valid_until")
    earliest = min(_readings(end, reading.dates), default="")
    return any(state is not False for state in states) or bool(
        end and earliest < datetime.now().isoformat()
    )


def name_in(cells: dict[str, str]) -> str:
    name = cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}"
    return " ".join(name.split())


def says_gone(cell: str) -> bool:
    return bool(GONE.match(searchable(cell)))


def secrets_in(cells: dict[str, str]) -> dict[str, str | None]:
    """A column of numbers with a gap in it is often saved as 4412347.0."""
    card, pin = re.sub(r"[.,]00?$", "", _filled(cells, "card")), _filled(cells, "pin")
    return {key: secret for key, secret in (("card", card), ("pin", pin)) if secret}


def bad_row(sentence: str) -> KioskdError:
    return KioskdError("bad_row", sentence)


def _filled(cells: dict[str, str], key: str) -> str:
    cell = cells.get(key, "")
    return "" if cell.casefold() in NOTHING else cell


def _suspensions(cells: dict[str, str], reading: Reading) -> dict[str, bool | None]:
    """For each column of status that says anything: whether it suspends, or None if unclear."""
    states: dict[str, bool | None] = {}
    for key, yes_suspends in (("suspended", True), ("active", False)):
        if not (word := searchable(_filled(cells, key))):
            continue
        if word in reading.statuses:
            states[key] = reading.statuses[word]
        elif word in YES | NO:
            states[key] = (word in YES) == yes_suspends
        else:
            states[key] = True if GONE.match(word) else False if PRESENT.match(word) else None
    return states


def _items(cell: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", cell) if item.strip()]


def _moment(cell: str, order: DateOrder | None) -> str:
    """The cell in ISO 8601."""
    readings = _readings(cell, order)
    if len(readings) > 1:
        raise bad_row(f"{cell!r} could be day or month first. Pass --dates dmy or --dates mdy.")
    if cell and not readings:
        raise bad_row(f"{cell[:40]!r} is not a date. Write it like 2027-03-31.")
    return readings.pop() if cell else ""


def _readings(cell: str, order: DateOrder | None) -> set[str]:
    if not cell or re.match(r"\d{4}-\d\d-\d\d", cell):
        return {cell} - {""}
    words = " ".join(re.split(r"[\s,./年月日-]+", cell[:100])).strip()
    numeric = NUMERIC_DATES[order] if order else NUMERIC_DATES["dmy"] + NUMERIC_DATES["mdy"]
    readings, time_format = set(), _time_format(words)
    for date_format in PLAIN_DATES + numeric:
        with suppress(ValueError):
            moment = datetime.strptime(words, date_format + time_format)
            readings.add((moment if time_format else moment.date()).isoformat())
    return readings


def _time_format(words: str) -> str:
    if ":" not in words:
        return ""
    rest = ":%M:%S" if words.count(":") > 1 else ":%M"
    return f" %I{rest} %p" if words.upper().endswith("M") else f" %H{rest}"
