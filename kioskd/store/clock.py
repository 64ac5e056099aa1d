"""The wall clock, checked against the furthest time that this door has seen."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from kioskd.access.rules import Now, instant_s
from kioskd.store.database import Database
from kioskd.store.notes import CLOCK_TRUSTED_AT_S, LATEST_TIME_S, SURE_TIME_S

EARLIEST_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
TOLERANCE_S = 120  # For NTP's corrections, and between a door's clock and the desk's.
TIMESYNC = Path("/run/systemd/timesync")
# With days to spare on either side, since the zone is not applied yet.
_EXPIRIES_NEAR = """SELECT DISTINCT json_extract(record, '$.valid_until') AS expiry FROM people
    WHERE expiry BETWEEN date(?, 'unixepoch', '-2 days') AND date(?, 'unixepoch', '+3 days')"""


def iso_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")


class Clock:
    def __init__(self, db: Database, wall: Callable[[], float] = time.time) -> None:
        self._db = db
        self.wall = wall
        self._latest_s = db.read(LATEST_TIME_S)
        self._sure_s = db.read(SURE_TIME_S)
        self._trusted_at_s = db.read(CLOCK_TRUSTED_AT_S)
        self._vouched_for = False

    def now(self) -> Now:
        if (trusted_at_s := self._db.read(CLOCK_TRUSTED_AT_S)) != self._trusted_at_s:
            self._trusted_at_s, self._vouched_for = trusted_at_s, True
            self._latest_s = self._db.read(LATEST_TIME_S)
        wall_s = self.wall()
        self._latest_s = max(self._latest_s, wall_s)
        if not (doubt := self._doubt(wall_s)):
            self._sure_s = wall_s
        # A clock that has been set, and has gone back, may be putting right a jump ahead.
        is_set = wall_s >= EARLIEST_S and not self._awaits_network()
        passed_s = min(self._sure_s, wall_s) if is_set else self._sure_s
        return Now(wall_s, self._latest_s, doubt, passed_s)

    def remember(self) -> Now:
        """Keep the time across a restart. Done with each event, so an idle door writes nothing."""
        now = self.now()
        with self._db.transaction():
            self._db.write(LATEST_TIME_S, now.latest_s)
            self._db.write(SURE_TIME_S, self._sure_s)
        return now

    def remember_expiries(self, zone: tzinfo | None) -> None:
        """Keep the time once someone's access has ended, though nothing happens at the door."""
        saved_s, latest_s = self._db.read(LATEST_TIME_S), self.now().latest_s
        rows = self._db.run(_EXPIRIES_NEAR, saved_s, latest_s)
        if any(saved_s <= instant_s(datetime.fromisoformat(at), zone) < latest_s for (at,) in rows):
            self.remember()

    def trust(self) -> None:
        """Take an administrator's word that the clock is right, though it once read later."""
        with self._db.transaction():
            self._db.write(CLOCK_TRUSTED_AT_S, self.wall())
            self._db.write(LATEST_TIME_S, self.wall())

    def _doubt(self, wall_s: float) -> str | None:
        if wall_s < EARLIEST_S:
            return "The clock is not set."
        if wall_s < self._latest_s - TOLERANCE_S:
            return f"The clock has gone back from {iso_time(self._latest_s)}."
        if self._awaits_network():
            return "The clock has not been synchronised since the last boot."
        return None

    def _awaits_network(self) -> bool:
        """A Pi with no battery boots at the time it shut down, which looks right and is not."""
        unsynchronised = TIMESYNC.is_dir() and not (TIMESYNC / "synchronized").exists()
        return unsynchronised and not self._vouched_for
