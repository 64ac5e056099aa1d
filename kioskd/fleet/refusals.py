"""Why someone was refused: their attempts near a time, each with its cause and its remedy."""

import json
import math
from typing import NamedTuple

from kioskd.access.events import Reason
from kioskd.access.quality import GOOD_BRIGHTNESS, GOOD_SHARPNESS
from kioskd.fleet.roster import Roster
from kioskd.store.audit import Event
from kioskd.store.clock import iso_time

SHOWN = 30
NEAR_MARGIN = -2  # A match needs 1. Below this, the nearest person is only the least unlike.
GOOD_WIDTH_PX, GLARE = 100, 235


class Cause(NamedTuple):
    what: str
    fix: str


RETAKE = "Add faces from this door's camera, on their page."
CAUSES: dict[str, Cause] = {
    Reason.UNKNOWN_FACE: Cause("The face was not recognised", RETAKE),
    Reason.CLOSE_CALL: Cause(
        "The face was too like two people",
        "See whether they are enrolled twice. If not, add faces for both from this door's camera.",
    ),
    Reason.NO_CLEAR_VIEW: Cause("They were turned away", "Ask them to look at the camera."),
    Reason.TOO_BRIEF: Cause("They left too soon", "Ask them to pause at the camera for a second."),
    Reason.FACE_COVERED: Cause("A mask or sunglasses hid the face", "Ask them to take it off."),
    Reason.FACE_UNUSABLE: Cause("Their enrolled faces cannot be used", "Replace their faces."),
    Reason.NO_SIGN_OF_LIFE: Cause(
        "The face was as still as a photo", "If it was them, ask them to blink or turn a little."
    ),
    Reason.HELD_PICTURE: Cause(
        "It looked like a picture held up",
        "If it was them, ask them to hold nothing behind or beside their face.",
    ),
    Reason.NOT_IN_INFRARED: Cause(
        "The infrared camera saw no face", "If it was them, clean and aim the infrared camera."
    ),
    Reason.CHALLENGE_FAILED: Cause(
        "They did not turn as asked", "Ask them to follow the arrow on the screen."
    ),
    Reason.LIVENESS_UNSURE: Cause(
        "The door could not tell them from a screen",
        "Ask them to stand back a little, so that the camera sees the doorway around them.",
    ),
    Reason.UNKNOWN_CARD: Cause(
        "The card is not known at this door",
        "Enter its number on their page, and check their doors.",
    ),
    Reason.UNKNOWN_PASS: Cause("The pass has ended, or is not for this door", "Give a new pass."),
    Reason.WRONG_PIN: Cause("The PIN was wrong", "Set a new PIN on their page."),
    Reason.TIMED_OUT: Cause(
        "No face or PIN followed the card", "Ask them to look at the camera straight afterwards."
    ),
    Reason.ABANDONED: Cause("Someone else's card came first", "Ask them to try again, alone."),
    Reason.CANCELLED: Cause("The attempt was cancelled", "Ask them to try again."),
    Reason.BUSY: Cause("The door was checking someone else", "Ask them to try again."),
    Reason.BACKED_OFF: Cause(
        "The door was waiting after failed tries", "Ask them to wait until the screen is ready."
    ),
    Reason.UNKNOWN_PERSON: Cause("They were not enrolled at this door", "Check their doors."),
    Reason.SUSPENDED: Cause("They were suspended", "Resume them on their page, if that is right."),
    Reason.NOT_IN_GROUP: Cause(
        "This door admits only other groups", "Add them to a group that the door's page lists."
    ),
    Reason.NOT_YET_VALID: Cause("Their access had not begun", "Check their first day."),
    Reason.EXPIRED: Cause("Their access had ended", "Extend their last day, if that is right."),
    Reason.OUTSIDE_SCHEDULE: Cause(
        "It was outside their hours", "Check their own hours, their groups' and the holidays."
    ),
    Reason.HOLIDAY: Cause("It was a holiday", "To hold then, their hours must end in +holidays."),
    Reason.PASSBACK: Cause("They had not left since they came in", "Mark them out on the muster."),
    Reason.NO_PANEL_CARD: Cause(
        "The door has no card of theirs to send to its panel", "Give them one with fleet update."
    ),
    Reason.LOCK_FAULT: Cause("The lock could not be released", "Check the relay's wiring."),
    Reason.PANEL_FAULT: Cause("The panel did not answer", "Check the panel and its cable."),
    Reason.CLOCK_UNSURE: Cause(
        "The door did not trust its clock", "Give the door a time server, and see its page."
    ),
    Reason.LOCKDOWN: Cause("The door was locked down", "Security can lift the lockdown."),
    Reason.OUT_OF_CONTACT: Cause(
        "The door had been offline for too long", "Mend its network. It resumes once it has synced."
    ),
    Reason.CAMERA_FAULT: Cause("The camera failed", "Check the camera's cable."),
    Reason.STAGE_ERROR: Cause("The door had an error", "Run kioskd doctor at the door."),
    Reason.STOPPING: Cause("The door was restarting", "Ask them to try again."),
    Reason.STORAGE_FAILED: Cause("The door could not write its log", "Check the door's disk."),
}
NOT_THEIR_DOOR = Cause(
    "They do not have this door, so it does not know them", "Give them the door, if that is right."
)
NO_FACE = Cause("They have no face enrolled", "Add one on their page, or use their card and PIN.")


class ExplainedEvent(NamedTuple):
    event: Event
    whose: str  # theirs, probably or perhaps
    cause: Cause | None  # None for a grant


def cause_of(reason: object) -> Cause:
    """A newer door may have reasons that this desk does not know."""
    unknown = Cause(str(reason).replace("_", " ").capitalize(), "See the door's own log.")
    return CAUSES.get(str(reason), unknown)


def likely_person(event: Event) -> str | None:
    """Whom it names, or whom an unknown face came close to matching."""
    margin, nearest = event.get("margin"), event.get("nearest")
    near = isinstance(margin, int | float) and margin >= NEAR_MARGIN and isinstance(nearest, str)
    return event.get("person") or (nearest if near else None)


def attempts_near(
    roster: Roster, person_id: str, at_s: float, within_s: float, doors: list[str]
) -> list[ExplainedEvent]:
    """Newest first. A refusal that names nobody may have been theirs, so those are given too."""
    sql = """SELECT event FROM events INDEXED BY events_by_time WHERE time BETWEEN ?1 AND ?2
        AND (person = ?3 OR person IS NULL AND json_extract(event, '$.decision') = 'deny')
        AND door IN (SELECT value FROM json_each(?4))
        AND json_extract(event, '$.kind') = 'access'
        ORDER BY person IS NULL, json_extract(event, '$.nearest') IS NOT ?3,
        abs(julianday(time) - julianday(?5)) LIMIT ?6"""
    span = iso_time(at_s - within_s), iso_time(at_s + within_s)
    rows = roster.db.run(sql, *span, person_id, json.dumps(doors), iso_time(at_s), SHOWN)
    attempts = []
    for event in (roster.db.decoded(text) for (text,) in rows):
        if (likely := likely_person(event)) in (person_id, None):
            whose = "theirs" if event.get("person") else "probably" if likely else "perhaps"
            granted = event.get("decision") == "grant"
            attempts.append(
                ExplainedEvent(event, whose, None if granted else _why(roster, person_id, event))
            )
    return sorted(attempts, key=lambda attempt: attempt.event["time"], reverse=True)


def _why(roster: Roster, person_id: str, event: Event) -> Cause:
    reason, person = event.get("reason"), roster.people.get(person_id)
    if person and reason in (Reason.UNKNOWN_FACE, Reason.UNKNOWN_CARD):
        # A door holds only its own people, so to any other they are a stranger.
        unknown_there = likely_person(event) is None
        if unknown_there and roster.site.hours_at(event["door"], person.groups) is None:
            return NOT_THEIR_DOOR
        if reason == Reason.UNKNOWN_FACE:
            if unknown_there and not roster.people.stamp(person_id).faces:
                return NO_FACE
            return _poor_picture(event.get("quality")) or cause_of(reason)
    return cause_of(reason)


def _poor_picture(quality: object) -> Cause | None:
    def reading(name: str) -> float:
        value = quality.get(name) if isinstance(quality, dict) else None
        return value if isinstance(value, int | float) else math.nan

    if reading("brightness") < GOOD_BRIGHTNESS:
        return Cause("The face was too dark to recognise", "Add light in front of the visitor.")
    if reading("brightness") > GLARE:
        return Cause("Glare washed the face out", "Shade the doorway, or turn the camera.")
    if reading("width_px") < GOOD_WIDTH_PX:
        return Cause("They stood too far from the camera", "Ask them to come closer.")
    if reading("sharpness") < GOOD_SHARPNESS:
        return Cause("The picture was blurred", "Clean the lens, and ask them to stand still.")
    return None
