"""From what a door holds and what it should hold, to what must be sent. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kioskd.store.people import Stamp

UNKNOWN = "is not in the roster (`fleet adopt`, or `fleet sync --prune`)"
REMOVED = "was removed at the door (`fleet revoke`, or `fleet enroll` again)"
CHANGED = "was changed at the door (`fleet update` sends the roster's record)"


class Want(NamedTuple):
    """What one door should hold under one id. The default is for an id that the roster lacks."""

    version: int = 0
    present: bool = False
    faces: str = ""
    since: int = 0
    label: str = ""  # Empty if the door need know nothing of them.
    narrowed_at: int = 0  # A door with an earlier version may let them in too much.
    closed: bool = False
    revoked: bool = False


@dataclass
class Plan:
    removals: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # To people whom the door has
    additions: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)  # What `closings_only` has kept back
    conflicts: dict[str, str] = field(default_factory=dict)  # id: why it is left alone


def make_plan(
    wanted: Mapping[str, Want],
    held: Mapping[str, Stamp],
    prune: bool = False,
    closings_only: bool = False,
) -> Plan:
    """The roster's closings always win. What was done at a door is otherwise left and reported.

    People whom the roster has never known are removed only when asked.
    """
    plan = Plan()
    for person_id in sorted(wanted.keys() | held.keys()):
        want, have = wanted.get(person_id, Want()), held.get(person_id, Stamp(edited=True))
        vouched = "" if have.edited else have.label
        if (vouched, have.present) == (want.label, want.present):
            continue
        if not want.version and have.present and not prune:
            plan.conflicts[person_id] = UNKNOWN
        elif not want.present:
            plan.removals.append(person_id)
        elif closings_only:
            # A version from another clock says nothing of which came first.
            too_open = have.version < want.narrowed_at or (
                want.closed and have.version > want.version
            )
            (plan.removals if have.present and too_open else plan.waiting).append(person_id)
        elif have.present and _is_the_doors_own(have, want):
            plan.conflicts[person_id] = CHANGED
        else:
            (plan.changes if have.present else plan.additions).append(person_id)
    return plan


def _is_the_doors_own(have: Stamp, want: Want) -> bool:
    """Whether it was changed there, and the roster has had nothing to say since."""
    if have.label:
        return have.edited and have.label.split(".")[:2] == want.label.split(".")[:2]
    return have.version > want.version and not want.closed
