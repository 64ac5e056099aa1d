"""The trained eigenspace: from a face's channels to the vector that is compared.

A vector has three parts. The first says how the picture was taken: light, focus, pose and
expression. Strangers taken alike also look a little alike, so agreement there counts against a
match. The others say who this is, by the Roberts channels and by the learned one.
"""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.match.channels import LEARNED
from kioskd.tables import Tables

CONDITIONS = 24  # The first part's length.
WEIGHTS = 0.09, 0.23, 0.68  # Of the three parts.
CROWD = 10  # How many of the cohort's most alike faces are averaged.


class Usual(NamedTuple):
    """Each feature's mean and deviation."""

    centre: Array
    spread: Array

    def departures(self, features: Array) -> Array:
        """Large ones level off, so that one shared oddity, such as a beard, makes no match."""
        return np.tanh((features - self.centre) / self.spread) * self.spread


class Eigenspace(NamedTuple):
    usual: Usual
    projection: Linear  # of the Roberts channels
    learned: Linear
    cohort: Linear  # Gives a vector's likeness to faces from the training set.

    @classmethod
    def load(cls, tables: Tables, features: int) -> "Eigenspace":
        usual = Usual(*tables.array("usual", "float32", 2, features))
        tables.require(usual.spread.min() > 0, "a feature never varies")
        projection = Linear.load(tables, "projection", "dimensions", features)
        learned = Linear.load(tables, "learned", LEARNED, LEARNED)
        cohort = Linear.load(tables, "cohort", "cohort", len(projection.weights) + LEARNED)
        large_enough = len(projection.weights) > CONDITIONS and len(cohort.weights) >= CROWD
        tables.require(large_enough, "the eigenspace is too small")
        return cls(usual, projection, learned, cohort)

    def arrays(self) -> dict[str, object]:
        linears = self.projection.arrays("projection") | self.cohort.arrays("cohort")
        return {"usual": self.usual, **linears, **self.learned.arrays("learned")}

    @property
    def signs(self) -> Array:
        is_condition = np.arange(len(self.projection.weights) + LEARNED) < CONDITIONS
        return np.where(is_condition, np.float32(-1), np.float32(1))

    def vectors(self, roberts: Array, learned: Array) -> Array:
        """A unit vector for each row."""
        projected = self.projection(self.usual.departures(roberts))
        parts = projected[:, :CONDITIONS], projected[:, CONDITIONS:], self.learned(unit(learned))
        return np.hstack([unit(p) * weight**0.5 for p, weight in zip(parts, WEIGHTS, strict=True)])

    def crowding(self, vectors: Array) -> Array:
        return np.partition(self.cohort(vectors), -CROWD)[:, -CROWD:].mean(axis=1)


def unit(rows: Array) -> Array:
    return rows / np.sqrt(np.square(rows).sum(axis=-1, keepdims=True) + np.float32(1e-20))
