"""What an installer should change about the camera, judged from one face in its picture."""

from typing import NamedTuple

from kioskd.access.quality import enrollable
from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.imaging.quality import brightness

BURNT_OUT = 253
FIXES = {
    "too_small": "Move the camera closer to where visitors stand, or raise camera.width_px.",
    "too_dark": "Light the face, and keep windows and lamps from behind it.",
    "blurred": "Clean and focus the lens. More light also shortens the exposure.",
    "face_covered": "Uncover your face, and try again.",
    "turned_away": "Mount the camera at eye height, facing where visitors stand.",
}


class Advice(NamedTuple):
    problem: str
    fix: str


def advise(image: Image, face: Face, min_face_px: int) -> Advice | None:
    if face.box.width < min_face_px:
        problem = f"The face is {face.box.width:.0f} pixels wide; an attempt needs {min_face_px}."
        return Advice(problem, FIXES["too_small"])
    if brightness(image, face.box) >= BURNT_OUT:
        return Advice("The face is overexposed.", "Shade it, or lighten what is behind it.")
    try:
        enrollable(image, [face])
    except KioskdError as error:
        return Advice(f"{error}.", FIXES.get(error.code, "Aim the camera again."))
    return None
