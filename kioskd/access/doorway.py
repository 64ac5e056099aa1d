"""Everyone in front of the camera: a visit for each track, of which one at a time advances."""

from collections.abc import Sequence

from kioskd.access.continuity import TurnedAway
from kioskd.access.events import Reason
from kioskd.access.tracks import Track, Tracker
from kioskd.access.visit import Guidance, Stages, Stance, Visit, VisitResult
from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.fixtures import Stillness


class Doorway:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._tracker = Tracker(stages.min_face_px)
        self._turned_away = TurnedAway()
        self._visits: dict[Track, Visit] = {}
        self._ended: list[VisitResult] = []
        self.visitor: Face | None = None  # the face attended to in the last frame
        self.newcomer: Track | None = None  # theirs, until they have had a verdict
        self.guidance = Guidance()

    def see(
        self, image: Image, faces: Sequence[Face], stance: Stance | None, now_s: float
    ) -> list[VisitResult]:
        """Advance by one frame. Without `stance`, faces are followed but make no attempt."""
        self._tracker.follow({face: self._stages.liveness.stillness(face) for face in faces}, now_s)
        self._turned_away.forget_old(now_s)
        for track, visit in list(self._visits.items()):
            if track not in self._tracker.tracks or visit.is_someone_else:
                self._report(track, visit.leave())
                self._visits.pop(track).end(now_s)
                if track in self._tracker.tracks:
                    self._visits[track] = visit.successor()
        decided = [track for track, visit in self._visits.items() if visit.has_had_verdict]
        attended = self._tracker.attend(decided, now_s)
        is_poster = attended is not None and attended.stillness is Stillness.ALWAYS_THERE
        self.visitor = attended.face if attended and not is_poster else None
        if attended and stance:
            visit = self._visit_of(attended)
            self._report(attended, visit.see(image, attended.face, stance, now_s))
            self.guidance = visit.guidance
        waits = (
            attended is None
            or attended not in self._visits
            or not self._visits[attended].has_had_verdict
        )
        self.newcomer = attended if self.visitor and waits else None
        if is_poster or not self._tracker.tracks:
            self.guidance = Guidance()
        return self._collect()

    @property
    def newcomer_is_live(self) -> bool:
        return self.newcomer in self._visits and self._visits[self.newcomer].is_live

    def cut_short(self, reason: Reason | None) -> list[VisitResult]:
        for track, visit in self._visits.items():
            self._report(track, visit.cut_short(reason))
        self.guidance = Guidance()
        return self._collect()

    def start_over(self, now_s: float) -> None:
        """Give everyone present a fresh visit."""
        while self._visits:
            self._visits.popitem()[1].end(now_s)
        self.guidance = Guidance()

    def close_visits(self) -> None:
        """Nobody present makes another attempt until they have left."""
        for track in self._tracker.tracks:
            self._visit_of(track).close()
        self.newcomer = None

    def _visit_of(self, track: Track) -> Visit:
        if track not in self._visits:
            self._visits[track] = Visit(self._stages, self._turned_away)
        return self._visits[track]

    def _report(self, track: Track, result: VisitResult | None) -> None:
        if result and not self._is_decoration(track, result):
            self._ended.append(result)

    def _is_decoration(self, track: Track, result: VisitResult) -> bool:
        """A poster, shirt or badge made no attempt, unless it shows someone else enrolled."""
        if result.reason is Reason.MATCH or self._visits[track].has_shown_life:
            return False
        if track.wearer:
            wearer = self._visits.get(track.wearer)
            return result.person in (None, wearer and wearer.matched)
        return result.person is None and track.stillness is Stillness.ALWAYS_THERE

    def _collect(self) -> list[VisitResult]:
        """Results wait in a list so that a stage that fails later in the frame loses none."""
        ended, self._ended = self._ended, []
        return ended
