"""Whether a recognised person may enter at this moment, read afresh from the database."""

from collections.abc import Callable

from kioskd.access import rules
from kioskd.access.events import Reason
from kioskd.daemon.settings import Settings
from kioskd.errors import KioskdError
from kioskd.store.state import Store

LOCKDOWN_NOTE = "lockdown"


class Policy:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self.is_out_of_contact: Callable[[], bool] = lambda: False

    @property
    def lockdown(self) -> bool:
        return self._store.db.note(LOCKDOWN_NOTE, False)

    def set_lockdown(self, on: bool) -> None:
        self._store.db.set_note(LOCKDOWN_NOTE, on)

    def housekeep(self) -> None:
        """Make lasting what the passing of time has changed."""
        self._store.clock.remember_expiries(self._settings.time_zone)
        if limit_days := self._settings.access.forget_after_days:
            self._store.forget_unused(limit_days)

    def refusal(self, person_id: str) -> Reason | None:
        try:
            if self.lockdown:
                return Reason.LOCKDOWN
            if self.is_out_of_contact():
                return Reason.OUT_OF_CONTACT
            person, now = self._store.people.get(person_id), self._store.clock.now()
        except KioskdError:
            return Reason.STORAGE_FAILED
        return rules.refusal(person, now, self._settings.time_zone, self._settings.access.groups)
