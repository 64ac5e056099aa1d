"""The desk's records in the console's words."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from kioskd.access.people import Person
from kioskd.fleet.refusals import cause_of
from kioskd.fleet.site_rules import ALL_DOORS, Hours
from kioskd.fleet.trail import Differences, describe
from kioskd.store.audit import Event

KINDS = {
    "access": "Entry or refusal",
    "door_forced": "Door forced",
    "door_held_open": "Door held open",
    "duress": "Duress PIN",
    "enrolled": "Person added",
    "updated": "Person changed",
    "removed": "Person removed",
    "exported": "Person exported",
    "captured": "Faces captured",
    "started": "Door started",
    "lockdown_on": "Lockdown began",
    "lockdown_off": "Lockdown lifted",
    "remote_unlock": "Unlocked remotely",
    "door_silent": "Door gone silent",
    "fire": "Fire release",
    "gap": "Events are missing",
}
ALARMING = {"door_forced", "door_held_open", "duress", "tamper", "fire_release", "fault", "gap"}
STATE_TONES = {
    **dict.fromkeys(["locked", "active", "enrolled"], "good"),
    **dict.fromkeys(["unlocked", "open", "standing open", "not started", "updated"], "info"),
    **dict.fromkeys(["offline", "no door", "suspended"], "warn"),
    **dict.fromkeys(["locked down", "open in lockdown", "fire release", "refused"], "bad"),
}
ROLES = {
    "reception": "Adds people and visitors, and unlocks, at chosen doors",
    "security": "Answers alarms, locks down, and reads the log",
    "auditor": "Reads everything but faces, and changes nothing",
    "administrator": "Everything, with doors, groups, imports and accounts",
}
# The desk's sentences name commands and options. Here the same things are on the page.
_COMMANDS = {
    r" See `kioskd fleet (status|groups)`\.": "",
    r" \(`fleet update[^`]*`[^)]*\)": "",
    r" \(--trust-list[^)]*\)": "",
    r"Pass --dates dmy or --dates mdy\.": "Go back, and say which.",
    r"Say --status .*": "Go back, and say what that word means.",
    r"(Say so|Name yours|Ignore one) with --column .*": "Choose what each column holds.",
    r"no column is headed 'id'": "no column holds the ID",
    r"only `enroll` undoes that": "only adding them by hand undoes that",
    r"or `enroll` a different person": "or add a different person by hand",
    r" For every door, say all-doors\.": "",
    r"^Give either --door.*": "Choose at least one door.",
    r"`": "",
}

_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d(\.\d+)?")


class Told(NamedTuple):
    headline: str
    detail: str
    tone: str


def without_commands(sentence: str) -> str:
    for command, instead in _COMMANDS.items():
        sentence = re.sub(command, instead, sentence)
    return sentence


def kind(name: object) -> str:
    return KINDS.get(str(name)) or str(name).replace("_", " ").capitalize()


def told(event: Event) -> Told:
    if event["kind"] != "access":
        who = event.get("actor") or event.get("by")
        parts = [event.get("detail"), who and f"by {who}"]
        detail = " ".join(str(part) for part in parts if part)
        return Told(kind(event["kind"]), detail, "bad" if event["kind"] in ALARMING else "")
    trial = " (shadow mode: the lock did not move)" if event.get("shadow") else ""
    if event.get("decision") == "grant":
        method = str(event.get("method")).replace("+", " and ").replace("pin", "PIN")
        way = "out" if event.get("direction") == "out" else "in"
        return Told(f"Let {way}", f"by {method.replace('qr', 'QR code')}{trial}", "good")
    return Told("Refused", cause_of(event.get("reason")).what + trial, "warn")


def changes(differences: Differences) -> str:
    """A first value needs no arrow."""
    parts = []
    for field, (old, new) in differences.items():
        if field == "enrolled":
            parts.append("added" if new else "revoked")
        elif new != "(erased)":
            part = describe({field.replace("_", " "): (old, new)})
            parts.append(part.replace(" none → ", ": ", 1) if old in (None, [], "") else part)
    return _ISO_TIME.sub(r"\1 \2", "; ".join(parts))


def ways_in(person: Person, has_face: object) -> str:
    held = {"face": has_face, "card": person.card, "PIN": person.pin, "QR code": person.qr}
    ways = ", ".join(way for way, has in held.items() if has) or "nothing"
    return ways[0].upper() + ways[1:]


def group(name: str) -> str:
    return "Every door" if name == ALL_DOORS else name.removeprefix("door:")


def hours(windows: Hours) -> str:
    return "; ".join(windows) or "Any time"


def by_hours(doors: Mapping[str, Hours]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for door, windows in doors.items():
        found[hours(windows)].append(door)
    return found
