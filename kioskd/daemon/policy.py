"""Whether a recognised person may enter at this moment, read afresh from the database."""

from kioskd.access import rules
from kioskd.access.door_rules import DoorRules
from kioskd.access.events import Reason
from kioskd.access.portal import Orders
from kioskd.choices import Language
from kioskd.daemon.settings import Settings
from kioskd.daemon.ways import Ways
from kioskd.errors import KioskdError
from kioskd.store.notes import AWAITS_DESK, LAST_CONTACT_S
from kioskd.store.state import Store

SAVE_CONTACT_EVERY_S = 3600  # Spares the SD card; a restart may lose that much of the allowance.
RESTORED = "Restored from a backup: it lets nobody in until its next `kioskd fleet sync`."
NO_SCREEN = "The desk asks for the challenge, which needs a [screen]: no face is let in."
# Someone whose time is up must still be able to leave.
NO_BAR_TO_LEAVING = {Reason.EXPIRED, Reason.OUTSIDE_SCHEDULE, Reason.HOLIDAY, Reason.CLOCK_UNSURE}


class Policy:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._contact_s = store.db.read(LAST_CONTACT_S)
        self.own_rules = settings.rules
        self.ways = Ways(store)

    @property
    def lockdown(self) -> bool:
        return self._store.state.lockdown

    @property
    def rules(self) -> DoorRules:
        """The stricter of the desk's and the door's own."""
        return self.own_rules.stricter(self._store.state.rules).in_force()

    @property
    def language(self) -> Language:
        return self._store.state.routine.language

    @property
    def takes_passes(self) -> bool:
        return self._store.credentials.any_qr()

    @property
    def awaits_desk(self) -> bool:
        return self._store.db.read(AWAITS_DESK)

    @property
    def needs_check_in(self) -> bool:
        return self.awaits_desk or self.rules.max_offline_h is not None

    @property
    def out_of_contact(self) -> bool:
        if self.awaits_desk:
            return True
        if (limit_h := self.rules.max_offline_h) is None:
            return False
        now = self._store.clock.now()
        return bool(now.doubt) or abs(now.wall_s - self._contact_s) > limit_h * 3600

    @property
    def fault(self) -> str | None:
        if self.rules.liveness == "challenge" and not self._settings.screen:
            return NO_SCREEN
        return RESTORED if self.awaits_desk else None

    def orders(self) -> tuple[Orders, float | None]:
        """For the portal, with the time if it can be trusted."""
        state, now = self._store.state, self._store.clock.now()
        self.ways.follow(routine := state.routine)
        wall_s, hold = None if now.doubt else now.wall_s, routine.hold_open_until
        if self.out_of_contact:  # It may have missed a lockdown.
            return Orders(state.lockdown), wall_s
        return Orders(
            lockdown=state.lockdown,
            open_hours=routine.open_hours,
            first_in=routine.first_in,
            holidays=state.closed_days,
            hold_open_until_s=hold.timestamp() if hold else None,
            time_zone=self._settings.time_zone,
        ), wall_s

    def check_in(self) -> None:
        """The desk has delivered everything that closes."""
        self._store.db.write(AWAITS_DESK, False)
        now_s = self._store.clock.wall()
        if abs(now_s - self._store.db.read(LAST_CONTACT_S)) > SAVE_CONTACT_EVERY_S:
            self._store.db.write(LAST_CONTACT_S, now_s)
        self._contact_s = now_s

    def housekeep(self) -> None:
        """Make lasting what the passing of time has changed."""
        self._store.clock.remember_expiries(self._settings.time_zone)
        self._store.erase_ended_visitors(self._settings.time_zone)
        if limit_days := self._settings.access.forget_after_days:
            self._store.forget_unused(limit_days)

    def refusal(self, person_id: str) -> Reason | None:
        try:
            if self.lockdown:
                return Reason.LOCKDOWN
            if self.out_of_contact:
                return Reason.OUT_OF_CONTACT
            person, now = self._store.people.get(person_id), self._store.clock.now()
            groups, holidays = self.rules.groups, self._store.state.closed_days
            is_passback = self.ways.passback(person_id) == "deny"
        except KioskdError:
            return Reason.STORAGE_FAILED
        reason = rules.refusal(person, now, self._settings.time_zone, groups, holidays)
        if reason in NO_BAR_TO_LEAVING and self.ways.of(person_id).direction == "out":
            return None
        return reason or (Reason.PASSBACK if is_passback else None)
