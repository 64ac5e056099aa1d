"""Merging what two desks have each changed, field by field, with no clock.

Each field lists the ids of the changes that it has been through. A value gives way to one that has
been through all of its changes and more: whoever made that one had seen it. Otherwise neither saw
the other, and the stricter stands. So a closing is undone only by someone who knew of it.
"""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BaseModel

History = dict[str, tuple[str, ...]]
ORIGIN = ("0",)  # Of what a roster held before it kept histories.


def stamped(history: History, fields: Iterable[str]) -> History:
    change = secrets.token_hex(5)
    return history | {field: tuple(sorted((*history.get(field, ()), change))) for field in fields}


def merged(
    mine: Mapping[str, Any],
    my_history: History,
    theirs: Mapping[str, Any],
    their_history: History,
    stricter: Callable[[str, Any, Any], Any],
    may_open: bool,
) -> tuple[dict[str, Any], History]:
    """A field that is missing is None. Without `may_open`, only their closings count."""
    values, history, clashes = {}, {}, []
    for field in dict.fromkeys([*mine, *theirs, *my_history, *their_history]):
        own, other = mine.get(field), theirs.get(field)
        own_changes = set(my_history.get(field, ()))
        other_changes = set(their_history.get(field, ()))
        if own_changes or other_changes:
            history[field] = tuple(sorted(own_changes | other_changes))
        if own == other or other_changes < own_changes:
            values[field] = own
        elif own_changes < other_changes and may_open:
            values[field] = other
        else:
            values[field] = stricter(field, own, other)
            clashes.append(field)
    return values, stamped(history, clashes)


def digest_of(model: BaseModel) -> str:
    """The same at every desk that holds the same values."""
    text = json.dumps(model.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
