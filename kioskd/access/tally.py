"""Counts the looks of one try."""

from collections import Counter

from kioskd.match.gallery import Match

MIN_LOOKS = 3


class Tally:
    """Names a person only while they hold more than `share` of all the looks so far.

    No look is ever forgotten, so lingering does not help a stranger: if one look is wrongly
    accepted with chance r, the running share passes s at any time with chance at most r / s,
    however many frames there are (the maximal ergodic inequality).
    """

    def __init__(self, min_matches: int, share: float) -> None:
        self._min_matches = min_matches
        self._share = share
        self._people: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self.looks = 0

    def add(self, match: Match) -> None:
        self.looks += 1
        if match.person is None:
            self._refusals[match.reason] += 1
        else:
            self._people[match.person] += 1

    @property
    def person(self) -> str | None:
        for person, matches in self._people.most_common(1):
            if matches >= self._min_matches and matches > self._share * self.looks:
                return person
        return None

    @property
    def refusal(self) -> str:
        """Why nobody is named."""
        if self._refusals:
            return self._refusals.most_common(1)[0][0]
        return "close_call" if len(self._people) > 1 else "too_brief"
