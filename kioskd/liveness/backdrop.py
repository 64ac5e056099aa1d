"""Whether the known doorway shows around the visitor. A screen brings a backdrop of its own."""

from collections import deque

from kioskd.liveness.comparison import MIN_TELLING, share
from kioskd.liveness.cue import Evidence, Glance, Sighting
from kioskd.liveness.scene import Scene

GLANCES = 5  # about a second's, so that someone passing behind decides nothing
# Shares of the cells. `python -m bench.margins` shows the room on either side.
SHOWN, HIDDEN = 0.5, 0.3
SHOWN_IF_IN_PLACE = 0.35  # Texture has proved the place, so the visitor's shadow may darken more.
SHOWN_IF_BARE = 0.6  # A bare wall offers only its colour and shading.
# Someone passing close replaces the whole view too, but it comes back better than any screen.
SHOWN_IF_REPLACED, REPLACED_FOR_S = 0.8, 5
MAX_MISSING = 0.6  # of the doorway's texture, however well the bare parts agree


class Backdrop:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._recent: deque[Evidence] = deque(maxlen=GLANCES)
        self._is_unconfirmed = False
        self.has_scene = True

    def observe(self, sighting: Sighting) -> Evidence:
        if glance := sighting.glance:
            evidence = self._judge(glance, sighting.at_s)
            # Metering for a backlit face burns the doorway out. What was seen before then stands.
            if evidence is not Evidence.NONE or not glance.frame.driven_stops:
                self._recent.append(evidence)
        for evidence in (Evidence.AGAINST, Evidence.FOR):
            if self._recent.count(evidence) > len(self._recent) / 2:
                return evidence
        return Evidence.NONE

    def confirm(self) -> None:
        if self._is_unconfirmed:
            self._scene.confirm()

    def _judge(self, glance: Glance, now_s: float) -> Evidence:
        behind, zones = self._scene.behind(glance), glance.zones
        self.has_scene, self._is_unconfirmed = behind is not None, False
        if behind is None:
            return Evidence.NONE
        comparison = behind.comparison
        missing = zones.share(comparison.missing, comparison.textured & zones.around)
        # A queue hides both sides, and a hat the top. A tablet hides all three.
        beside = any(
            zones.share(comparison.showing, zone & comparison.telling) >= SHOWN
            for zone in (zones.left, zones.right, zones.overhead)
        )
        agrees = comparison.is_cameras_doing and not missing > MAX_MISSING
        needed = SHOWN_IF_BARE if comparison.is_bare else SHOWN
        if comparison.is_in_place:
            needed = SHOWN_IF_IN_PLACE
        if now_s - self._scene.replaced_s < REPLACED_FOR_S:
            needed = SHOWN_IF_REPLACED
        if agrees and comparison.shown >= needed and beside:
            return Evidence.NONE if self._scene.was_swept else Evidence.FOR
        self._is_unconfirmed = self._scene.is_unconfirmed_behind(glance)
        only_relit = missing < 1 - MAX_MISSING
        unlit = share(comparison.lost, zones.around) > MAX_MISSING
        if self._is_unconfirmed or only_relit or unlit or zones.around.mean() < MIN_TELLING:
            return Evidence.NONE
        hidden = comparison.shown < HIDDEN or missing > MAX_MISSING or comparison.is_other_colour
        return Evidence.AGAINST if hidden else Evidence.NONE
