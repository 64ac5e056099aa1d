"""Faces taken from uploaded photos, to be shown to whoever is enrolling before any is kept."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from kioskd.access.enrolment import DoubtfulFacesError, odd_ones_out, sample_photos
from kioskd.access.people import MAX_SAMPLES
from kioskd.errors import KioskdError
from kioskd.fleet.enrolling import FaceWorker
from kioskd.match.matcher import Matcher, load_matcher
from kioskd.mqtt.records import MAX_CROP_BYTES
from kioskd.store.enrolling import Enrolment
from kioskd.store.templates import usable_samples

DOUBTFUL = (
    "A door would not take all these faces for one person. Untick any that are someone else's, "
    "or confirm that they are all the same person."
)


class Cut(NamedTuple):
    crops: list[bytes]
    skipped: list[str]  # A sentence for each photo that could not be used


async def cut_faces(worker: FaceWorker, photos: Sequence[tuple[str, bytes]]) -> Cut:
    """Each photo on its own: whether they show one person is asked when they are kept."""
    cut = Cut([], [])
    for photo in photos:
        try:
            cut.crops.append(await worker.run(lambda photo=photo: _crop_of(photo)))  # type: ignore[misc]
        except KioskdError as error:
            cut.skipped.append(str(error))
    return cut


async def enrolment_of(
    worker: FaceWorker, person_id: str, crops: Sequence[bytes], replace: bool, confirmed: bool
) -> Enrolment:
    """All of the crops or none. `confirmed` says that someone has seen them, and vouches."""
    if len(crops) > MAX_SAMPLES or any(len(crop) > MAX_CROP_BYTES for crop in crops):
        raise KioskdError("too_many_samples", f"A person has at most {MAX_SAMPLES} faces.")
    try:
        enrolment = await worker.from_crops(person_id, crops, replace, confirmed)
    except DoubtfulFacesError as error:
        raise KioskdError(error.code, DOUBTFUL) from error
    # With none on record, nothing has yet compared them with each other.
    all_new = len(enrolment.faces.crops) == len(set(crops)) > 1
    if enrolment.doubtful or (
        all_new and not confirmed and await worker.run(lambda: _several_people(crops))
    ):
        raise KioskdError("different_people", DOUBTFUL)
    return enrolment


def _crop_of(photo: tuple[str, bytes]) -> bytes:
    return sample_photos(_matcher(), [photo]).samples[0].crop


def _several_people(crops: Sequence[bytes]) -> bool:
    vectors = np.array([sample.vector for sample in usable_samples(_matcher(), crops)])
    return bool(odd_ones_out(_matcher(), vectors, None))


@cache
def _matcher() -> Matcher:
    return load_matcher()
