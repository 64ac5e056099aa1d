"""A frame in, decisions out. The daemon and `replay` both run this."""

import logging
from collections.abc import Callable
from random import SystemRandom

from kioskd.access.backoff import Backoff
from kioskd.access.doorway import Doorway
from kioskd.access.events import Decision, Reason
from kioskd.access.gatekeeper import Gatekeeper, Refusal
from kioskd.access.visit import Stages
from kioskd.arrays import Image
from kioskd.daemon.settings import RecognitionSettings
from kioskd.daemon.warm_up import warm_up
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.detect.watcher import Watcher
from kioskd.liveness.check import Liveness
from kioskd.store.templates import Templates

log = logging.getLogger(__name__)

# Faces are found a little before they are near enough to try, to say "come closer".
NOTICED_AT = 0.8
TRY_S = {"passive": 5, "challenge": 12, "off": 5}

Divert = Callable[[Image, list[Face], float], None]


class Pipeline:
    def __init__(
        self, watcher: Watcher, gatekeeper: Gatekeeper, refresh_gallery: Callable[[], None]
    ) -> None:
        self._watcher = watcher
        self._refresh_gallery = refresh_gallery
        self._logged: set[type] = set()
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
            self.faces, self.fault = faces, None
            if faces:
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


def build_pipeline(
    settings: RecognitionSettings,
    templates: Templates,
    refusal: Refusal,
    backoff: Backoff,
    atm: bool = False,
) -> Pipeline:
    noticed_px = round(settings.min_face_px * NOTICED_AT)
    finder = FaceFinder(settings.detector, noticed_px, settings.skin_gate, settings.threads)
    warm_up(finder, templates.matcher, settings.liveness)
    liveness = Liveness(settings.liveness, SystemRandom())
    stages = Stages(templates.matcher, liveness, settings.min_face_px, TRY_S[settings.liveness])
    gatekeeper = Gatekeeper(
        Doorway(stages), templates.gallery, refusal, backoff, atm, templates.has_face
    )
    return Pipeline(Watcher(finder), gatekeeper, templates.refresh)
