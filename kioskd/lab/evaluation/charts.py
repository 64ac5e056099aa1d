"""The report's charts, as places in a unit square with its origin at the top left."""

import math
from typing import NamedTuple

import numpy as np

from kioskd.lab.evaluation.comparisons import Comparisons, percent
from kioskd.lab.evaluation.protocol import Trial

BINS = 40
STEPS_A_DECADE = 24
Ticks = list[tuple[float, str]]
Point = tuple[float, float]


class Curves(NamedTuple):
    x_ticks: Ticks
    y_ticks: Ticks
    lines: dict[str, list[Point]]
    door: Point


class Histogram(NamedTuple):
    heights: dict[str, list[float]]  # Each of the two kinds of score is scaled to its own peak.
    bar: float


def error_curves(trial: Trial, matchers: dict[str, Comparisons]) -> Curves:
    """Own attempts accepted, against the false-match rate on a log scale."""
    count = trial.comparisons.stranger_count
    decades = math.ceil(math.log10(count + 1))
    places: list[float] = np.linspace(0, 1, decades * STEPS_A_DECADE + 1).tolist()
    lines = {
        name: [(x, 1 - each.accepted_at(10 ** (decades * (x - 1))).rate) for x in places]
        for name, each in matchers.items()
    }
    admitted = trial.strangers_accepted().hits / count
    door_x = 1 + math.log10(admitted) / decades if admitted else 0
    x_ticks = [
        (1 - power / decades, _one_in(power)) for power in range(0, decades + 1, 1 + decades // 6)
    ]
    y_ticks = [(1 - step / 4, percent(step / 4).replace(".0", "")) for step in range(5)]
    return Curves(x_ticks, y_ticks, lines, (door_x, 1 - trial.own_accepted().rate))


def clearance_histogram(trial: Trial) -> Histogram:
    """The door sets a bar for each attempt, so each is drawn by how far it was from its own."""
    clearances = {
        "strangers": np.array([each.stranger_clearance for each in trial.verdicts]),
        "own": np.array([each.own_clearance for each in trial.verdicts]),
    }
    clearances = {kind: each[np.isfinite(each)] for kind, each in clearances.items()}
    everyone = np.concatenate([*clearances.values(), [-1, 1]])
    everyone = np.append(everyone, np.ptp(everyone) * np.array([-0.25, 0.25]))  # for the labels
    step = np.ptp(everyone) / BINS
    first, last = math.floor(everyone.min() / step), math.floor(everyone.max() / step) + 1
    edges = np.arange(first, last + 1) * step  # One falls on the bar.
    counts = {kind: np.histogram(each, edges)[0] for kind, each in clearances.items()}
    # The strangers' tail is what matters, and it is too thin to see on a linear scale.
    heights = {kind: np.sqrt(each / each.max(initial=1)).tolist() for kind, each in counts.items()}
    return Histogram(heights, -first / (last - first))


def _one_in(power: int) -> str:
    return f"1/{10 ** (power % 3)}{['', 'k', 'M', 'G'][power // 3]}" if power else "1"
