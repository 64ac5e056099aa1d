"""A short version of bench/visits.py, at a risk so high that strangers' single photos pass."""

import numpy as np

from bench.visits import read_albums, visit_everyone
from kioskd.match.matcher import load_matcher


def test_real_strangers_gain_nothing_by_lingering(shared):
    matcher = load_matcher()
    people = sorted((shared / "data/test/people/georgia-tech").iterdir())[:15]
    granted, _ = visit_everyone(read_albums(people, matcher), matcher, risk=0.1)
    shares = {name: np.mean(outcomes) for name, outcomes in granted.items()}
    assert shares["own visit of 5 s"] > 0.9
    assert shares["stranger who stays 30 s"] <= 0.1
