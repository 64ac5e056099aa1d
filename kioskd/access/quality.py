"""Whether a picture's face is good enough to use. A poor sample resembles every poor look."""

from collections.abc import Sequence

from kioskd.access.continuity import MAX_TURN
from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.imaging.quality import brightness, sharpness
from kioskd.match.covering import covering
from kioskd.match.crops import CROP_BOX, read_crop

MIN_FACE_PX = 40
MIN_BRIGHTNESS = 35
MIN_SHARPNESS = 0.16
GOOD_BRIGHTNESS, GOOD_SHARPNESS = 60, 0.2
BYSTANDER_SHARE = 0.5  # A face narrower than this share of the largest is in the background.


def enrollable(image: Image, faces: list[Face]) -> Face:
    """The picture's one good face, given all of them, largest first."""
    if not faces:
        raise KioskdError("no_face", "No face was found")
    face, *others = faces
    if any(other.box.width >= BYSTANDER_SHARE * face.box.width for other in others):
        raise KioskdError("several_faces", "There is more than one face")
    if face.box.width < MIN_FACE_PX:
        sentence = f"The face is {face.box.width:.0f} pixels wide, and needs {MIN_FACE_PX}"
        raise KioskdError("too_small", sentence)
    if brightness(image, face.box) < MIN_BRIGHTNESS:
        raise KioskdError("too_dark", "The face is too dark")
    if worn := covering(image, face):
        raise KioskdError("face_covered", f"The face is covered: take off the {worn}")
    if sharpness(image, face.box) < MIN_SHARPNESS:
        raise KioskdError("blurred", "The face is blurred")
    if abs(face.turn) > MAX_TURN:
        raise KioskdError("turned_away", "The face is turned away")
    return face


def is_clear_view(image: Image, face: Face) -> bool:
    """Whether a door would count this look at all."""
    return abs(face.turn) <= MAX_TURN and not covering(image, face)


def weakness(crops: Sequence[bytes]) -> str | None:
    """What is wrong with an enrolment in which every sample is only just good enough."""
    faults = set()
    for image in map(read_crop, crops):
        if brightness(image, CROP_BOX) < GOOD_BRIGHTNESS:
            faults.add("dim")
        elif sharpness(image, CROP_BOX) < GOOD_SHARPNESS:
            faults.add("small or soft")
        else:
            return None
    return " or ".join(sorted(faults)) or None
