"""Small typed values that must survive a restart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Note(Generic[Value]):
    """Its key is part of the stored format. `Database.read` and `write` take it."""

    key: str
    kind: Any
    default: Value

    @cached_property
    def json(self) -> TypeAdapter[Value]:
        return TypeAdapter(self.kind)


PIN_SALT = Note("pin_salt", str, "")
TRAIL = Note("trail", str, "")
LATEST_TIME_S = Note("latest_time_s", float, 0.0)
SURE_TIME_S = Note("sure_time_s", float, 0.0)  # The latest by a clock that was not in doubt
CLOCK_TRUSTED_AT_S = Note("clock_trusted_at_s", float, 0.0)
DAY_COUNTED = Note("day_counted", int, 0)
MATCHING = Note[tuple[str, float] | None]("matching", tuple[str, float], None)  # matcher, risk
FAILURES = Note[dict[str, Any]]("failures", dict[str, Any], {})
SENT_SEQ = Note("sent_seq", int, 0)
LAST_CONTACT_S = Note("last_contact_s", float, 0.0)
# Restored from a backup, it may have missed a revocation or a lockdown.
AWAITS_DESK = Note("awaits_desk", bool, False)
SITE_MEMO = Note("site_memo", str, "")
