"""Who belongs to which group, from a CSV file that is read like a staff list."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.fleet.bulk.album import fold
from kioskd.fleet.bulk.sheet import read_sheet


def read_groups(
    path: Path, renamed: Mapping[str, str], people: Iterable[str]
) -> dict[str, set[str]]:
    """Each group's members, among `people`."""
    fields = {heading: "groups" if to == "group" else to for heading, to in renamed.items()}
    folders = {fold(person): person for person in people}
    names: dict[str, str] = {}  # "Women" and "women" are one group.
    members = defaultdict(set)
    for row in read_sheet(path, fields).rows:
        if person := folders.get(fold(row.cells.get("id", ""))):
            for group in filter(
                None, map(str.strip, re.split("[,;|]", row.cells.get("groups", "")))
            ):
                members[names.setdefault(fold(group), group)].add(person)
    if not members:
        sentence = (
            f"{path}: no row has both a folder's name as its id, and a group. "
            "Name the group's column with --column 'HEADING=group'."
        )
        raise KioskdError("bad_csv", sentence)
    return dict(sorted(members.items()))
