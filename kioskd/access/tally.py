"""Counts the looks at one face."""

import math
from collections import Counter
from typing import NamedTuple

from kioskd.match.gallery import Match

MIN_LOOKS = 3


class Standard(NamedTuple):
    matches: int
    share: float
    of_risk: float  # The part of the gallery's risk at which a look must match.


FIRST_CHANCE = Standard(MIN_LOOKS, share=0.5, of_risk=0.5)
LATER_CHANCE = Standard(2 * MIN_LOOKS, share=0.75, of_risk=0.1)


class Tally:
    """Names a person only while they hold more than a share of all the looks so far.

    No look is ever forgotten, so lingering does not help a stranger: if one look is wrongly
    accepted with chance r, the running share passes s at any time with chance at most r / s,
    however many frames there are (the maximal ergodic inequality). So r is the risk times s.
    """

    def __init__(self, standard: Standard) -> None:
        self._standard = standard
        self._people: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self.looks = 0

    def add(self, match: Match) -> None:
        self.looks += 1
        if match.person is None:
            self._refusals[match.reason] += 1
        elif match.margin < -math.log(self._standard.of_risk):
            self._refusals["unknown_face"] += 1
        else:
            self._people[match.person] += 1

    @property
    def person(self) -> str | None:
        for person, matches in self._people.most_common(1):
            if matches >= self._standard.matches and matches > self._standard.share * self.looks:
                return person
        return None

    @property
    def refusal(self) -> str:
        """Why nobody is named."""
        if self._refusals:
            return self._refusals.most_common(1)[0][0]
        return "close_call" if len(self._people) > 1 else "too_brief"
