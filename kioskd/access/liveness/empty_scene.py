"""What the camera sees when nobody is there."""

import math

from kioskd.access.liveness.view import UNMOVED_LIKENESS, View
from kioskd.arrays import Image

GLANCE_EVERY_S = 0.5
# A screen held up before its video shows a face must not become the scene.
SETTLED_AFTER_S = 8
MIN_TEXTURED_SHARE = 0.02
STILL_SHARE = 0.6


class EmptyScene:
    def __init__(self) -> None:
        self.view: View | None = None
        self._candidate: View | None = None
        self._candidate_since_s = self._glanced_s = -math.inf

    def see(self, image: Image, now_s: float) -> None:
        if now_s - self._glanced_s < GLANCE_EVERY_S:
            return
        self._glanced_s = now_s
        view = View(image)
        if self._candidate is None or not _is_still(self._candidate, view):
            self._candidate, self._candidate_since_s = view, now_s
        if self.view is None or now_s - self._candidate_since_s >= SETTLED_AFTER_S:
            self.view = None if _is_blank(view) else view


def _is_blank(view: View) -> bool:
    """Darkness or a bare wall: nothing that a picture could be seen to hide."""
    return view.textured.mean() < MIN_TEXTURED_SHARE


def _is_still(before: View, after: View) -> bool:
    if _is_blank(before) or _is_blank(after):
        return _is_blank(before) and _is_blank(after)
    return (
        before.is_sized_like(after)
        and (before.likeness(after)[before.textured] > UNMOVED_LIKENESS).mean() > STILL_SHARE
    )
