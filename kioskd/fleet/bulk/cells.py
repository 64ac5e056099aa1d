"""A row's cells as a person's details. A cell that could mean two things is refused."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from kioskd.errors import KioskdError

DateOrder = Literal["dmy", "mdy"]

PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
NUMERIC_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
YES, NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}
GONE = {"inactive", "suspended", "terminated", "disabled", "blocked", "left", "leaver", "retired"}
PRESENT = {"active", "enabled", "current", "employed"}
SUSPENDING = {"suspended": (GONE | YES, PRESENT | NO), "active": (GONE | NO, PRESENT | YES)}
ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
WORD = re.compile(r"^[a-z]+$|\b[a-z]{3,}\b", re.IGNORECASE)  # NULL, NA, or `lost 4412347`
TOTALS = {"total", "totals", "grand total", "subtotal", "sum"}


def details_in(cells: dict[str, str], order: DateOrder | None) -> dict[str, Any]:
    """An empty cell changes nothing, so it lifts no suspension and no end date."""
    for field in ("id", "card"):
        if ROUNDED_NUMBER.fullmatch(cells.get(field, "")):
            raise bad_row(f"A spreadsheet has rounded the {field}. Format that column as text.")
    if WORD.search(cells.get("card", "")):
        raise bad_row("The card number has a word in it. Leave the cell empty for no card.")
    if cells.get("id", "").casefold().rstrip(":") in TOTALS:
        raise bad_row("This is a line of totals, not a person.")
    name = cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}"
    details = {
        "name": " ".join(name.split()),
        "consent": cells.get("consent"),
        "schedule": _items(cells.get("schedule", ""), ";|\n"),
        "valid_from": _moment(cells.get("valid_from", ""), order),
        "valid_until": _moment(cells.get("valid_until", ""), order),
    }
    given: dict[str, Any] = {field: value for field, value in details.items() if value}
    if states := [_suspends(field, cells[field]) for field in SUSPENDING if cells.get(field)]:
        given["suspended"] = any(states)
    if "groups" in cells:  # The exception: someone who has left their last group must lose it.
        given["groups"] = _items(cells["groups"], ",;|\n")
    return given


def secrets_in(cells: dict[str, str]) -> dict[str, str | None]:
    """A column of numbers with a gap in it is often saved as 4412347.0."""
    card, pin = re.sub(r"[.,]00?$", "", cells.get("card", "")), cells.get("pin")
    return {field: secret for field, secret in (("card", card), ("pin", pin)) if secret}


def bad_row(sentence: str) -> KioskdError:
    return KioskdError("bad_row", sentence)


def _suspends(field: str, cell: str) -> bool:
    suspending, admitting = SUSPENDING[field]
    if cell.casefold() not in suspending | admitting:
        raise bad_row(f"{field} is {cell[:40]!r}. Write yes or no.")
    return cell.casefold() in suspending


def _items(cell: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", cell) if item.strip()]


def _moment(cell: str, order: DateOrder | None) -> str:
    """The cell in ISO 8601."""
    if not cell or re.match(r"\d{4}-\d\d-\d\d", cell):
        return cell
    words = " ".join(re.split(r"[\s,./-]+", cell))
    numeric = NUMERIC_DATES[order] if order else NUMERIC_DATES["dmy"] + NUMERIC_DATES["mdy"]
    readings, time_format = set(), _time_format(words)
    for date_format in PLAIN_DATES + numeric:
        with suppress(ValueError):
            moment = datetime.strptime(words, date_format + time_format)
            readings.add((moment if time_format else moment.date()).isoformat())
    if len(readings) > 1:
        raise bad_row(f"{cell!r} could be day or month first. Pass --dates dmy or --dates mdy.")
    if not readings:
        raise bad_row(f"{cell!r} is not a date. Write it like 2027-03-31.")
    return readings.pop()


def _time_format(words: str) -> str:
    if ":" not in words:
        return ""
    rest = ":%M:%S" if words.count(":") > 1 else ":%M"
    return f" %I{rest} %p" if words.upper().endswith("M") else f" %H{rest}"
