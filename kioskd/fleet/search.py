"""Which of the collected events someone wants, and the indexed queries that find them."""

import json
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from typing import NamedTuple, Self, get_args

from kioskd.access.events import EventKind
from kioskd.access.moments import typed_moment
from kioskd.errors import KioskdError
from kioskd.fleet.calendars import as_date
from kioskd.store.audit import ChangeKind

DECISIONS = ("grant", "deny")
KINDS: tuple[str, ...] = ("access", *get_args(EventKind), *get_args(ChangeKind), "gap")
MAX_SEEKS = 64


class Query(NamedTuple):
    by_index: str
    condition: str
    values: tuple[object, ...]


class Search(NamedTuple):
    person: str | None = None
    doors: Sequence[str] = ()
    kinds: Sequence[str] = ()
    decision: str | None = None
    since: str | None = None  # As an event's time is written
    until: str | None = None  # Likewise, and not included

    @classmethod
    def typed(
        cls,
        person: str | None = None,
        doors: Sequence[str] = (),
        kinds: Sequence[str] = (),
        decision: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Self:
        """A search that could never match is refused: no events reads as "it never happened"."""
        if unknown := [kind for kind in kinds if kind not in KINDS]:
            sentence = f"No event is of kind {unknown[0][:40]!r}. The kinds: {', '.join(KINDS)}."
            raise KioskdError("bad_search", sentence)
        if decision and (decision not in DECISIONS or (kinds and "access" not in kinds)):
            raise KioskdError("bad_search", "A decision is grant or deny, and of the kind access.")
        start, end = _instant(since, 0), _instant(until, 1)
        if start and end and start >= end:
            raise KioskdError("bad_search", "The search ends before it begins.")
        return cls(person or None, doors, kinds, decision or None, start, end)

    def queries(self) -> list[Query]:
        """Each reads one run of an index, already in order of time. No two share an event."""
        decisions = [self.decision] if self.decision else DECISIONS
        kinds = self.kinds or (["access"] if self.decision else [])
        whats = [each for kind in kinds for each in (decisions if kind == "access" else [kind])]
        given = {"person": [self.person] if self.person else [], "door": self.doors, "what": whats}
        wanted = {column: sorted(set(values)) for column, values in given.items() if values}
        choices: tuple[list[str], ...] = (["person"], ["door", "what"], ["what"], ["door"], [])
        sought = next(
            columns
            for columns in choices
            if wanted.keys() >= set(columns)
            and len(list(product(*map(wanted.__getitem__, columns)))) <= MAX_SEEKS
        )
        others = [column for column in wanted if column not in sought]
        conditions = [
            *(f"{column} = ?" for column in sought),
            *(f"+{column} IN (SELECT value FROM json_each(?))" for column in others),
        ]
        index = f"events_by_{'_'.join(sought) or 'time'}"
        condition = " AND ".join(conditions) or "true"
        lists = [json.dumps(wanted[column]) for column in others]
        runs = product(*map(wanted.__getitem__, sought))
        return [Query(index, condition, (*run, *lists)) for run in runs]


def _instant(text: str | None, days_after: int) -> str | None:
    """A bare date stands for its start, or as an end, for the start of the next."""
    if not text:
        return None
    days = {"today": date.today(), "yesterday": date.today() - timedelta(1)}
    try:
        if day := days.get(text.strip().lower()) or as_date(text):
            moment = datetime.combine(day + timedelta(days_after), time.min)
        else:
            moment = datetime.fromisoformat(typed_moment(text))
        return moment.astimezone(UTC).isoformat(timespec="milliseconds")
    except (ValueError, OverflowError):
        sentence = "Write a time like 2027-03-31, 2027-03-31T18:00, 08:00, -7d or today"
        raise KioskdError("bad_search", f"{sentence}, not {text[:40]!r}.") from None
