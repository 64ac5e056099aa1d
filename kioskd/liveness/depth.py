"""Parallax: between two views of a head, the nose has moved as no sheet of paper lets it.

A turning head is round: its midline outruns its cheeks. So is a rolled print. But on a head the
nose goes further still, the same way, by about a quarter as much again. A print on cloth
can ripple like a nose, but then the rest of it does not move as a head would.
"""

import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.patch import EYE_DISTANCE_PX, X, Y
from kioskd.liveness.registration import FIELDS, ON_FACE, RELIEF, Registration

# Eye distances. A head that tries to keep still turns by 1°. It takes 4° to show a lack of nose.
MIN_BULGE, PLAIN_BULGE = 0.004, 0.018
# The nose's move, as a share of the bulge.
PAPER_NOSE, FLATTEST_NOSE, USUAL_NOSE = 0.06, 0.1, 0.25
# `python -m bench.margins` counts the pairs of looks at prints that pass all of these.
MIN_STANDARD_ERRORS = 1.2
MIN_AGREEMENT = 0.8  # a cosine
MIN_WEIGHT, MAX_WEIGHT = (
    0.67,
    1.5,
)  # One pair of looks is never enough, and a faint sign takes three.
CLEAN_MISFIT = 0.06  # A worse fit may have missed the nose, so it accuses nobody.
RIPPLED, HEAD_SHAPED = 0.5, 0.7  # correlations with a head's depth

BELOW_EYES = (Y > 0) & (Y < 1.1)
MIDLINE = BELOW_EYES & (abs(X) < 0.1)
CHEEKS = BELOW_EYES & (abs(abs(X) - 0.75) < 0.07)
BULGES = FIELDS[:, MIDLINE].mean(axis=1) - FIELDS[:, CHEEKS].mean(axis=1)


def _bends(fields: Array) -> Array:
    """Each field on the face, less the part that moving a flat picture gives."""
    plane = np.linalg.qr(np.array([np.ones_like(X), X, Y])[:, ON_FACE].T)[0]
    return fields[..., ON_FACE] - fields[..., ON_FACE] @ plane @ plane.T


BENDS = _bends(FIELDS)
HEAD = _bends(0.3 * RELIEF - X**2 - 0.1 * (Y - 0.5) ** 2)  # fitted to MUCT's training people


def depth_evidence(registration: Registration) -> float:
    """Positive for a head, negative for a noseless or rippled sheet, and 0 if it is unclear."""
    moves, precision = registration.moves, registration.relief_precision
    bulge, nose = moves[:, :-1] @ BULGES[:-1], moves[:, -1]
    if np.hypot(*bulge) < MIN_BULGE * EYE_DISTANCE_PX:
        return 0
    bends = moves @ BENDS
    likeness = np.linalg.norm(bends @ HEAD) / (np.linalg.norm(bends) * np.linalg.norm(HEAD))
    # Lengths from here on are in standard errors of the nose's move.
    roundness = np.sqrt(bulge @ precision @ bulge)
    lead = float(bulge @ precision @ nose / roundness)
    least = MIN_STANDARD_ERRORS, FLATTEST_NOSE * roundness
    has_nose = max(*least, MIN_AGREEMENT * np.sqrt(nose @ precision @ nose)) < lead < roundness
    if has_nose and likeness > HEAD_SHAPED:
        return float(np.clip((lead - 2) / 4, MIN_WEIGHT, MAX_WEIGHT))
    if np.hypot(*bulge) < PLAIN_BULGE * EYE_DISTANCE_PX:
        return 0
    noseless = lead < min(PAPER_NOSE * roundness, USUAL_NOSE * roundness - 3)
    return -1 if (noseless or likeness < RIPPLED) and registration.misfit < CLEAN_MISFIT else 0
