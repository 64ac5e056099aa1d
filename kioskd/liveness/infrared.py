"""A display gives out no near infrared, so to an infrared camera it shows no face."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.cue import Evidence, Sighting
from kioskd.liveness.small_frame import SmallFrame

FRESH_S = 0.5  # An older frame may show someone who has since been swapped for a screen.
SEARCH_EVERY_S = 0.18
SEARCHES = 5  # The face must be in most of these, since the detector misses some frames.
VISITS_TO_ALIGN, VISITS_KEPT = 3, 15
# Until it is aligned: two cameras side by side, with lenses that are roughly alike.
ROUGH_REACH, ROUGH_SIZE_RATIO = 0.25, 1.7  # of the frame's width
# Afterwards. Lenses 5 cm apart see a face a third of its width apart, at any distance.
REACH_WIDTHS, SIZE_RATIO = 0.5, 1.3
MAX_COLOUR_LEVELS = 6  # between a cell's channels: a codec's rounding, in a grey picture


class Place(NamedTuple):
    """A face's centre, from the frame's, and its width. Both are in widths of the frame."""

    centre: complex
    width: float

    @classmethod
    def of(cls, face: Face, image: Image) -> "Place":
        height, width = image.shape[:2]
        centre = complex(*face.box.centre) - complex(width, height) / 2
        return cls(centre / width, face.box.width / width)


class Infrared:
    """The second camera: its newest frame, and how its view lies over the colour camera's."""

    def __init__(self, find: Callable[[Image], list[Face]]) -> None:
        self._find = find
        self._image: Image | None = None
        self._taken_s = -math.inf
        self._pairs: deque[tuple[Place, Place]] = deque(maxlen=VISITS_KEPT)

    @property
    def is_aligned(self) -> bool:
        return len(self._pairs) >= VISITS_TO_ALIGN

    def see(self, image: Image, taken_s: float) -> None:
        self._image, self._taken_s = image, taken_s

    def is_working(self, now_s: float) -> bool:
        return now_s - self._taken_s <= FRESH_S

    def learn(self, colour: Place, infrared: Place) -> None:
        self._pairs.append((colour, infrared))

    def partner(self, face: Place, others: Sequence[Place]) -> Place | None:
        """The infrared face at this one's place. Whoever holds a phone cannot lend it theirs."""
        if self._image is None:
            return None
        expected, *rivals = map(self._expected, (face, *others))
        reach = REACH_WIDTHS * expected.width if self.is_aligned else ROUGH_REACH
        ratio = SIZE_RATIO if self.is_aligned else ROUGH_SIZE_RATIO
        for found in (Place.of(each, self._image) for each in self._find(self._image)):
            nearest = min([reach, *(abs(found.centre - rival.centre) for rival in rivals)])
            alike_in_size = 1 / ratio < found.width / expected.width < ratio
            if abs(found.centre - expected.centre) < nearest and alike_in_size:
                return found
        return None

    def _expected(self, place: Place) -> Place:
        """Medians, so that one wrong pair moves nothing."""
        if not self.is_aligned:
            return place
        zoom = float(np.median([infrared.width / colour.width for colour, infrared in self._pairs]))
        shifts = np.array([ir.centre - zoom * colour.centre for colour, ir in self._pairs])
        shift = complex(np.median(shifts.real), np.median(shifts.imag))
        return Place(zoom * place.centre + shift, zoom * place.width)


class InfraredFace:
    """Speaks for a face only once the cameras are aligned, but against one from the start."""

    def __init__(self, camera: Infrared, colour_faces: Callable[[], Sequence[Face]]) -> None:
        self._camera = camera
        self._colour_faces = colour_faces
        self._found: deque[bool] = deque(maxlen=SEARCHES)
        self._searched_s = -math.inf
        self._pair: tuple[Place, Place] | None = None
        self.is_working = camera.is_working

    def observe(self, sighting: Sighting) -> Evidence:
        if sighting.at_s - self._searched_s >= SEARCH_EVERY_S:
            self._searched_s, image = sighting.at_s, sighting.image
            others = [Place.of(f, image) for f in self._colour_faces() if f is not sighting.face]
            place = Place.of(sighting.face, image)
            partner = self._camera.partner(place, others)
            self._found.append(partner is not None)
            self._pair = (place, partner) if partner else self._pair
        if sum(self._found) <= len(self._found) / 2:
            return Evidence.AGAINST
        return Evidence.FOR if self._camera.is_aligned else Evidence.NONE

    def confirm(self) -> None:
        if self._pair:
            self._camera.learn(*self._pair)


class InfraredOnly:
    """Any face that the door's one camera sees is on no display, if that camera is infrared."""

    def __init__(self) -> None:
        self._evidence = Evidence.NONE

    def observe(self, sighting: Sighting) -> Evidence:
        if sighting.glance:
            self._evidence = Evidence.NONE if self.fault(sighting.glance.frame) else Evidence.FOR
        return self._evidence

    @staticmethod
    def fault(frame: SmallFrame | None) -> str | None:
        if frame and np.ptp(frame.colours, axis=2).max() > MAX_COLOUR_LEVELS:
            return "infrared.only_camera is set, but the picture has colour, so it is not believed."
        return None
