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
from kioskd.match.cohort import Cohort
from kioskd.tables import Tables

CONDITIONS = 24  # The first part's length.
WEIGHTS = 0.09, 0.28, 0.63  # Of the three parts.
CROWD = 10  # How many of the cohort's most alike faces are averaged.
TELLING = 32  # With the learned part, a vector's first numbers shortlist those faces.
# A model with no learned channel, as release 0.1.0 trained them, had its thresholds set with these.
ROBERTS_ONLY_WEIGHTS, ROBERTS_ONLY_CROWD = (0.135, 0.865), 5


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
    learned: Linear | None
    cohort: Linear  # Gives a vector's likeness to faces from the training set.

    @classmethod
    def load(cls, tables: Tables, features: int) -> "Eigenspace":
        usual = Usual(*tables.array("usual", "float32", 2, features))
        tables.require(usual.spread.min() > 0, "a feature never varies")
        projection = Linear.load(tables, "projection", "dimensions", features)
        has_learned = "learned.weights" in tables
        learned = Linear.load(tables, "learned", LEARNED, LEARNED) if has_learned else None
        length = len(projection.weights) + LEARNED * has_learned
        cohort = Linear.load(tables, "cohort", "cohort", length)
        large_enough = len(projection.weights) > CONDITIONS and len(cohort.weights) >= CROWD
        tables.require(large_enough, "the eigenspace is too small")
        return cls(usual, projection, learned, cohort)

    def arrays(self) -> dict[str, object]:
        linears = self.projection.arrays("projection") | self.cohort.arrays("cohort")
        return {
            "usual": self.usual,
            **linears,
            **(self.learned.arrays("learned") if self.learned else {}),
        }

    @property
    def likeness_signs(self) -> Array:
        is_condition = (
            np.arange(len(self.projection.weights) + LEARNED * bool(self.learned)) < CONDITIONS
        )
        return np.where(is_condition, np.float32(-1), np.float32(1))

    def vectors(self, roberts: Array, learned: Array | None) -> Array:
        """A unit vector for each row."""
        projected = self.projection(self.usual.departures(roberts))
        parts = [projected[:, :CONDITIONS], projected[:, CONDITIONS:]]
        if self.learned and learned is not None:
            parts.append(self.learned(unit(learned)))
        weights = WEIGHTS if self.learned else ROBERTS_ONLY_WEIGHTS
        return np.hstack([unit(p) * weight**0.5 for p, weight in zip(parts, weights, strict=True)])

    def searchable_cohort(self) -> Cohort:
        columns = np.arange(self.cohort.weights.shape[1])
        if not self.learned:
            return Cohort(self.cohort, columns, ROBERTS_ONLY_CROWD)
        return Cohort(self.cohort, np.delete(columns, np.s_[TELLING:-LEARNED]), CROWD)


def unit(rows: Array) -> Array:
    return rows / np.sqrt(np.square(rows).sum(axis=-1, keepdims=True) + np.float32(1e-20))
