"""The faces that matched nobody a moment ago, so that stepping aside buys no fresh chance.

They are vectors in memory, never pictures, and never written anywhere.
"""

from collections import deque

from kioskd.access.same_face import Look
from kioskd.arrays import Vector

REMEMBERED_S = 60
MAX_REMEMBERED = 32


class TurnedAway:
    def __init__(self) -> None:
        self._faces: deque[tuple[float, Vector]] = deque(maxlen=MAX_REMEMBERED)

    def __contains__(self, look: Look) -> bool:
        return any(look.may_be(face) for _, face in self._faces)

    def remember(self, face: Vector, now_s: float) -> None:
        self._faces.append((now_s, face))

    def forget_old(self, now_s: float) -> None:
        while self._faces and now_s - self._faces[0][0] > REMEMBERED_S:
            self._faces.popleft()
