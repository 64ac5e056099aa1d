"""From what a door holds and what it should hold, to what must be sent. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kioskd.access.people import MAX_VERSION
from kioskd.store.people import Holding

UNKNOWN = "is not in the roster (`fleet adopt`, or `fleet sync --prune`)"
REMOVED = "was removed at the door (`fleet revoke`, or `fleet enroll` again)"
CHANGED = "was changed at the door (`fleet update` sends the roster's record)"


@dataclass
class Plan:
    removals: dict[str, int] = field(default_factory=dict)  # id: version
    puts: dict[str, str] = field(default_factory=dict)  # id: the digest of the crops it has
    conflicts: dict[str, str] = field(default_factory=dict)  # id: why it is left alone

    def __len__(self) -> int:
        return len(self.removals) + len(self.puts) + len(self.conflicts)


def make_plan(
    wanted: Mapping[str, Holding], held: Mapping[str, Holding], prune: bool = False
) -> Plan:
    """The roster's removals always win. Its other records never override a door's later change,
    and only a later enrolment undoes a door's removal: the roster may come from an old backup.

    For the same reason, people whom the roster has never known are removed only when asked.
    """
    plan = Plan()
    for person_id in sorted(wanted.keys() | held.keys()):
        want, have = wanted.get(person_id, Holding()), held.get(person_id, Holding())
        if not want.present:
            if have.present and (want.version or prune):
                plan.removals[person_id] = min(max(want.version, have.version, 1), MAX_VERSION)
            elif have.present:
                plan.conflicts[person_id] = UNKNOWN
        elif not have.present and have.since > want.since:
            plan.conflicts[person_id] = REMOVED
        elif have.version < want.version:
            plan.puts[person_id] = have.faces
        elif (have.version, have.present, have.faces) != (want.version, True, want.faces):
            plan.conflicts[person_id] = CHANGED
    return plan
