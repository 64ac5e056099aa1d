"""Samples of one person's face, from photos or from the door's camera."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kioskd.access.quality import enrollable
from kioskd.arrays import Array, Image, Vector
from kioskd.detect.askew import Askew, find_askew
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.imaging.photos import WORKING_SIDE_PX, read_photo
from kioskd.match.crops import cut_crop, embed_crop
from kioskd.match.gallery import score_against, sole_bar
from kioskd.match.matcher import Matcher

SEARCH_FROM_PX = 28  # Below what is accepted, so that a small face is called small.
CAMERA_SAMPLES = 8
SAMPLE_GAP_S = 0.19
# Not everyone can turn their head. Whoever has begun to is given longer.
TURN_PATIENCE_S, BEGUN_TURN_PATIENCE_S = 1.2, 3
ASKEW_EVERY_S, ASKEW_FROM_PX = 3, 70  # It is six searches, between the door's frames.
VARIED_TURN = 0.08
SIDES = {3: -1, 4: -1, 5: 1, 6: 1}  # By the number of samples so far
GUIDANCE = {
    "several_faces": "one_at_a_time",
    "too_small": "come_closer",
    "too_dark": "more_light",
    "blurred": "hold_still",
    "face_covered": "uncover_face",
}


class Sample(NamedTuple):
    crop: bytes
    vector: Vector


class Sampled(NamedTuple):
    samples: list[Sample]
    skipped: list[str]  # A sentence for each photo that could not be used, or was set aside.
    doubtful: Sequence[Sample] = ()  # Set aside, since a door would not take them for the rest.


class DoubtfulFacesError(KioskdError):
    """No new sample is surely the person's. Someone who is shown both may still confirm them."""

    def __init__(self, sentence: str, samples: Sequence[Sample]) -> None:
        super().__init__("different_people", sentence)
        self.samples = samples


def sample_photos(
    matcher: Matcher, photos: Sequence[tuple[str, Path | bytes]], known: Array | None = None
) -> Sampled:
    """Samples from (label, photo) pairs. `known` has the vectors that the person has already."""
    samples, labels, refusals = [], [], []
    for label, photo in photos:
        try:
            samples.append(_sample_photo(matcher, photo))
            labels.append(label)
        except KioskdError as error:
            refusals.append((error.code, f"{label}: {str(error).rstrip('.')}."))
    skipped = [sentence for _, sentence in refusals]
    if not samples:
        raise KioskdError(refusals[0][0] if refusals else "no_photos", " ".join(skipped))
    odd = odd_ones_out(matcher, np.array([sample.vector for sample in samples]), known)
    kept = [sample for index, sample in enumerate(samples) if index not in odd]
    doubtful = [samples[index] for index in odd]
    others = "the other photos" if known is None else "the person who is enrolled"
    # Without a majority, nothing says which of two people was meant.
    plainly_others = sum(score < matcher.calibration.unlike for score in odd.values())
    if not kept or (known is None and 2 * plainly_others >= len(samples)):
        names = ", ".join(labels[index] for index in odd)
        raise DoubtfulFacesError(f"{names}: This is not the face of {others}.", samples)
    skipped += [f"{labels[index]}: This may not be the face of {others}." for index in odd]
    return Sampled(kept, skipped, doubtful)


def odd_ones_out(matcher: Matcher, vectors: Array, known: Array | None) -> dict[int, float]:
    """Those that are not surely the person, with their scores.

    Against `known` ones, each must pass as it would at a door, and none vouches for another.
    Otherwise the person is the group that grows from the most central sample, or the first of two.
    """
    if known is not None:
        scores = enumerate(score_against(matcher, vectors, known).tolist())
        return {index: score for index, score in scores if not score >= sole_bar(matcher)}
    inside = [int((vectors @ vectors.sum(axis=0)).argmax()) if len(vectors) > 2 else 0]
    while True:
        everyone = enumerate(score_against(matcher, vectors, vectors[inside]).tolist())
        outside = {index: score for index, score in everyone if index not in inside}
        if not outside or not max(outside.values()) >= matcher.calibration.floor:
            return outside
        inside.append(max(outside, key=outside.__getitem__))


class CameraEnrolment:
    """Collects looks that differ: facing the camera, then a little to each side."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._turns: list[float] = []
        self._sampled_s = self._turned_s = -np.inf
        self.askew: Askew | None = None  # Why no face is found, if that is known.
        self.samples: list[Sample] = []

    @property
    def progress(self) -> float:
        return len(self.samples) / CAMERA_SAMPLES

    @property
    def done(self) -> bool:
        return len(self.samples) >= CAMERA_SAMPLES

    def offer(self, image: Image, faces: list[Face], now_s: float) -> str:
        """Take this frame if it adds something, and say what the person should do."""
        side = SIDES.get(len(self.samples), 0)
        guidance = {-1: "turn_right", 0: "look_at_camera", 1: "turn_left"}[side]
        if not (faces or self.samples or self.askew) and now_s - self._turned_s >= ASKEW_EVERY_S:
            self._turned_s, self.askew = now_s, find_askew(_finder(ASKEW_FROM_PX), image)
        waited_s = now_s - self._sampled_s
        if self.done or waited_s < SAMPLE_GAP_S:
            return guidance
        is_new_side = side and side != SIDES.get(len(self.samples) - 1)
        if is_new_side and faces and self._awaits_turn(faces[0], side, waited_s):
            return guidance
        try:
            sample = take_sample(self._matcher, image, faces)
        except KioskdError as error:
            return GUIDANCE.get(error.code, "look_at_camera")
        if self.samples and not self._continues(sample.vector):
            self.samples, self._turns = [], []  # Two people must not share one template.
        self.samples.append(sample)
        self._turns.append(faces[0].turn)
        self._sampled_s = now_s
        return guidance

    def _awaits_turn(self, face: Face, side: int, waited_s: float) -> bool:
        has_begun = side * (face.turn - self._turns[-1]) > VARIED_TURN / 2
        has_arrived = side * (face.turn - float(np.mean(self._turns[:3]))) >= VARIED_TURN
        return not has_arrived and waited_s < (
            BEGUN_TURN_PATIENCE_S if has_begun else TURN_PATIENCE_S
        )

    def _continues(self, vector: Vector) -> bool:
        earlier = np.array([sample.vector for sample in self.samples])
        return (
            score_against(self._matcher, vector[None], earlier)[0]
            >= self._matcher.calibration.floor
        )


def take_sample(matcher: Matcher, image: Image, faces: list[Face]) -> Sample:
    # The vector comes from the stored crop, so every door, and every rebuild, gets the same one.
    crop = cut_crop(image, enrollable(image, faces))
    return Sample(crop, embed_crop(matcher, crop))


def _sample_photo(matcher: Matcher, photo: Path | bytes) -> Sample:
    image = read_photo(photo, WORKING_SIDE_PX)
    faces = _finder().find(image)
    if not faces and (askew := find_askew(_finder(), image)):
        remedy = f"turn it {askew.rotation}° clockwise" if askew.rotation else "use the original"
        raise KioskdError("no_face", f"No face was found, since the photo is {askew}: {remedy}")
    return take_sample(matcher, image, faces)


@functools.cache
def _finder(min_face_px: int = SEARCH_FROM_PX) -> FaceFinder:
    return FaceFinder(min_face_px=min_face_px)
