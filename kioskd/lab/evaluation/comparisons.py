"""Every attempt's score against every enrolled person, and the rates that need no door."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from kioskd.arrays import Array

FALSE_MATCH_RATE = 1e-4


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
    """`own_attempts` also counts those with no face or no template, which have no score."""

    def __init__(
        self, visitors: Sequence[str], people: Sequence[str], scores: Array, own_attempts: int
    ) -> None:
        self.visitors, self.people, self.scores = visitors, people, scores
        self.own_attempts = own_attempts
        columns = {person: column for column, person in enumerate(people)}
        own_columns = np.array([columns.get(person, -1) for person in visitors], int)
        self.is_own = own_columns[:, None] == np.arange(len(people))
        self.own = np.sort(scores[self.is_own])
        self.strangers = np.sort(scores[~self.is_own])

    def rank_1(self) -> Share:
        rivals = self.scores.max(axis=1, where=~self.is_own, initial=-np.inf)
        best = self.scores[self.is_own] > rivals[self.is_own.any(axis=1)]
        return Share(int(best.sum()), self.own_attempts)

    def threshold(self, false_match_rate: float = FALSE_MATCH_RATE) -> float:
        """The score that no more than that share of strangers' comparisons exceed."""
        allowed = int(len(self.strangers) * false_match_rate + 1e-9)
        if allowed >= len(self.strangers):
            return -np.inf
        return float(self.strangers[-1 - allowed])

    def accepted_at(self, false_match_rate: float = FALSE_MATCH_RATE) -> Share:
        return Share(int((self.own > self.threshold(false_match_rate)).sum()), self.own_attempts)

    def false_matches(
        self, threshold: float, visitors: Collection[str], people: Collection[str] | None = None
    ) -> Share:
        """Among those visitors' comparisons with those people, or with everyone."""
        rows = np.flatnonzero([person in visitors for person in self.visitors])
        columns = np.flatnonzero([people is None or person in people for person in self.people])
        block = np.ix_(rows, columns)
        return Share.of(self.scores[block][~self.is_own[block]] > threshold)

    def closest_pairs(self, count: int) -> list[tuple[int, int]]:
        """The (row, column) of the highest strangers' scores, once for each two people."""
        scores = np.where(self.is_own, -np.inf, self.scores)
        pairs: dict[frozenset[str], tuple[int, int]] = {}
        for row in np.argsort(-scores.max(axis=1)).tolist():
            column = int(scores[row].argmax())
            if len(pairs) == count or self.is_own[row, column]:
                break
            pairs.setdefault(frozenset((self.visitors[row], self.people[column])), (row, column))
        return list(pairs.values())
