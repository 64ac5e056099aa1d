"""Gathers signs of life by comparing each look at a face with earlier ones."""

from collections import deque
from itertools import cycle
from typing import Literal

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.liveness.cue import Evidence, Sighting
from kioskd.liveness.depth import depth_evidence
from kioskd.liveness.expression import Difference
from kioskd.liveness.patch import Patch, cut_patch
from kioskd.liveness.registration import register

Sign = Literal["depth", "blink", "speech"]

COMPARISON_EVERY_S = 0.06  # whatever the frame rate, so a faster camera costs no more
MAX_COMPARISONS_A_LOOK = 3  # one of each kind
MEMORY_S = 3  # People blink about this often.
A_MOMENT_S = 0.19  # about a blink, or a syllable
SIGNS_NEEDED, SIGNS_WHEN_WARY = 2, 4  # One may be a glint.


class SignsOfLife:
    def __init__(self) -> None:
        self._looks: deque[tuple[float, Patch]] = deque()
        self._signs: deque[tuple[float, Sign, float]] = deque()
        self._promising: Patch | None = None
        self.wary = False
        # Unbound, or the cycle of references would keep a visitor's face after they have left.
        self._choosers = cycle(
            [SignsOfLife._most_turned, SignsOfLife._a_moment_ago, SignsOfLife._midway]
        )

    @property
    def seen(self) -> set[Sign]:
        return {sign for _, sign, weight in self._signs if weight > 0}

    @property
    def suffice(self) -> bool:
        """A head in glasses can seem noseless, so that counts against depth alone."""
        depth = sum(weight for _, sign, weight in self._signs if sign == "depth")
        expressions = sum(sign != "depth" for _, sign, _ in self._signs)
        return max(depth, 0) + expressions >= (SIGNS_WHEN_WARY if self.wary else SIGNS_NEEDED)

    def observe(self, sighting: Sighting) -> Evidence:
        self._look(sighting.image, sighting.face, sighting.at_s)
        return Evidence.FOR if self.suffice else Evidence.NONE

    def _look(self, image: Image, face: Face, now_s: float) -> None:
        for memory in (self._looks, self._signs):
            while memory and now_s - memory[0][0] > MEMORY_S:
                memory.popleft()
        due = int((now_s - self._looks[-1][0]) / COMPARISON_EVERY_S) if self._looks else 0
        # What has just shown a sign is the likeliest to show another, so that is not kept waiting.
        promising, self._promising = self._promising, None
        if self._looks and not (due or promising):
            return
        patch = cut_patch(image, face)
        count = min(due, MAX_COMPARISONS_A_LOOK)
        chosen = {next(self._choosers)(self, patch, now_s) for _ in range(count)}
        earlier = [self._looks[index][1] for index in chosen]
        if promising and count < MAX_COMPARISONS_A_LOOK:
            earlier = [promising, *(each for each in earlier[1:] if each is not promising)]
        for each in earlier:
            sign, weight = best_sign(each, patch)
            self._signs.append((now_s, sign, weight))
            if weight >= 1 and not self.suffice:
                self._promising = each
        self._looks.append((now_s, patch))

    def _most_turned(self, patch: Patch, now_s: float) -> int:
        turns = [abs(earlier.nose_px - patch.nose_px) for _, earlier in self._looks]
        return turns.index(max(turns))

    def _a_moment_ago(self, patch: Patch, now_s: float) -> int:
        return max(sum(now_s - at_s >= A_MOMENT_S for at_s, _ in self._looks) - 1, 0)

    def _midway(self, patch: Patch, now_s: float) -> int:
        return (len(self._looks) - 1) // 2


def best_sign(earlier: Patch, later: Patch) -> tuple[Sign, float]:
    """With its weight, which is 0 if the pair shows none."""
    registration = register(earlier, later)
    if not registration.is_sound:
        return "depth", 0
    depth = depth_evidence(registration)
    if depth < 1:
        difference = Difference(earlier, later, registration.flow)
        if difference.shows_blink():
            return "blink", 1
        if difference.shows_speech():
            return "speech", 1
    return "depth", depth
