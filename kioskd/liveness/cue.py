"""What each cue's `observe` is given, and what it answers from all its sightings so far."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.small_frame import Head, SmallFrame, head_of
from kioskd.liveness.zones import Zones


class Evidence(Enum):
    FOR = auto()
    AGAINST = auto()
    NONE = auto()


@dataclass(frozen=True, eq=False)
class Glance:
    """One of the few frames a second in which the whole view is examined."""

    frame: SmallFrame
    image: Image
    face: Face

    @cached_property
    def head(self) -> Head:
        return head_of(self.image, self.face)

    @cached_property
    def zones(self) -> Zones:
        return Zones(self.frame, self.head)


@dataclass(frozen=True, eq=False)
class Sighting:
    image: Image
    face: Face
    at_s: float
    glance: Glance | None = None
