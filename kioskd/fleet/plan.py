"""From what a door holds and what it should hold, to what must be sent. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kioskd.access.people import MAX_VERSION
from kioskd.store.people import Holding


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
    """The roster's removals always win. Its other records never override a door's later change.

    That change may be a removal, and the roster may have come from an old backup. For the same
    reason, people whom the roster has never known are removed only when asked.
    """
    plan = Plan()
    for person_id in sorted(wanted.keys() | held.keys()):
        want, have = wanted.get(person_id, Holding()), held.get(person_id, Holding())
        if want.present and have.version < want.version:
            plan.puts[person_id] = have.faces
        elif want.present and have != want:
            change = "changed" if have.present else "removed"
            plan.conflicts[person_id] = (
                f"was {change} at the door; `fleet update` or `fleet revoke` settles it"
            )
        elif have.present and not want.present and (want.version or prune):
            plan.removals[person_id] = min(max(want.version, have.version + 1), MAX_VERSION)
        elif have.present and not want.present:
            plan.conflicts[person_id] = "is not in the roster; `fleet adopt`, or `sync --prune`"
    return plan
