"""From a risk to the score that a face must reach.

Strangers seen by one camera in one light look alike, so no fixed score suits every site. But the
runners-up in a search are strangers to whoever is at the door, under this site's conditions. The
best of many strangers leads the next few by a margin that hardly depends on how many there are
(the spacing of extreme values), so a lead well beyond that marks the real person. Where there are
no telling runners-up, as with one person enrolled, a floor that suits the worst site decides.
"""

import math
from typing import NamedTuple

from kioskd.arrays import Array
from kioskd.choices import DEFAULT_RISK

RIVALS = 4


class Calibration(NamedTuple):
    """A matcher's margins at the default risk."""

    floor: float
    lead: float
    tail: float  # A score this much higher is e times rarer among strangers.

    def needed(self, rivals: Array, risk: float) -> float:
        """The score to reach, given the runners-up's, best first."""
        needed = self.floor + self.tail * math.log(1 + len(rivals))
        if len(rivals) == RIVALS:
            needed = max(needed, float(rivals.mean()) + self.lead)
        return needed + self.tail * math.log(DEFAULT_RISK / risk)

    @property
    def close_call(self) -> float:
        """Two people whose scores differ by less cannot be told apart."""
        return self.lead / 2

    @property
    def plausible(self) -> float:
        """Two photos that score less are hardly of one person."""
        return self.floor - 6 * self.tail
