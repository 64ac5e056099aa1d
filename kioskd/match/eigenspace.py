"""The trained eigenspace: from a face's channels to the vector that is compared.

A vector has two parts. The long one says who this is. The short one says how the picture was
taken: light, focus, pose and expression. Strangers taken alike also look a little alike, so
agreement in the short part counts against a match.
"""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.tables import Tables

CONDITIONS = 24  # The short part's length.
CONDITIONS_WEIGHT = 0.135
CROWD = 5  # How many of the cohort's most alike faces are averaged.


class Usual(NamedTuple):
    """Each feature's mean and deviation."""

    centre: Array
    spread: Array

    def departures(self, features: Array) -> Array:
        """Large ones level off, so that one shared oddity, such as a beard, makes no match."""
        return np.tanh((features - self.centre) / self.spread) * self.spread


class Eigenspace(NamedTuple):
    usual: Usual
    projection: Linear
    cohort: Linear  # Gives a vector's likeness to faces from the training set.

    @classmethod
    def load(cls, tables: Tables, features: int) -> "Eigenspace":
        usual = Usual(*tables.array("usual", "float32", 2, features))
        tables.require(usual.spread.min() > 0, "a feature never varies")
        projection = Linear.load(tables, "projection", "dimensions", features)
        cohort = Linear.load(tables, "cohort", "cohort", "dimensions")
        large_enough = len(projection.weights) > CONDITIONS and len(cohort.weights) >= CROWD
        tables.require(large_enough, "the eigenspace is too small")
        return cls(usual, projection, cohort)

    def arrays(self) -> dict[str, object]:
        linears = self.projection.arrays("projection") | self.cohort.arrays("cohort")
        return {"usual": self.usual, **linears}

    @property
    def signs(self) -> Array:
        is_condition = np.arange(len(self.projection.weights)) < CONDITIONS
        return np.where(is_condition, np.float32(-1), np.float32(1))

    def vectors(self, features: Array) -> Array:
        """A unit vector for each row."""
        vectors = self.projection(self.usual.departures(features))
        conditions, identity = vectors[:, :CONDITIONS], vectors[:, CONDITIONS:]
        for part, weight in (conditions, CONDITIONS_WEIGHT), (identity, 1 - CONDITIONS_WEIGHT):
            part *= np.sqrt(weight / np.square(part).sum(axis=1, keepdims=True))
        return vectors

    def crowding(self, vectors: Array) -> Array:
        return np.partition(self.cohort(vectors), -CROWD)[:, -CROWD:].mean(axis=1)
