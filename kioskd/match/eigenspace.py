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

CONDITIONS = 48  # The short part's length.
CONDITIONS_WEIGHT = 0.15
CROWD = 5  # How many of the cohort's most alike faces are averaged.


class Eigenspace(NamedTuple):
    projection: Linear
    cohort: Linear  # Scores a vector against faces from the training set.

    @classmethod
    def load(cls, tables: Tables, features: int) -> "Eigenspace":
        projection = Linear.load(tables, "projection", "dimensions", features)
        cohort = Linear.load(tables, "cohort", "cohort", "dimensions")
        large_enough = len(projection.weights) > CONDITIONS and len(cohort.weights) >= CROWD
        tables.require(large_enough, "the eigenspace is too small")
        return cls(projection, cohort)

    def arrays(self) -> dict[str, Array]:
        return self.projection.arrays("projection") | self.cohort.arrays("cohort")

    def crowding(self, vectors: Array) -> Array:
        return np.partition(self.cohort(vectors), -CROWD)[:, -CROWD:].mean(axis=1)


def vectors_of(projection: Linear, features: Array) -> Array:
    """A unit vector for each row."""
    vectors = projection(features)
    conditions, identity = vectors[:, :CONDITIONS], vectors[:, CONDITIONS:]
    for part, weight in (conditions, CONDITIONS_WEIGHT), (identity, 1 - CONDITIONS_WEIGHT):
        part *= np.sqrt(weight / np.square(part).sum(axis=1, keepdims=True))
    return vectors


def signs_of(projection: Linear) -> Array:
    return np.where(np.arange(len(projection.weights)) < CONDITIONS, -1, 1).astype(np.float32)
