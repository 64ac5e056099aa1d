"""The enrolled people's templates, and who among them a face is."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kioskd.arrays import Array, Image, Vector
from kioskd.choices import DEFAULT_RISK
from kioskd.detect.face import Face
from kioskd.imaging.linear import Linear
from kioskd.match.matcher import Matcher
from kioskd.match.threshold import RIVALS

MATCH_MARGIN = (
    1.0  # A visit offers many looks, which makes a stranger e times luckier than one does.
)
MOST_LIFT = 4.0  # The margin that a door's own samples can add.
LEARNED_COST = (
    1.0  # They are one more thing for a stranger to resemble, so they count this much less.
)
ESTIMATE_COMPARISONS = 100_000  # Bounds the time that estimating the stranger rate takes.
CROWDED_AT_ONCE = 256  # Each takes a row of scores as long as the cohort.
LOOK_ALIKE_RISK = 0.01  # Looks scatter about a template, so a near miss is flagged too.
STALE_AFTER_SHARE = 0.05  # Of the gallery changed.


class Match(NamedTuple):
    person: str | None  # None unless the door would accept.
    nearest: str | None
    similarity: float
    reason: Literal["match", "unknown_face", "close_call"]
    margin: float = 0.0  # A stranger comes this near e^margin times more rarely than the risk.


NOBODY = Match(None, None, 0.0, "unknown_face", -math.inf)


class Gallery:
    """A score is two faces' likeness, less the mean of their crowding."""

    def __init__(self, matcher: Matcher, risk: float = DEFAULT_RISK) -> None:
        self._matcher, self.risk = matcher, risk
        self.people: list[str] = []
        self._rows: dict[str, int] = {}
        self._templates = _Rows()
        self._first_samples = _Rows()  # They stand in for strangers.
        self._learned: dict[str, tuple[Array, Array]] = {}  # vectors, and their crowding
        self._rate, self._changes = risk, 0

    def __len__(self) -> int:
        return len(self.people)

    def __contains__(self, person: str) -> bool:
        return person in self._rows

    def update(self, samples: Mapping[str, Array]) -> None:
        """Add or replace people, each with a row for each of their samples."""
        if not samples:
            return
        for person in samples:
            if self._rows.setdefault(person, len(self.people)) == len(self.people):
                self.people.append(person)
        rows = [self._rows[person] for person in samples]
        templates = np.array([template_of(vectors) for vectors in samples.values()])
        batches = np.array_split(templates, len(rows) // CROWDED_AT_ONCE + 1)
        crowding = np.concatenate([self._matcher.crowding(batch) for batch in batches])
        self._templates.put(rows, Linear.quantised(templates, -crowding / 2))
        self._first_samples.put(rows, Linear.quantised(np.array([v[0] for v in samples.values()])))
        self._changes += len(rows)

    def set_learned(self, person: str, vectors: Sequence[Vector]) -> None:
        """Replace the samples that this door has kept of the person. They last until `remove`."""
        self._learned.pop(person, None)
        if len(vectors) and person in self:
            rows = np.array(vectors)
            self._learned[person] = (
                rows * self._matcher.likeness_signs,
                self._matcher.crowding(rows),
            )

    def remove(self, person: str) -> None:
        self._learned.pop(person, None)
        row, last = self._rows.pop(person), self.people.pop()
        if last != person:
            self.people[row], self._rows[last] = last, row
        self._templates.move(len(self), row)
        self._first_samples.move(len(self), row)
        self._changes += 1

    def scores(self, vector: Vector, crowding: float | None = None) -> Array:
        """Against each of `people`, as they were enrolled. Give its crowding if that is known."""
        if not self.people:
            return np.zeros(0, np.float32)
        probe = vector[None] * self._matcher.likeness_signs
        return self._templates.first(len(self))(probe)[0] - self._crowding(vector, crowding) / 2

    def identify(self, vector: Vector, crowding: float | None = None) -> Match:
        return self.decide(self._with_learned(vector, crowding))

    def identify_all(self, image: Image, faces: list[Face]) -> list[Match]:
        vectors = [self._matcher.embed(image, face) for face in faces]
        return [NOBODY if vector is None else self.identify(vector) for vector in vectors]

    def verify(
        self, person: str, vector: Vector, crowding: float | None = None, learned: bool = True
    ) -> Match:
        """One to one: the others cannot be named, but still show how alike strangers are here."""
        if person not in self:
            return NOBODY
        scores = (self._with_learned if learned else self.scores)(vector, crowding)
        return self.decide(scores, self._rows[person])

    def decide(self, scores: Array, row: int | None = None) -> Match:
        """Judge the best of `scores`, or the given row. Minus infinity leaves a person out."""
        if not np.isfinite(scores).any():
            return NOBODY
        row = int(scores.argmax()) if row is None else row
        person, score, rivals = self.people[row], float(scores[row]), _rivals(scores, row)
        calibration = self._matcher.calibration
        margin = (score - self._needed(scores, row, rivals)) / calibration.tail
        spare = (score - float(rivals[0]) - calibration.close_call) if len(rivals) else math.inf
        close = MATCH_MARGIN + spare / calibration.tail
        if not margin >= MATCH_MARGIN:
            margin = min(margin, close) if math.isfinite(margin) else -math.inf
            return Match(None, person, score, "unknown_face", margin)
        if spare < 0:
            return Match(None, person, score, "close_call", close)
        return Match(person, person, score, "match", min(margin, close))

    def look_alikes(self, vectors: Array, other_than: str | None = None) -> list[str]:
        """Those whom a person with these samples could be taken for, the most alike first."""
        scores = self.scores(template_of(vectors))
        if other_than in self._rows:
            scores[self._rows[other_than]] = -np.inf
        needed = self._matcher.calibration.needed
        return [
            self.people[row]
            for row in np.argsort(-scores)[:RIVALS]
            if scores[row] >= needed(_rivals(scores, row), math.inf, LOOK_ALIKE_RISK)
        ]

    def stranger_rate(self) -> float:
        """The share of strangers who would be accepted, if they were like the enrolled people."""
        if self._changes > STALE_AFTER_SHARE * len(self):
            self._rate, self._changes = self._estimate_rate(), 0
        return self._rate

    def _crowding(self, vector: Vector, known: float | None) -> float:
        return float(self._matcher.crowding(vector[None])[0]) if known is None else known

    def _with_learned(self, vector: Vector, crowding: float | None) -> Array:
        """Scores, with the leaders' raised by their learned samples. Nobody else could be named."""
        crowding = self._crowding(vector, crowding)
        scores, tail = self.scores(vector, crowding), self._matcher.calibration.tail
        if not self._learned:
            return scores
        for row in np.argpartition(-scores, min(RIVALS, len(scores) - 1))[: RIVALS + 1]:
            if learned := self._learned.get(self.people[row]):
                samples, their_crowding = learned
                best = (samples @ vector - (their_crowding + crowding) / 2).max()
                scores[row] += np.clip(
                    best - LEARNED_COST * tail - scores[row], 0, MOST_LIFT * tail
                )
        return scores

    def _needed(self, scores: Array, row: int, rivals: Array) -> float:
        templates, left_out = (
            self._templates.first(len(self)),
            {row, *np.isinf(scores).nonzero()[0]},
        )
        others = self._templates.total - sum(map(templates.row, left_out))
        count = len(self) - len(left_out)
        site_likeness = float(templates.row(row) @ others) / max(count, 1)
        return self._matcher.calibration.needed(rivals, site_likeness, self.risk, 1 + count)

    def _estimate_rate(self) -> float:
        """Try people against the gallery without them, and extend the nearest misses' tail."""
        if len(self) < 2:
            return self.risk * len(self)
        calibration, samples = self._matcher.calibration, self._first_samples.first(len(self))
        count = min(len(self), max(ESTIMATE_COMPARISONS // len(self), 10))
        shortfalls = []
        for row in np.linspace(0, len(self) - 1, count).astype(int):
            scores = self.scores(samples.row(row))
            scores[row] = -np.inf
            best = int(scores.argmax())
            needed = self._needed(scores, best, _rivals(scores, best))
            shortfalls.append(needed + MATCH_MARGIN * calibration.tail - scores[best])
        share = max(0.1, 1 / count)
        extended = share * math.exp(-max(np.quantile(shortfalls, share), 0) / calibration.tail)
        return max(extended, float(np.mean(np.array(shortfalls) <= 0)))


def sole_bar(matcher: Matcher, risk: float = DEFAULT_RISK) -> float:
    """The score that names someone who is enrolled alone."""
    calibration = matcher.calibration
    return calibration.needed(np.zeros(0), 0, risk) + MATCH_MARGIN * calibration.tail


def score_against(matcher: Matcher, vectors: Array, samples: Array) -> Array:
    """Each vector's score against a person with these samples."""
    template = template_of(samples)
    crowding = matcher.crowding(vectors) + matcher.crowding(template[None])
    return vectors @ (matcher.likeness_signs * template) - crowding / 2


def template_of(vectors: Array) -> Vector:
    total = vectors.sum(axis=0)
    return total / np.linalg.norm(total)


def _rivals(scores: Array, row: int) -> Array:
    """The highest scores but this row's, best first."""
    others = np.delete(scores, row)
    if len(others) > RIVALS:
        others = np.partition(others, -RIVALS)[-RIVALS:]
    return np.sort(others[np.isfinite(others)])[::-1]


class _Rows:
    """A Linear with room to grow, so that one enrolment does not copy the whole gallery."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self.total: Array = np.zeros(1)  # Of the rows. It spares each match a second search.

    def first(self, count: int) -> Linear:
        return Linear(*self._arrays).only(slice(count))

    def put(self, rows: list[int], values: Linear) -> None:
        held = self._arrays or [array[:0] for array in values]
        if max(rows) >= len(held[0]):
            spare = max(rows) + 1 - len(held[0]) // 2
            held = [np.concatenate([a, np.zeros((spare, *a.shape[1:]), a.dtype)]) for a in held]
        self.total = self.total + _sum(values) - _sum(Linear(*held).only(rows))
        for array, new in zip(held, values, strict=True):
            array[rows] = new
        self._arrays = held

    def move(self, source: int, target: int) -> None:
        self.total = self.total - _sum(Linear(*self._arrays).only([target]))
        for array in self._arrays:
            array[target] = array[source]
            array[source] = 0  # Nothing of a removed person stays in memory.


def _sum(rows: Linear) -> Array:
    return np.einsum("r,rc->c", rows.scales, rows.weights, dtype=np.float64)
