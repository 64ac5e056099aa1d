"""Visitors' passes."""

from collections.abc import Sequence
from datetime import datetime

from kioskd.access.moments import typed_moment
from kioskd.access.passes import code_digest, new_code
from kioskd.access.people import Details
from kioskd.errors import KioskdError
from kioskd.fleet.site_rules import door_group
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from kioskd.validation import checked

MODULE_PX, MARGIN_MODULES = 12, 4


def visitor_pass(
    person_id: str,
    doors: Sequence[str],
    valid_until: str,
    name: str | None = None,
    valid_from: str | None = None,
    qr: bool = True,
) -> tuple[PersonChange, str | None]:
    """The change, and its code, which is kept nowhere. It replaces any pass that they had."""
    if not doors:
        raise KioskdError("bad_person", "A pass needs at least one door.")
    typed = {
        "valid_from": typed_moment(valid_from) if valid_from else None,
        "valid_until": typed_moment(valid_until, must_lie_ahead=True),
    }
    details = checked(Details, typed, "bad_person")
    # With an offset, it ends at one instant for the desk and for every door.
    start, end = (_here(moment) for moment in (details.valid_from, details.valid_until))
    if not end or end <= datetime.now().astimezone():
        raise KioskdError("bad_time", "That pass would already have ended.")
    code = new_code() if qr else None
    fields = {
        "visitor": True,
        "groups": [door_group(door) for door in doors],
        "valid_from": start,
        "valid_until": end,
        "qr": code and code_digest(code),
    }
    return PersonChange(person_id, fields | ({"name": name} if name else {}), faces=Faces()), code


def qr_png(code: str) -> bytes:
    import cv2

    choices = cv2.QRCodeEncoder.Params()
    choices.correction_level = cv2.QRCODE_ENCODER_CORRECT_LEVEL_M
    modules = cv2.QRCodeEncoder.create(choices).encode(code)
    margins = (MARGIN_MODULES,) * 4
    framed = cv2.copyMakeBorder(modules, *margins, cv2.BORDER_CONSTANT, value=(255,))
    picture = framed.repeat(MODULE_PX, 0).repeat(MODULE_PX, 1)
    return cv2.imencode(".png", picture)[1].tobytes()


def _here(moment: datetime | None) -> datetime | None:
    try:
        return moment and moment.astimezone()
    except (ValueError, OverflowError):
        raise KioskdError("bad_time", "That year is out of range.") from None
