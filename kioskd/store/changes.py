"""A change to one person, and the one function that applies it: at a door, at the desk, by MQTT."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kioskd.access.people import Person, declines_consent, new_person
from kioskd.errors import KioskdError
from kioskd.store.credentials import Credentials
from kioskd.store.people import Faces, People


@dataclass(frozen=True)
class PersonChange:
    """It touches only what it names, so it can be made long before it is applied."""

    person: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    add_groups: Sequence[str] = ()
    remove_groups: Sequence[str] = ()
    card_spellings: Sequence[str] = ()  # Digests under which the card given may already be kept
    faces: Faces | None = None  # Only an enrolment has them, and only it may add a person.
    began_s: float | None = None  # An enrolment yields to any other, or a removal, since then.
    version: int | None = None  # From an MQTT client, whose versions order its commands.


class Changed(NamedTuple):
    before: Person | None
    after: Person
    samples: tuple[int, int]  # before and after


def apply_change(people: People, change: PersonChange) -> Changed:
    """To the record as it is now. Call it in the transaction that also writes the audit row."""
    enrolling = change.faces is not None
    before = people.get(change.person) if enrolling else people.require(change.person)
    if change.began_s and change.began_s < people.renewed_s(change.person) <= time.time():
        fate = "enrolled by someone else" if before else "removed"
        sentence = f"{change.person!r} was {fate} while this was under way, and that stands."
        raise KioskdError("changed_meanwhile", sentence)
    base = before or new_person(change.person)
    groups = dict.fromkeys([*change.fields.get("groups", base.groups), *change.add_groups])
    kept = [group for group in groups if group not in change.remove_groups]
    after, faces = base.changed(**{**change.fields, "groups": kept}), change.faces
    held = people.sample_count(change.person)
    if declines_consent(after.consent) and faces and faces.crops:
        sentence = f"Their consent is {after.consent!r}, so no face may be enrolled."
        raise KioskdError("no_consent", f"{sentence} A card and a PIN need none.")
    if declines_consent(change.fields.get("consent")) and held and not enrolling:
        # With no face, a card and PIN alone would open, and nobody has asked for that.
        faces = Faces()
        after = after.changed(suspended=after.suspended or bool(after.card and after.pin))
    Credentials(people).refuse_taken(after, before, change.card_spellings)
    people.put(after, people.version_for(change.person, change.version), faces)
    return Changed(before, after, (held, len(faces.crops) if faces else held))
