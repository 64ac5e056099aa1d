"""The door protocol and the papers' baseline, run on one folder's photos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from kioskd.errors import KioskdError
from kioskd.lab.evaluation.albums import Photo, unclear_in
from kioskd.lab.evaluation.baseline import run_baseline
from kioskd.lab.evaluation.comparisons import Share
from kioskd.lab.evaluation.protocol import run_protocol, split_albums
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import Matcher


class Study:
    def __init__(
        self,
        photos: Sequence[Photo],
        enrol: int,
        matcher: Matcher,
        risk: float,
        groups: Mapping[str, set[str]],
    ) -> None:
        self.enrol, self.matcher, self.risk = enrol, matcher, risk
        self.unreadable = [photo.problem for photo in photos if photo.problem]
        self.photos = [photo for photo in photos if not photo.problem]
        self.albums: dict[str, list[Photo]] = defaultdict(list)
        for photo in self.photos:
            self.albums[photo.person].append(photo)

        self.split = split_albums({p: [e.vector for e in a] for p, a in self.albums.items()}, enrol)
        self.trial = run_protocol(self.split, Gallery(matcher, risk), unclear_in(self.albums))
        self.comparisons = self.trial.comparisons
        if not (len(self.comparisons.own) and self.comparisons.stranger_count):
            found = f"Faces were found in {self.faces_found.hits} of {len(photos)} photos"
            raise KioskdError("no_face", f"{found}, which is too few to compare two people.")
        self.pixels = split_albums(
            {p: [e.pixels for e in a] for p, a in self.albums.items()}, enrol
        )
        self.baselines = run_baseline(self.pixels)
        self.groups = {name: self._rates_of(members) for name, members in groups.items()}

    @property
    def faces_found(self) -> Share:
        return Share.of([photo.vector is not None for photo in self.photos])

    def rates(self) -> dict[str, Share]:
        return {
            "own_accepted": self.trial.own_accepted(),
            "strangers_accepted": self.trial.strangers_accepted(),
            "own_mistaken": self.trial.own_mistaken(),
            "rank_1": self.comparisons.rank_1(),
            "accepted_at_1e-4": self.comparisons.accepted_at(),
            "faces_found": self.faces_found,
        }

    def figures(self) -> dict[str, Any]:
        """For JSON."""
        baselines = {
            name: _plain({"rank_1": each.rank_1(), "accepted_at_1e-4": each.accepted_at()})
            for name, each in self.baselines.items()
        }
        return {
            "matcher": self.matcher.model_id,
            "risk": self.risk,
            "people": len(self.albums),
            "enrolled": len(self.split.enrolled),
            "stranger_comparisons": self.comparisons.stranger_count,
            **_plain(self.rates()),
            "baselines": baselines,
            "groups": {name: _plain(rates) for name, rates in self.groups.items()},
            "unreadable": self.unreadable,
        }

    def _rates_of(self, members: set[str]) -> dict[str, Share]:
        return {
            "own_accepted": self.trial.own_accepted(members),
            "strangers_accepted": self.trial.strangers_accepted(members),
            "false_matches": self.comparisons.false_matches(members),
            "false_matches_within": self.comparisons.false_matches(members, members),
        }


def _plain(shares: Mapping[str, Share]) -> dict[str, Any]:
    fields = "hits", "total", "rate", "upper_bound"
    return {name: {key: getattr(share, key) for key in fields} for name, share in shares.items()}
