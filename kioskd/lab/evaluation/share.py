"""A rate that keeps its counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kioskd.arrays import Array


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
