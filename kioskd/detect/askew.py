"""Why a picture shows no face, when the cause is that it is turned or squeezed."""

from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.orientation import stretched, turned

LOOKS = {90: "on its side", 180: "upside down", 270: "on its side"}


class Askew(NamedTuple):
    """What would put the picture right."""

    rotation: int = 0
    pixel_aspect: float = 1

    def __str__(self) -> str:
        if self.rotation:
            return LOOKS[self.rotation]
        return "squeezed " + ("from the sides" if self.pixel_aspect > 1 else "flat")


REMEDIES = (Askew(90), Askew(180), Askew(270), Askew(0, 2), Askew(0, 0.5))


def find_askew(finder: FaceFinder, image: Image) -> Askew | None:
    """The remedy under which a face is found most surely, or None if that is as it stands."""

    def sureness(remedy: Askew | None) -> float:
        rotation, pixel_aspect = remedy or Askew()
        faces = finder.find(turned(stretched(image, pixel_aspect), rotation))
        return max((face.score for face in faces), default=float("-inf"))

    return max((None, *REMEDIES), key=sureness)
