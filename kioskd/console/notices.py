"""What someone is told after a change, with its proof filling in door by door."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

KEPT_S = 30 * 60
KEPT = 500


@dataclass
class Notice:
    account: str
    headline: str
    details: Sequence[str] = ()
    warnings: Sequence[str] = ()
    doors: Sequence[str] = ()  # Those that must confirm
    answers: dict[str, str | None] = field(default_factory=dict)  # By door: why it has not
    failure: str | None = None
    secret: str | None = None  # A link or a pass, which is kept nowhere else
    made_s: float = field(default_factory=time.monotonic)


class Notices:
    def __init__(self) -> None:
        self._notices: dict[str, Notice] = {}

    def add(self, notice: Notice) -> str:
        recent = list(self._notices.items())[-KEPT:]
        self._notices = {key: each for key, each in recent if _is_fresh(each)}
        self._notices[key := secrets.token_hex(6)] = notice
        return key

    def get(self, key: str, account: str) -> Notice | None:
        notice = self._notices.get(key)
        return notice if notice and notice.account == account and _is_fresh(notice) else None


def _is_fresh(notice: Notice) -> bool:
    return time.monotonic() - notice.made_s < KEPT_S
