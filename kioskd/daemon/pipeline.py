"""A frame in, decisions out. The daemon and `replay` both run this."""

import logging
from collections.abc import Callable, Sequence
from random import SystemRandom

from kioskd.access.backoff import Backoff
from kioskd.access.doorway import Doorway
from kioskd.access.events import Decision, Factor, Reason
from kioskd.access.gatekeeper import Gatekeeper, Refusal
from kioskd.access.learning import learn
from kioskd.access.visit import Stages
from kioskd.arrays import Image
from kioskd.choices import LivenessMode
from kioskd.daemon.settings import Settings
from kioskd.daemon.warm_up import warm_up
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.detect.watcher import Watcher
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.ignoring import IgnoringFinder
from kioskd.imaging.quality import Quality
from kioskd.liveness.check import Equipment, Liveness
from kioskd.liveness.infrared import ROUGH_SIZE_RATIO, Infrared
from kioskd.match.covering import covering
from kioskd.store.templates import Templates

log = logging.getLogger(__name__)

# Faces are found a little before they are near enough to try, to say "come closer".
NOTICED_AT = 0.8
TRY_S = 5

Divert = Callable[[Image, list[Face], float], None]


class Pipeline:
    def __init__(
        self,
        watcher: Watcher,
        liveness: Liveness,
        gatekeeper: Gatekeeper,
        refresh_gallery: Callable[[], None],
    ) -> None:
        self._watcher = watcher
        self._refresh_gallery = refresh_gallery
        self._logged: set[type] = set()
        self.liveness = liveness
        self.gatekeeper = gatekeeper
        self.faces: list[Face] = []
        self.fault: str | None = None

    def process(self, image: Image, now_s: float, divert: Divert | None = None) -> list[Decision]:
        """An exception in any stage denies. `divert` takes the faces instead of the gatekeeper."""
        self.faces = []
        try:
            faces = self._watcher.faces(image, now_s)
            if faces is None:
                return []
            self.faces, self.fault = self.liveness.see(image, faces, now_s), None
            if self.faces:
                self._refresh_gallery()
            if divert is None:
                return self.gatekeeper.see(image, self.faces, now_s)
            self.gatekeeper.look_away(now_s)
            divert(image, self.faces, now_s)
        except Exception as error:
            if type(error) not in self._logged:  # it may well fail on every frame
                self._logged.add(type(error))
                log.exception("A frame could not be processed.")
            self.fault = f"A frame could not be processed ({type(error).__name__})."
            return self.gatekeeper.cut_short(Reason.STAGE_ERROR, now_s)
        return []

    def retune(self, atm: bool, liveness: LivenessMode, now_s: float) -> list[Decision]:
        """Takes effect at once, so whatever was begun on the old terms ends. The scene is kept."""
        if (atm, liveness) == (self.gatekeeper.atm, self.liveness.mode):
            return []
        decisions = self.gatekeeper.cancel_claim(now_s)
        self.gatekeeper.atm, self.liveness.mode = atm, liveness
        self.gatekeeper.look_away(now_s)
        return decisions


def build_pipeline(
    settings: Settings,
    templates: Templates,
    refusal: Refusal,
    backoff: Backoff,
    recording: bool = False,
) -> Pipeline:
    """A recording is decided by face alone."""
    chosen = settings.recognition
    finder = finder_for(settings)
    warm_up(finder, templates.matcher)
    equipment = equipment_of(settings)
    if recording:
        equipment = Equipment(infrared_only=equipment.infrared_only, recording=True)
    liveness = Liveness(chosen.liveness, SystemRandom(), equipment)
    doorway = Doorway(
        Stages(templates.matcher, liveness, chosen.min_face_px, TRY_S, covering, Quality.of)
    )
    atm = settings.access.mode == "atm" and not recording
    gatekeeper = Gatekeeper(doorway, templates.gallery, refusal, backoff, atm, templates.has_face)
    return Pipeline(Watcher(finder), liveness, gatekeeper, templates.refresh)


def finder_for(settings: Settings) -> FaceFinder:
    chosen = settings.recognition
    noticed_px = round(chosen.min_face_px * NOTICED_AT)
    areas = settings.camera.ignore
    return IgnoringFinder(areas, chosen.detector, noticed_px, chosen.skin_gate, chosen.threads)


def equipment_of(settings: Settings) -> Equipment:
    infrared, second_camera = settings.infrared, None
    if infrared and infrared.source:
        # Its lens may be wider than the colour camera's, and it sees no skin colour.
        share = infrared.width_px / settings.camera.width_px / ROUGH_SIZE_RATIO
        finder = FaceFinder(min_face_px=max(round(settings.recognition.min_face_px * share), 24))
        second_camera = Infrared(finder.find)
    return Equipment(
        screen=settings.screen is not None,
        card_reader=any(each.direction != "out" for each in settings.all_readers),
        infrared=second_camera,
        infrared_only=infrared is not None and infrared.only_camera,
    )


def infrared_camera(settings: Settings) -> Camera | None:
    """Its frames wake nobody: the newest is taken with each colour frame."""
    chosen = settings.infrared
    if chosen is None or chosen.source is None:
        return None
    return Camera(choose_source(chosen), lambda: None)


def learn_from(
    decisions: Sequence[Decision], image: Image, pipeline: Pipeline, templates: Templates
) -> None:
    """Call it once the lock has been released, with the frame that the decisions came from."""
    face = pipeline.gatekeeper.visitor
    if not face or pipeline.liveness.mode == "off":  # A photo must not become a sample.
        return
    # By person: whether a card or a PIN makes up for some of the face.
    teachers = {
        decision.person: bool({Factor.CARD, Factor.PIN} & set(decision.method.factors))
        for decision in decisions
        if decision.granted and decision.person and Factor.FACE in decision.method.factors
    }
    # A near miss teaches only with both: a look-alike may have found a card.
    if (person := pipeline.gatekeeper.vouched_for) and person in templates.gallery:
        teachers[person] = True
    matcher, gallery = templates.matcher, templates.gallery
    for person, vouched in teachers.items():
        known = templates.learned_samples(person)
        if samples := learn(matcher, gallery, person, known, image, face, vouched):
            templates.keep_learned(person, samples)
