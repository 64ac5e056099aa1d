"""What the camera sees when nobody is there, in each of the lights that it has seen lately.

The first view is believed. A later one must keep still, and follow from one that is known: the same
things in other light, or mostly the same things. Any other may be a screen that is held still, so
no time makes it the doorway. It stays unconfirmed until visitors have proved themselves before it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.borders import MORE_THAN_A_DOOR, find_borders
from kioskd.liveness.comparison import SceneComparison, share
from kioskd.liveness.cue import Glance
from kioskd.liveness.motion import follow_corners
from kioskd.liveness.small_frame import CELL_PX, Head, SmallFrame, in_any_colour
from kioskd.liveness.sweep import Sweep, long_new_edges

MAX_VIEWS = 5  # day, dusk, lamps, and room for a door left open
DARK_LEVEL = 20  # Nine tenths of a view below this show nothing but noise.
SETTLED_S = 1
PATIENCE_S = 60  # for a change that is more than one of light: longer than anyone holds a tablet
UNCONFIRMED_AFTER_S = 8  # longer than a try
FAULT_AFTER_S = 15  # so that whoever starts the door has time to step out of view
CONFIRMATIONS = 3  # One could be a lucky answer to a challenge.
CHANGED_LEVELS = 8  # of a cell's mean: several times its noise
STIRRED, MOVED_ON = 0.04, 0.25  # shares of cells changed: an edge has moved; more than leaves have
# Shares of the view that show a known one.
HALF, MOST, NEARLY_ALL = 0.5, 0.8, 0.92
MAX_NEW_SHADOWS = 0.2  # of the cells: another lamp draws edges of its own
OTHER_LAMP_TINT = 0.4  # daylight to tungsten, before white balance has caught up
MAX_SHAKE_PX, MAX_NUDGE_PX = 8, 32  # about 1.5° and 6°
ALIGN_BELOW = 0.7  # With more showing, the camera has not moved, and looking would only cost.
MAX_ZOOM = 0.012  # A camera turns but does not zoom, beyond what focusing does.


class Known(NamedTuple):
    frame: SmallFrame
    heads: Sequence[Head]  # of the posters in it


class Behind(NamedTuple):
    """The known view that a frame is most like, moved along with a camera that shakes."""

    known: Known
    comparison: SceneComparison


@dataclass
class _Still:
    view: Known
    since_s: float
    considered_s: float


class Scene:
    def __init__(self) -> None:
        self._views: list[Known] = []
        self._has_lasted = False  # A camera's first frame may be anything, while it warms up.
        self._still: _Still | None = None
        self._occupied_s = -math.inf
        self._sweep = Sweep()
        self._saw_a_screen = False  # since the doorway last showed
        self._unconfirmed: Known | None = None
        self._confirmations = 0
        self._doubted_since_s = math.inf
        self.latest: SmallFrame | None = None
        self.was_seen_dark = False
        self.was_swept = False  # and has not shown as the empty doorway since
        self.replaced_s = -math.inf  # when the whole view last became another at once
        self.behind = lru_cache(1)(self._behind)  # Two cues ask about each glance.

    def fault(self, now_s: float) -> str | None:
        if now_s - self._doubted_since_s < FAULT_AFTER_S:
            return None
        if self._views:
            return (
                "The view is not the doorway that was learnt, so faces need a challenge or a card."
                " Clear the view, or restart the door if the camera was moved."
            )
        return (
            "The doorway has not been seen empty and lit, so faces need a challenge or a card."
            " Light it, and keep it clear for two seconds."
        )

    def see(self, frame: SmallFrame, heads: Sequence[Head], occupied: bool, now_s: float) -> None:
        """A view is taken to have lasted until the next one is given."""
        self.behind.cache_clear()
        earlier, self.latest = self.latest, frame
        if earlier and not frame.is_sized_like(earlier):
            self._views, self._has_lasted, self._still, self._unconfirmed = [], False, None, None
        elif earlier and self._views:
            self._watch_arrival(frame, earlier, now_s)
        if self._still and now_s - self._still.considered_s >= SETTLED_S:
            self._consider(self._still.view, now_s - self._still.since_s, now_s)
            if _changed(frame, self._still.view.frame) <= MOVED_ON:
                self._still = _Still(Known(frame, heads), self._still.since_s, now_s)
        self.was_seen_dark |= not heads and _is_dark(frame)
        self._occupied_s = now_s if occupied else self._occupied_s
        unusable = occupied or _is_dark(frame) or frame.driven_stops != 0
        self._follow_stillness(Known(frame, heads), unusable, now_s)
        if not self._views:
            self._doubted_since_s = min(self._doubted_since_s, now_s)

    def is_unconfirmed_behind(self, glance: Glance) -> bool:
        if self._unconfirmed is None:
            return False
        return (
            SceneComparison(glance.frame, self._unconfirmed.frame, glance.zones.around).shown
            >= HALF
        )

    def confirm(self) -> None:
        """Someone has proved themselves before the unconfirmed view."""
        self._confirmations += 1
        if self._unconfirmed and self._confirmations >= CONFIRMATIONS:
            self._believe(self._unconfirmed)

    def _behind(self, glance: Glance) -> Behind | None:
        """A view says nothing about a face that was itself in it."""
        views = [
            view for view in self._views if not any(_is_same(glance.head, h) for h in view.heads)
        ]
        behind = _most_like(glance.frame, views, glance.zones.around, MAX_SHAKE_PX)
        if behind is None or self._has_lasted:
            return behind
        # The detector may have missed them in the one frame that was believed.
        if share(behind.comparison.same_light, glance.zones.face) > HALF:
            self._views = []
        return behind if self._views else None

    def _watch_arrival(self, frame: SmallFrame, earlier: SmallFrame, now_s: float) -> None:
        """A visitor comes into the view. A screen takes its place."""
        changed = _changed(frame, earlier)
        if changed > STIRRED:
            self.was_swept |= self._sweep.crosses(frame, earlier, self._views[0].frame, now_s)
        if (
            changed > MOST
            and SceneComparison(frame, earlier, np.ones_like(frame.textured)).shown < MOVED_ON
        ):
            self.replaced_s = now_s

    def _follow_stillness(self, view: Known, unusable: bool, now_s: float) -> None:
        if unusable:
            self._still = None
            return
        if self._still is None or _changed(view.frame, self._still.view.frame) > MOVED_ON:
            self._still = _Still(view, now_s, now_s)
        # A visitor whom the detector misses for a frame has not left.
        if not self._views and (view.heads or now_s - self._occupied_s > SETTLED_S):
            self._views, self._doubted_since_s = [view], math.inf

    def _consider(self, view: Known, lasted_s: float, now_s: float) -> None:
        everywhere = np.ones_like(view.frame.textured)
        behind = _most_like(view.frame, self._views, everywhere, MAX_NUDGE_PX)
        if behind is None or not self._has_lasted:
            self._views, self._has_lasted = [], True
            return self._believe(view)
        comparison = behind.comparison
        if comparison.shown >= MOST and comparison.is_cameras_doing:
            self._saw_a_screen = False
            self.was_swept, self._unconfirmed, self._doubted_since_s = False, None, math.inf
        holds_a_screen = _holds_a_screen(view.frame, behind)
        self._saw_a_screen |= holds_a_screen
        if lasted_s >= self._wait_s(view, behind) and not holds_a_screen:
            return self._believe(view)
        if lasted_s >= UNCONFIRMED_AFTER_S and comparison.shown < MOST:
            if not self._unconfirmed or _changed(view.frame, self._unconfirmed.frame) > MOVED_ON:
                self._confirmations = 0
            self._unconfirmed = view
            if comparison.shown < HALF:
                self._doubted_since_s = min(self._doubted_since_s, now_s)
        return None

    def _wait_s(self, view: Known, behind: Behind) -> float:
        """How long the view must last to be believed."""
        comparison = behind.comparison
        if comparison.is_bare:  # Only how it came about tells another lamp from a screen.
            if comparison.tint > OTHER_LAMP_TINT or self._saw_a_screen:
                return math.inf
            akin = comparison.intruding.mean() < STIRRED and not self.was_swept
            relit = False
        else:
            in_place = share(comparison.same_texture, comparison.textured)
            akin = in_place >= HALF
            relit = in_place >= MOST and comparison.intruding.mean() < MAX_NEW_SHADOWS
        if comparison.shown >= MOST:  # The light is much as it was, so a new edge is a new thing.
            relit = (comparison.missing | comparison.intruding).mean() < STIRRED
        mostly_shown = comparison.shown >= HALF
        has_left = mostly_shown and len(view.heads) < len(behind.known.heads)
        if (relit or has_left) and not self.was_swept:
            return SETTLED_S
        return PATIENCE_S if akin or mostly_shown else math.inf

    def _believe(self, view: Known) -> None:
        """It replaces any that it nearly repeats, so a slow dawn does not push out the rest."""
        everywhere = np.ones_like(view.frame.textured)
        compared = (
            (old, SceneComparison(view.frame, old.frame, everywhere)) for old in self._views
        )
        kept = [old for old, each in compared if each.shown < MOST or not each.is_cameras_doing]
        self._views = [view, *kept][:MAX_VIEWS]
        self.was_swept, self._unconfirmed, self._doubted_since_s = False, None, math.inf


def _most_like(
    frame: SmallFrame, views: Sequence[Known], where: Array, max_move_px: float
) -> Behind | None:
    tried = []
    for view in views:
        tried.append(Behind(view, SceneComparison(frame, view.frame, where)))
        if tried[-1].comparison.shown >= MOST and tried[-1].comparison.is_cameras_doing:
            break
    if not tried:
        return None
    best = max(tried, key=_merit)
    may_have_moved = best.comparison.shown < ALIGN_BELOW and not best.comparison.is_bare
    if may_have_moved and (moved := _moved_onto(frame, best.known.frame, where, max_move_px)):
        shaken = Behind(best.known._replace(frame=moved), SceneComparison(frame, moved, where))
        return max(best, shaken, key=_merit)
    return best


def _merit(behind: Behind) -> tuple[bool, float]:
    comparison = behind.comparison
    in_place = np.count_nonzero(comparison.same_texture) / comparison.textured.size
    return comparison.shown >= HALF and comparison.is_cameras_doing, comparison.shown + in_place


def _moved_onto(
    frame: SmallFrame, known: SmallFrame, where: Array, max_px: float
) -> SmallFrame | None:
    move = follow_corners(known, frame, known.textured & where).common_move()
    if move is None:
        return None
    size = frame.grey.shape[::-1]
    centre = np.array(size) / 2
    zoom, shift_px = np.hypot(*move[:, 0]), np.hypot(*(move @ (*centre, 1) - centre))
    if abs(zoom - 1) > MAX_ZOOM or shift_px > max_px:
        return None
    moved = cv2.warpAffine(known.small, move, size, borderMode=cv2.BORDER_REPLICATE)
    return SmallFrame(moved, known.driven_stops)


def _holds_a_screen(frame: SmallFrame, behind: Behind) -> bool:
    """Whether what is new is boxed in by straight edges, as a tablet on a stand is, or cut off
    by one across the view, as one that is edged slowly into place is.
    """
    if behind.comparison.shown > 1 - STIRRED / 2:
        return False
    if any(long_new_edges(frame, [behind.known.frame])):
        return True
    rows, columns = np.nonzero(behind.comparison.missing | behind.comparison.intruding)
    if not len(rows):
        return False
    # The largest face that would fit there: a box's cells spread by about a third of its side.
    eye_distance = min(rows.std(), columns.std()) * CELL_PX / 2 + 1
    head = Head(columns.mean() * CELL_PX, rows.mean() * CELL_PX, eye_distance)
    new = find_borders(frame, head).new_since(frame, behind.known.frame)
    return new.rectangle().sides_seen >= MORE_THAN_A_DOOR


def _is_same(one: Head, other: Head) -> bool:
    sizes = sorted((one.eye_distance, other.eye_distance))
    return math.dist(one[:2], other[:2]) < sizes[0] and sizes[0] > MOST * sizes[1]


def _changed(one: SmallFrame, other: SmallFrame) -> float:
    return float(in_any_colour(cv2.absdiff(one.colours, other.colours) > CHANGED_LEVELS).mean())


def _is_dark(frame: SmallFrame) -> bool:
    return bool((frame.colours[..., 1] < DARK_LEVEL).mean() > NEARLY_ALL)
