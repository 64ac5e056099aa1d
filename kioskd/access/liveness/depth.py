"""Parallax: between two views of a head, the nose has moved as no sheet of paper lets it.

A turning head is round: its midline outruns its cheeks. So is a rolled print. But on a head the
nose goes further still, the same way, by about a quarter as much again.
"""

import numpy as np

from kioskd.access.liveness.patch import EYE_DISTANCE_PX, X, Y
from kioskd.access.liveness.registration import FIELDS, Registration

MIN_BULGE = 0.018  # eye distances: a turn of about 4°
# The nose's move, as a share of the bulge.
PAPER_NOSE, FLATTEST_NOSE, USUAL_NOSE = 0.06, 0.1, 0.25
MIN_STANDARD_ERRORS = 3.5
MIN_AGREEMENT = 0.8  # a cosine
MAX_WEIGHT = 1.5
CLEAN_MISFIT = 0.06

BELOW_EYES = (Y > 0) & (Y < 1.1)
MIDLINE = BELOW_EYES & (abs(X) < 0.1)
CHEEKS = BELOW_EYES & (abs(abs(X) - 0.75) < 0.07)
BULGES = FIELDS[:, MIDLINE].mean(axis=1) - FIELDS[:, CHEEKS].mean(axis=1)


def depth_evidence(registration: Registration) -> float:
    """Positive for a head, negative for something round with no nose, and 0 if it is unclear."""
    moves, precision = registration.moves, registration.relief_precision
    bulge, nose = moves[:, :-1] @ BULGES[:-1], moves[:, -1]
    if np.hypot(*bulge) < MIN_BULGE * EYE_DISTANCE_PX:
        return 0
    # Lengths from here on are in standard errors of the nose's move.
    roundness = np.sqrt(bulge @ precision @ bulge)
    lead = float(bulge @ precision @ nose / roundness)
    least = MIN_STANDARD_ERRORS, FLATTEST_NOSE * roundness
    if max(*least, MIN_AGREEMENT * np.sqrt(nose @ precision @ nose)) < lead < roundness:
        return min((lead - 2) / 4, MAX_WEIGHT)
    noseless = lead < min(PAPER_NOSE * roundness, USUAL_NOSE * roundness - 3)
    return -1 if noseless and registration.misfit < CLEAN_MISFIT else 0
