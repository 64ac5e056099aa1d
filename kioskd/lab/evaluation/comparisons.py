"""Every attempt's score against every enrolled person, and the rates that need no door."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kioskd.arrays import Array

FALSE_MATCH_RATE = 1e-4
KEPT_SCORES = 200_000
PAIR = np.dtype([("score", float), ("row", np.int32), ("column", np.int32)])


@dataclass(frozen=True)
class Share:
    hits: int = 0
    total: int = 0

    @classmethod
    def of(cls, outcomes: Sequence[bool] | Array) -> "Share":
        return cls(int(np.count_nonzero(outcomes)), int(np.size(outcomes)))

    @property
    def rate(self) -> float:
        return self.hits / self.total if self.total else 0.0

    @property
    def upper_bound(self) -> float | None:
        """Where there was no hit: the rate that would have shown one, 95 times in 100."""
        return 1 - 0.05 ** (1 / self.total) if self.total and not self.hits else None

    def __add__(self, other: "Share") -> "Share":
        return Share(self.hits + other.hits, self.total + other.total)

    def __str__(self) -> str:
        if self.upper_bound:
            return f"0 of {self.total:,} (under {percent(self.upper_bound)})"
        return f"{percent(self.rate)} ({self.hits:,} of {self.total:,})" if self.total else "none"


def percent(rate: float) -> str:
    """Two significant digits for a rare event, and one decimal for a common one."""
    if 0 < rate < 0.01:
        return np.format_float_positional(100 * rate, 2, fractional=False, trim="-") + "%"
    return f"{rate:.1%}"


class Comparisons:
    """`scores` has a row for each of `visitors`, and a column for each of `people`.

    A large site has too many strangers' scores to hold. The highest are kept, since every reported
    rate rests on those, and an even sample of the rest, for the charts.
    `own_attempts` also counts those with no face or no template, which have no score.
    """

    def __init__(
        self,
        visitors: Sequence[str],
        people: Sequence[str],
        scores: Iterable[Array],
        own_attempts: int,
    ) -> None:
        self.visitors, self.people, self.own_attempts = visitors, people, own_attempts
        columns = {person: column for column, person in enumerate(people)}
        self._is_enrolled = np.array([person in columns for person in visitors], bool)
        self.stranger_count = len(visitors) * len(people) - int(self._is_enrolled.sum())
        self._stride = self.stranger_count // KEPT_SCORES + 1
        self._rivals = np.full(len(visitors), np.array((-np.inf, 0, 0), PAIR))
        own, sample, highest = [], [np.zeros(0)], _Highest()
        for row, (visitor, each) in enumerate(zip(visitors, scores, strict=True)):
            strangers = np.array(each, float)
            if visitor in columns:
                own.append(strangers[columns[visitor]])
                strangers[columns[visitor]] = -np.inf
            if people:
                self._rivals[row] = strangers.max(), row, strangers.argmax()
            sample.append(strangers[row % self._stride :: self._stride].copy())
            highest.offer(row, strangers)
        self.own, self._highest = np.array(own), np.sort(highest.pairs(), order="score")[::-1]
        self._sample = -np.sort(-np.concatenate(sample))

    def rank_1(self) -> Share:
        best = self.own > self._rivals["score"][self._is_enrolled]
        return Share(int(best.sum()), self.own_attempts)

    def threshold(self, false_match_rate: float = FALSE_MATCH_RATE) -> float:
        """The score that no more than that share of strangers' comparisons exceed."""
        allowed = int(self.stranger_count * false_match_rate + 1e-9)
        if allowed >= self.stranger_count:
            return -np.inf
        if allowed < len(self._highest):
            return float(self._highest["score"][allowed])
        return float(self._sample.take(allowed // self._stride, mode="clip"))

    def accepted_at(self, false_match_rate: float = FALSE_MATCH_RATE) -> Share:
        return Share(int((self.own > self.threshold(false_match_rate)).sum()), self.own_attempts)

    def false_matches(
        self, visitors: Collection[str], people: Collection[str] | None = None
    ) -> Share:
        """Among those visitors' comparisons with those people, or with everyone.

        They are counted at the one threshold that gives 1 in 10,000 overall.
        """
        people = set(self.people).intersection(self.people if people is None else people)
        rows = np.array([person in visitors for person in self.visitors])
        columns = np.array([person in people for person in self.people])
        own = sum(person in visitors and person in people for person in self.visitors)
        matches = self._highest[self._highest["score"] > self.threshold()]
        hits = rows[matches["row"]] & columns[matches["column"]]
        return Share(int(hits.sum()), int(rows.sum() * columns.sum()) - own)

    def closest_pairs(self, count: int) -> list[tuple[int, int]]:
        """The (row, column) of the highest strangers' scores, once for each two people."""
        pairs: dict[frozenset[str], tuple[int, int]] = {}
        for score, row, column in np.sort(self._rivals, order="score")[::-1].tolist():
            if len(pairs) == count or score == -np.inf:
                break
            pairs.setdefault(frozenset((self.visitors[row], self.people[column])), (row, column))
        return list(pairs.values())


class _Highest:
    def __init__(self) -> None:
        self._parts, self._count, self._floor = [np.zeros(0, PAIR)], 0, -np.inf

    def offer(self, row: int, scores: Array) -> None:
        columns = np.flatnonzero(scores > self._floor)
        part = np.empty(len(columns), PAIR)
        part["score"], part["row"], part["column"] = scores[columns], row, columns
        self._parts.append(part)
        self._count += len(part)
        if self._count > 2 * KEPT_SCORES:
            kept = self.pairs()
            self._parts, self._count, self._floor = [kept], len(kept), kept["score"].min()

    def pairs(self) -> Array:
        pairs = np.concatenate(self._parts)
        return pairs[np.argsort(pairs["score"])[-KEPT_SCORES:]]
