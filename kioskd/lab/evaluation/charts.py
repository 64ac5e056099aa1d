"""The report's charts, as places in a unit square with its origin at the top left."""

import math
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.lab.evaluation.comparisons import Comparisons
from kioskd.lab.evaluation.protocol import Trial
from kioskd.lab.evaluation.share import percent

BINS = 48
STEPS_A_DECADE = 24
Ticks = list[tuple[float, str]]
Point = tuple[float, float]


class Curves(NamedTuple):
    x_ticks: Ticks
    y_ticks: Ticks
    lines: dict[str, list[Point]]
    door: Point


class Histogram(NamedTuple):
    x_ticks: Ticks
    heights: dict[str, list[float]]  # Each of the two kinds of score is scaled to its own peak.
    threshold: float


def error_curves(trial: Trial, matchers: dict[str, Comparisons]) -> Curves:
    """Own attempts accepted, against the false-match rate on a log scale."""
    count = len(trial.comparisons.strangers)
    decades = math.ceil(math.log10(count + 1))
    places: list[float] = np.linspace(0, 1, decades * STEPS_A_DECADE + 1).tolist()
    lines = {
        name: [(x, 1 - each.accepted_at(10 ** (decades * (x - 1))).rate) for x in places]
        for name, each in matchers.items()
    }
    admitted = trial.strangers_accepted().hits / count
    door_x = 1 + math.log10(admitted) / decades if admitted else 0
    x_ticks = [(1 - power / decades, _one_in(power)) for power in range(decades + 1)]
    y_ticks = [(1 - step / 4, percent(step / 4).replace(".0", "")) for step in range(5)]
    return Curves(x_ticks, y_ticks, lines, (door_x, 1 - trial.own_accepted().rate))


def score_histogram(trial: Trial) -> Histogram:
    own, strangers = trial.comparisons.own, trial.comparisons.strangers
    low = math.floor(5 * min(own[0], strangers[0]) - 1e-3) / 5
    high = math.ceil(5 * max(own[-1], strangers[-1]) + 1e-3) / 5

    def counts(scores: Array | list[float]) -> Array:
        return np.histogram(scores, BINS, (low, high))[0]

    refused = [
        verdict.own_score
        for verdict in trial.verdicts
        if verdict.own_score is not None and verdict.as_own != verdict.attempt.person
    ]
    heights = {
        "strangers": counts(strangers) / counts(strangers).max(),
        "own": counts(own) / counts(own).max(),
        "refused": counts(refused) / counts(own).max(),
    }
    marks = np.arange(round(5 * low), round(5 * high) + 1) / 5
    return Histogram(
        [((mark - low) / (high - low), f"{mark:.1f}") for mark in marks],
        # The strangers' tail is what matters, and it is too thin to see on a linear scale.
        {kind: np.sqrt(shares).tolist() for kind, shares in heights.items()},
        (trial.comparisons.threshold() - low) / (high - low),
    )


def _one_in(power: int) -> str:
    return f"1/{10 ** (power % 3)}{['', 'k', 'M', 'G'][power // 3]}" if power else "1"
