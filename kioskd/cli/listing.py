"""People, events and tables on a terminal, as JSON Lines, or as CSV."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from kioskd.access.moments import local_time
from kioskd.store.event_csv import EventCsv
from kioskd.text import printable as printable

if TYPE_CHECKING:
    from kioskd.store.audit import Event
    from kioskd.store.enrolling import Enrolment

TEXT_EVENTS = 50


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
        self._csv = EventCsv(sys.stdout) if as_csv and not as_json else None

    def print(self, events: Iterable["Event"]) -> None:
        if self._csv:
            self._csv.write(events)
        else:
            lines = map(json.dumps if self._as_json else _line, events)
            sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def _line(event: "Event") -> str:
    what = event.get("decision") or event["kind"]
    notes: list[object] = [event.get("person"), event.get("name") and f"({event['name']})"]
    notes += [event.get("reason"), event.get("direction") == "out" and "out", event.get("detail")]
    notes += [
        event.get("by") and f"by {event['by']}",
        event.get("actor") and f"({event['actor']})",
        event.get("shadow") and "(shadow)",
    ]
    time = event.get("local_time") or local_time(event["time"])
    columns = [time, event.get("door"), f"#{event.get('seq', '')}", f"{what!s:8}", *notes]
    return printable("  ".join(str(column) for column in columns if column)).rstrip()


def _rules(person: dict[str, Any]) -> str:
    rules = [flag for flag in ("suspended", "visitor", "card", "pin", "qr") if person.get(flag)]
    rules += [
        f"{end} {person[f'valid_{end}']}" for end in ("from", "until") if person[f"valid_{end}"]
    ]
    return "; ".join([*rules, *person["schedule"], *person["group_schedule"]])
