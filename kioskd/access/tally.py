"""Pools the looks at one face."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from kioskd.match.gallery import MATCH_MARGIN, Match

MIN_LOOKS = 3
REACH = 3  # No look counts for or against by more than this margin, so one frame decides nothing.


class Standard(NamedTuple):
    matches: int
    margin: float  # The mean that the looks must reach.
    share: float  # Of the looks, each as good as can be, that makes up for the rest.


FIRST_CHANCE = Standard(MIN_LOOKS, MATCH_MARGIN, share=0.5)
LATER_CHANCE = Standard(2 * MIN_LOOKS, MATCH_MARGIN + math.log(5), share=0.75)


class Tally:
    """Names a person while the mean of all the looks so far matches them, near misses included.

    No look is ever forgotten, so lingering does not help a stranger. If one look reaches a margin m
    with chance r / e^m, the running mean ever reaches it with chance at most e times that, however
    many frames there are (the maximal ergodic inequality). MATCH_MARGIN pays for the factor of e.
    """

    def __init__(self, standard: Standard) -> None:
        self._standard = standard
        self._worst = -REACH * standard.share / (1 - standard.share)
        self._evidence: dict[str, float] = defaultdict(float)  # above a worst look each time
        self._matches: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self.looks = 0

    def add(self, match: Match) -> None:
        self.looks += 1
        beyond = match.margin - self._standard.margin
        if match.nearest is not None:
            self._evidence[match.nearest] += max(min(beyond, REACH) - self._worst, 0)
        if match.person is None:
            self._refusals[match.reason] += 1
        elif beyond < 0:
            self._refusals["unknown_face"] += 1
        else:
            self._matches[match.person] += 1

    @property
    def person(self) -> str | None:
        for person, matches in self._matches.most_common(1):
            mean = self._evidence[person] / self.looks + self._worst
            # A tie is broken by the count, so that a photo in every other frame names nobody.
            if matches >= self._standard.matches and (mean > 1e-9 or matches == self.looks):
                return person
        return None

    @property
    def refusal(self) -> str:
        """Why nobody is named."""
        if self._refusals:
            return self._refusals.most_common(1)[0][0]
        return "close_call" if len(self._matches) > 1 else "too_brief"
