"""Parallax: between two views of a head, the nose has moved as no sheet of paper lets it."""

import numpy as np

from kioskd.access.liveness.patch import EYE_DISTANCE_PX, X, Y
from kioskd.access.liveness.registration import Registration

MIN_RELIEF = 0.015  # eye distances: about a millimetre
MIN_STANDARD_ERRORS = 4
MIN_AGREEMENT = 0.85  # a cosine

BELOW_EYES = (Y > 0) & (Y < 1.1)
MIDLINE = BELOW_EYES & (abs(X) < 0.1)
CHEEKS = BELOW_EYES & (abs(abs(X) - 0.75) < 0.07)


def shows_depth(registration: Registration) -> bool:
    """The face must also be round: its midline outruns its cheeks, the way that the nose went.

    A rolled print is round but has no nose. A reflection may shift a nose but rounds nothing.
    """
    flow, relief = registration.flow, registration.relief
    roundness = (flow[:, MIDLINE].mean(axis=1) - flow[:, CHEEKS].mean(axis=1)) / EYE_DISTANCE_PX
    nose, bulge = np.hypot(*relief), np.hypot(*roundness)
    return bool(
        registration.relief_errors > MIN_STANDARD_ERRORS
        and MIN_RELIEF < nose < bulge
        and roundness @ relief > MIN_AGREEMENT * nose * bulge
    )
