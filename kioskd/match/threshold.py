"""From a risk to the score that a face must reach.

Strangers seen by one camera in one light look alike, so no fixed score suits every site. There are
two bars, and a match clears both.

The lead. A search's runners-up are strangers to whoever is at the door. The best of many strangers
leads the next few by a margin that hardly depends on how many there are (the spacing of extreme
values), so a lead well beyond that marks the real person.

The floor. Runners-up say nothing of this camera if there are none, or if they came from badge
photos. Then the floor must suit the worst camera, and rise with the gallery, since each person
in it is one more chance. It comes down as far as the gallery shows that its people were
photographed alike, since that much is already in the runners-up's scores.
"""

import math
from typing import NamedTuple

from kioskd.arrays import Array
from kioskd.choices import DEFAULT_RISK

RIVALS = 4
CALIBRATED_PEOPLE = 179  # The largest gallery on which the bars were counted.


class Calibration(NamedTuple):
    """A matcher's bars, which strangers pass as rarely as the default risk."""

    floor: float  # Suits people of one complexion at an ordinary camera.
    lead: float
    tail: float  # A score this much higher is e times rarer among strangers.
    caution: float  # What the worst camera adds to the floor.
    plausible: float  # One pair of strangers in a hundred scores more.
    unlike: float  # One in ten does.

    def needed(self, rivals: Array, site_likeness: float, risk: float, people: int = 1) -> float:
        """Given the runners-up's scores, and the match's mean cosine with the other templates."""
        caution = self.caution + self.tail * math.log(max(people / CALIBRATED_PEOPLE, 1))
        needed = self.floor + caution
        if len(rivals) == RIVALS:
            if site_likeness > caution / 2:  # Photos from anywhere have a little, by chance.
                needed -= min(site_likeness, caution)
            needed = max(needed, float(rivals.mean()) + self.lead)
        return needed + self.tail * math.log(DEFAULT_RISK / risk)

    @property
    def close_call(self) -> float:
        """Two people whose scores differ by less cannot be told apart."""
        return self.lead / 2
