"""Everything held about one person, as a ZIP file that they can open."""

import json
from collections.abc import Iterable, Sequence
from typing import IO
from zipfile import ZipFile

from kioskd.store.audit import Event
from kioskd.store.people import People


def write_export(
    people: People,
    person_id: str,
    events: Iterable[Event],
    file: IO[bytes],
    changes: Sequence[object] = (),
    learned: Sequence[bytes] = (),
) -> None:
    """Someone removed still has events."""
    events = list(events)
    person = people.get(person_id) if events or changes else people.require(person_id)
    record = person.summary() if person else {"id": person_id, "removed": True}
    with ZipFile(file, "w") as archive:
        archive.writestr("person.json", json.dumps(record, ensure_ascii=False, indent=2))
        archive.writestr("events.json", json.dumps(events, ensure_ascii=False, indent=2))
        if changes:
            archive.writestr("changes.json", json.dumps(changes, ensure_ascii=False, indent=2))
        for number, crop in enumerate([*people.crops(person_id), *learned], 1):
            archive.writestr(f"face-{number}.jpg", crop)
