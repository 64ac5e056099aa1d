"""Everyone in front of the camera: a visit for each track, of which only the nearest advances."""

from collections.abc import Sequence

from kioskd.access.continuity import TurnedAway
from kioskd.access.events import Reason
from kioskd.access.tracks import Track, Tracker
from kioskd.access.visit import Recognise, Stages, Visit, VisitResult
from kioskd.arrays import Image
from kioskd.detect.face import Face


class Doorway:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._tracker = Tracker()
        self._turned_away = TurnedAway()
        self._visits: dict[Track, Visit] = {}
        self._ended: list[VisitResult | None] = []
        self.prompt: str | None = None

    def see(
        self,
        image: Image,
        faces: Sequence[Face],
        recognise: Recognise | None,
        must_wait: bool,
        now_s: float,
    ) -> list[VisitResult]:
        """Advance by one frame. Without `recognise`, faces are followed but make no attempt."""
        nearest = self._tracker.follow(faces, now_s)
        self._turned_away.forget_old(now_s)
        for track, visit in list(self._visits.items()):
            if track not in self._tracker.tracks or visit.is_someone_else:
                self._ended.append(visit.leave())
                self._visits.pop(track).end(now_s)
                if track in self._tracker.tracks:
                    self._visits[track] = visit.successor()
        if not self._tracker.tracks:
            self._stages.liveness.see_empty(image, now_s)
            self.prompt = None
        elif nearest and recognise:
            visit = self._visit_of(nearest)
            self._ended.append(visit.see(image, nearest.face, recognise, must_wait, now_s))
            self.prompt = visit.prompt
        return self._collect()

    def cut_short(self, reason: Reason | None) -> list[VisitResult]:
        self._ended += [visit.cut_short(reason) for visit in self._visits.values()]
        self.prompt = None
        return self._collect()

    def start_over(self, now_s: float) -> None:
        """Give everyone present a fresh visit."""
        while self._visits:
            self._visits.popitem()[1].end(now_s)
        self.prompt = None

    def close_visits(self) -> None:
        """Nobody present makes another attempt until they have left."""
        for track in self._tracker.tracks:
            self._visit_of(track).close()

    def _visit_of(self, track: Track) -> Visit:
        if track not in self._visits:
            self._visits[track] = Visit(self._stages, self._turned_away)
        return self._visits[track]

    def _collect(self) -> list[VisitResult]:
        """Results wait in a list so that a stage that fails later in the frame loses none."""
        ended, self._ended = self._ended, []
        return [result for result in ended if result]
