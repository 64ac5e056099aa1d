"""What a door says of itself. Under its signature, this is what a desk counts as confirmed."""

import secrets
import socket

from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.authority import Authority
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.messages import Report
from kioskd.store.digest import Digest
from kioskd.store.state import Store


class Reports:
    def __init__(
        self, store: Store, policy: Policy, authority: Authority, connection: Connection
    ) -> None:
        self._store, self._policy = store, policy
        self._authority, self._connection = authority, connection
        self._digest, self._change = Digest(), 0
        self._present: set[str] = set()
        self.board = store.audit.trail
        self.host = socket.gethostname()[:64]
        self.run = secrets.token_hex(8)  # Tells apart two boards with copies of one card.

    @property
    def digest(self) -> Digest:
        """Of committed rows only: inside a transaction it would remember what may be undone."""
        changed, self._change = self._store.people.changed_since(self._change)
        for person_id, stamp in changed.items():
            self._digest.note(person_id, stamp.mark)
            (self._present.add if stamp.present else self._present.discard)(person_id)
        return self._digest

    @property
    def people(self) -> int:
        _ = self.digest
        return len(self._present)

    def report(self) -> Report:
        state, trusted = self._store.state, self._authority.trusted
        return Report(
            board=self.board,
            host=self.host,
            run=self.run,
            connected_s=round(self._connection.connected_s, 3),
            time_s=self._store.clock.wall(),
            digest=str(self.digest),
            state=state.digest,
            site=state.site,
            lockdown=state.lockdown,
            lockdown_id=state.lockdown_id,
            ordered_by=state.ordered_by,
            rules=state.rules,
            routine=state.routine,
            own_rules=self._policy.own_rules,
            keys=trusted.digest if trusted else "",
            keys_version=trusted.version if trusted else 0,
            needs_check_in=self._policy.needs_check_in,
        )
