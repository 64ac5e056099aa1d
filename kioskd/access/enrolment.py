"""Samples of one person's face, from photos or from the door's camera."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kioskd.access.quality import enrollable
from kioskd.arrays import Array, Image, Vector
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.imaging.photos import WORKING_SIDE_PX, read_photo
from kioskd.match.crops import cut_crop, embed_crop
from kioskd.match.gallery import template_of
from kioskd.match.matcher import Matcher

SEARCH_FROM_PX = 32  # Below what is accepted, so that a small face is called small.
CAMERA_SAMPLES = 8
SAMPLE_GAP_S = 0.3
TURN_PATIENCE_S = 3  # Not everyone can turn their head.
VARIED_TURN = 0.08
GUIDANCE = {
    "several_faces": "one_at_a_time",
    "too_small": "come_closer",
    "too_dark": "more_light",
    "blurred": "hold_still",
}


class Sample(NamedTuple):
    crop: bytes
    vector: Vector


class Sampled(NamedTuple):
    samples: list[Sample]
    skipped: list[str]  # A sentence for each photo that could not be used.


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
    vectors = np.array([sample.vector for sample in samples])
    odd = odd_ones_out(matcher, vectors, known)
    others = "the other photos" if known is None else "the person who is enrolled"
    if 2 * len(odd) >= len(samples) or min(odd.values(), default=1) < matcher.calibration.unlike:
        names = ", ".join(labels[index] for index in odd)
        raise KioskdError("different_people", f"{names}: This is not the face of {others}.")
    # A photo from another year can be this far from the rest. It is safer left out.
    skipped += [f"{labels[index]}: This may not be the face of {others}." for index in odd]
    return Sampled([each for index, each in enumerate(samples) if index not in odd], skipped)


class CameraEnrolment:
    """Collects looks that differ: facing the camera, then a little to each side."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._turns: list[float] = []
        self._sampled_s = -np.inf
        self.samples: list[Sample] = []

    @property
    def progress(self) -> float:
        return len(self.samples) / CAMERA_SAMPLES

    @property
    def done(self) -> bool:
        return len(self.samples) >= CAMERA_SAMPLES

    def offer(self, image: Image, faces: list[Face], now_s: float) -> str:
        """Take this frame if it adds something, and say what the person should do."""
        side = {3: -1, 4: -1, 5: 1, 6: 1}.get(len(self.samples), 0)
        guidance = {-1: "turn_right", 0: "look_at_camera", 1: "turn_left"}[side]
        waited_s = now_s - self._sampled_s
        if self.done or waited_s < SAMPLE_GAP_S:
            return guidance
        if side and faces and waited_s < TURN_PATIENCE_S:
            turned = faces[0].turn - float(np.mean(self._turns[:3]))
            if side * turned < VARIED_TURN:
                return guidance
        try:
            sample = _sample(self._matcher, image, faces)
        except KioskdError as error:
            return GUIDANCE.get(error.code, "look_at_camera")
        if self.samples and not self._continues(sample.vector):
            self.samples, self._turns = [], []  # Two people must not share one template.
        self.samples.append(sample)
        self._turns.append(faces[0].turn)
        self._sampled_s = now_s
        return guidance

    def _continues(self, vector: Vector) -> bool:
        earlier = np.array([sample.vector for sample in self.samples])
        matcher, look = self._matcher, vector[None]
        score = _scores(matcher, look, matcher.crowding(look), earlier).item()
        return score >= matcher.calibration.floor


def _sample(matcher: Matcher, image: Image, faces: list[Face]) -> Sample:
    # The vector comes from the stored crop, so every door, and every rebuild, gets the same one.
    crop = cut_crop(image, enrollable(image, faces))
    return Sample(crop, embed_crop(matcher, crop))


def _sample_photo(matcher: Matcher, photo: Path | bytes) -> Sample:
    image = read_photo(photo, WORKING_SIDE_PX)
    return _sample(matcher, image, _finder().find(image))


@functools.cache
def _finder() -> FaceFinder:
    return FaceFinder(min_face_px=SEARCH_FROM_PX)


def odd_ones_out(matcher: Matcher, vectors: Array, known: Array | None) -> dict[int, float]:
    """Grow one group by its most alike outsider. Gives the scores of those that never join."""
    inside = [] if known is not None else [int((vectors @ vectors.sum(axis=0)).argmax())]
    crowding = matcher.crowding(vectors)
    while True:
        group = vectors[inside] if known is None else np.concatenate([known, vectors[inside]])
        everyone = enumerate(_scores(matcher, vectors, crowding, group).tolist())
        scores = {index: score for index, score in everyone if index not in inside}
        if not scores or not max(scores.values()) >= matcher.calibration.plausible:
            return scores
        inside.append(max(scores, key=scores.__getitem__))


def _scores(matcher: Matcher, vectors: Array, crowding: Array, samples: Array) -> Array:
    template = template_of(samples)
    return vectors @ (matcher.signs * template) - (crowding + matcher.crowding(template[None])) / 2
