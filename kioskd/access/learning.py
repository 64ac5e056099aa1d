"""The few samples that a door keeps of its own, for light or looks that enrolment lacks.

Nobody can walk a template towards themselves, because nothing that was learned has a say in what is
learned next: every sample is judged against the enrolled ones alone. The gallery also bounds how
far these samples can raise a score.
"""

from collections.abc import Sequence

from kioskd.access.enrolment import Sample, take_sample
from kioskd.arrays import Image, Vector
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.match.gallery import MATCH_MARGIN, Gallery
from kioskd.match.matcher import Matcher

MAX_LEARNED = 4
# Margins against the enrolled samples; see `Match`. A card or PIN makes up for some of the face.
BY_FACE_ALONE, WITH_CARD_OR_PIN = MATCH_MARGIN + 1.5, MATCH_MARGIN - 3
WELL_KNOWN = MATCH_MARGIN + 6  # A look that matches this well would add nothing.


def is_worth_learning(gallery: Gallery, person: str, vector: Vector, vouched: bool) -> bool:
    """`vouched` is whether the person also gave their card or PIN."""
    anchor = gallery.verify(person, vector, learned=False)
    anchored = anchor.margin >= (WITH_CARD_OR_PIN if vouched else BY_FACE_ALONE)
    return anchored and gallery.verify(person, vector).margin < WELL_KNOWN


def learn(
    matcher: Matcher,
    gallery: Gallery,
    person: str,
    learned: Sequence[Sample],
    image: Image,
    face: Face,
    vouched: bool,
) -> list[Sample] | None:
    """The person's learned samples after a live grant with this frame, or None for no change."""
    try:
        sample = take_sample(matcher, image, [face])
    except KioskdError:
        return None
    if not is_worth_learning(gallery, person, sample.vector, vouched):
        return None
    return [*learned, sample][-MAX_LEARNED:]
