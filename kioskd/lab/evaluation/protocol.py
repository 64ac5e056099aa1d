"""The door protocol, over vectors.

Each person's first photos are enrolled. Each later one is used twice: as their own attempt, and as
a stranger's attempt against the gallery without them. People with no later photo are not enrolled,
and come only as strangers.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kioskd.arrays import Array, Vector
from kioskd.choices import ENROLLED_PHOTOS
from kioskd.lab.evaluation.comparisons import Comparisons, Share
from kioskd.match.gallery import MATCH_MARGIN, NOBODY, Gallery

Albums = Mapping[str, Sequence[Vector | None]]  # None stands for a photo with no face found.


@dataclass(frozen=True)
class Attempt:
    person: str
    photo: int  # its place in their album
    vector: Vector | None
    own: bool  # Whether they meant to enrol. If that failed, each attempt is a rejection.


@dataclass(frozen=True)
class Split:
    enrolled: dict[str, Array]
    attempts: list[Attempt]

    def comparisons(self, people: Sequence[str], scores: Iterable[Array]) -> Comparisons:
        """`scores` has a row for each attempt with a face, and a column for each of `people`."""
        visitors = [attempt.person for attempt in self.seen]
        return Comparisons(visitors, people, scores, sum(each.own for each in self.attempts))

    @property
    def seen(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.vector is not None]


@dataclass(frozen=True)
class Naming:
    """Whom the door took an attempt for, with and without that person in the gallery."""

    attempt: Attempt
    as_own: str | None = None
    as_stranger: str | None = None
    # How far past the door's bar each came, as `Match.margin` counts. Below zero is a refusal.
    own_clearance: float = -np.inf
    stranger_clearance: float = -np.inf


@dataclass(frozen=True)
class Trial:
    comparisons: Comparisons
    verdicts: list[Naming]

    def own_accepted(self, among: Collection[str] | None = None) -> Share:
        own = (each for each in self._of(among) if each.attempt.own)
        return Share.of([each.as_own == each.attempt.person for each in own])

    def own_mistaken(self, among: Collection[str] | None = None) -> Share:
        """Own attempts accepted as somebody else."""
        own = (each for each in self._of(among) if each.attempt.own)
        return Share.of([each.as_own not in (None, each.attempt.person) for each in own])

    def strangers_accepted(self, among: Collection[str] | None = None) -> Share:
        """A face that was not found is left out, since it would flatter the rate."""
        seen = (each for each in self._of(among) if each.attempt.vector is not None)
        return Share.of([each.as_stranger is not None for each in seen])

    def _of(self, people: Collection[str] | None) -> list[Naming]:
        return [each for each in self.verdicts if people is None or each.attempt.person in people]


def split_albums(
    albums: Albums, enrol: int = ENROLLED_PHOTOS, only: Collection[str] | None = None
) -> Split:
    """With `only`, everyone else comes as a stranger."""
    enrolled, attempts = {}, []
    for person, album in albums.items():
        own = len(album) > enrol and (only is None or person in only)
        if own and (samples := [vector for vector in album[:enrol] if vector is not None]):
            enrolled[person] = np.array(samples)
        photos = range(enrol if len(album) > enrol else 0, len(album))
        attempts += [Attempt(person, photo, album[photo], own) for photo in photos]
    return Split(enrolled, attempts)


def run_protocol(
    split: Split, gallery: Gallery, unclear: Collection[tuple[str, int]] = ()
) -> Trial:
    """The people are added to `gallery`, which may already hold others, and stay in it.

    The `unclear` photos, by person and place, are scored, but name nobody.
    """
    gallery.update(split.enrolled)
    columns = {person: column for column, person in enumerate(gallery.people)}
    verdicts = [Naming(each) for each in split.attempts if each.vector is None]

    def judged(attempt: Attempt) -> Array:
        assert attempt.vector is not None
        scores = gallery.scores(attempt.vector)
        if (attempt.person, attempt.photo) in unclear:
            verdicts.append(Naming(attempt))
        else:
            verdicts.append(_naming(attempt, gallery, scores, columns.get(attempt.person)))
        return scores

    return Trial(split.comparisons(list(columns), map(judged, split.seen)), verdicts)


def _naming(attempt: Attempt, gallery: Gallery, scores: Array, column: int | None) -> Naming:
    own, without = NOBODY, scores.copy()
    if column is not None:
        own, without[column] = gallery.decide(scores, column), -np.inf
    stranger = gallery.decide(without)
    clearances = own.margin - MATCH_MARGIN, stranger.margin - MATCH_MARGIN
    return Naming(attempt, gallery.decide(scores).person, stranger.person, *clearances)
