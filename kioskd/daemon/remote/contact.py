"""Whether the desk has synced with this door recently enough for it to go on granting."""

from kioskd.store.state import Store

SAVE_EVERY_S = 3600  # Spares the SD card; a restart may lose that much of the allowance.


class Contact:
    def __init__(self, store: Store, max_offline_h: float | None) -> None:
        self._store, self._max_offline_h = store, max_offline_h
        self._saved_s = self._last_s = store.db.note("last_contact_s", 0.0)

    @property
    def needed(self) -> bool:
        return self._max_offline_h is not None

    def made(self) -> None:
        self._last_s = self._store.clock.wall()
        if self._max_offline_h and abs(self._last_s - self._saved_s) > SAVE_EVERY_S:
            self._store.db.set_note("last_contact_s", self._last_s)
            self._saved_s = self._last_s

    @property
    def overdue(self) -> bool:
        if self._max_offline_h is None:
            return False
        now = self._store.clock.now()
        return bool(now.doubt) or abs(now.wall_s - self._last_s) > self._max_offline_h * 3600
