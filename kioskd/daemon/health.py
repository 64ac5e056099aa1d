"""What is wrong with the door, part by part, for the status, the journal and the audit trail."""

import logging
from collections.abc import Mapping

from kioskd.access.events import DoorEvent

log = logging.getLogger(__name__)

CLEARS_AFTER_S = 2  # so that a part which fails on and off is one fault, not a stream of them


class Health:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self._failed_s: dict[str, float] = {}
        self._news: list[DoorEvent] = []

    def report(self, parts: Mapping[str, str | None], now_s: float) -> None:
        """A fault lasts for as long as it goes on being reported."""
        for part, sentence in parts.items():
            if sentence is None:
                continue
            if self.faults.get(part) != sentence:
                log.error("%s: %s", part, sentence)
            if part not in self.faults:
                self._news.append(DoorEvent("fault", detail=f"{part}: {sentence}"))
            self.faults[part], self._failed_s[part] = sentence, now_s

    def news(self, now_s: float) -> list[DoorEvent]:
        """The faults that have begun or ended since the last call."""
        for part in [part for part in self.faults if now_s - self._failed_s[part] > CLEARS_AFTER_S]:
            log.info("%s: working again.", part)
            del self.faults[part]
            self._news.append(DoorEvent("fault_cleared", detail=part))
        news, self._news = self._news, []
        return news

    @property
    def summary(self) -> str:
        return " ".join(self.faults.values()) or "Working."
