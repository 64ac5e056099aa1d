"""Scripted vision: tests say who is in each frame, and the door's real logic decides."""

from dataclasses import dataclass

import numpy as np

from kioskd.access.backoff import Backoff
from kioskd.access.doorway import Doorway
from kioskd.access.gatekeeper import Gatekeeper
from kioskd.access.visit import Stages
from kioskd.daemon.pipeline import Pipeline
from kioskd.detect.face import LEFT_EYE, NOSE_TIP, RIGHT_EYE, Box, Face
from kioskd.liveness.fixtures import Stillness
from kioskd.liveness.verdict import Doubt, Life, Verdict
from kioskd.match.gallery import Match
from kioskd.match.threshold import Calibration

FPS = 10
TRY_S = 5
HEADS = ("ada", "bo", "stranger", "other stranger")


@dataclass(frozen=True)
class Shown:
    """One face in one frame. `taken_for` is the gallery's answer, right or wrong."""

    head: str
    taken_for: str | None = None
    blinks: bool = False
    width_px: int = 150
    x: int = 100
    y: int = 100
    unplaced: bool = False  # nothing shows that it is in the doorway
    wears: str | None = None
    turn: float = 0
    margin: float = 5
    breaks: str | None = None  # the stage that raises

    def face(self):
        points = np.zeros((68, 2), np.float32)
        points[LEFT_EYE], points[RIGHT_EYE], points[NOSE_TIP] = (-1, 0), (1, 0), (2 * self.turn, 1)
        return Face(Box(self.x, self.y, self.width_px, self.width_px), 1, points)

    def pass_through(self, stage):
        if self.breaks == stage:
            raise RuntimeError(f"the {stage} broke")


def ada(**how):
    return Shown("ada", **{"taken_for": "ada", "blinks": True} | how)


def photo_of_ada(**how):
    return ada(blinks=False, **how)


def stranger(**how):
    return Shown("stranger", **{"blinks": True} | how)


class OneBlinkIsEnough:
    """The most trusting liveness there could be, so that any safety shown is the door's own."""

    def __init__(self, vision):
        self.live, self._vision = False, vision

    def observe(self, image, face, now_s, terms):
        image[face].pass_through("liveness")
        self._vision.terms = terms
        self.live |= image[face].blinks
        if not self.live:
            return Verdict(Life.UNSURE, Doubt.NO_SIGN_OF_LIFE)
        if image[face].unplaced and not terms.second_factor:
            return Verdict(Life.UNSURE, Doubt.LIVENESS_UNSURE)
        return Verdict(Life.LIVE)

    def confirm(self):
        pass


class ScriptedVision:
    """Stands in for the watcher, matcher, gallery and liveness. An image maps faces to `Shown`."""

    calibration = Calibration(floor=0.5, lead=0.2, tail=0.02, caution=0, plausible=0.3, unlike=0.2)
    mode = "passive"
    likeness_signs = np.ones(1, np.float32)

    def __init__(self):
        self.enrolled = {"ada", "bo"}
        self.unusable = set()

    def has_face(self, person):
        return person in self.enrolled | self.unusable

    def faces(self, image, now_s):
        for shown in image.values():
            shown.pass_through("detector")
        return list(image)

    def embed(self, image, face):
        self.shown = image[face]
        self.shown.pass_through("matcher")
        return np.eye(len(HEADS), dtype=np.float32)[HEADS.index(self.shown.head)]

    def crowding(self, vectors):
        return np.zeros(len(vectors))

    def __contains__(self, person):
        return person in self.enrolled

    def identify(self, vector, crowding=None):
        self.shown.pass_through("gallery")
        person = self.shown.taken_for
        return Match(person, person, 0.9, "match" if person else "unknown_face", self.shown.margin)

    def verify(self, person, vector, crowding=None):
        match = self.identify(vector)
        return match if match.person == person else Match(None, person, 0.1, "unknown_face")

    def see(self, image, faces, now_s):
        return faces

    def stillness(self, face):
        return Stillness.MOVING

    def begin(self, now_s):
        return OneBlinkIsEnough(self)


class ScriptedDoor:
    def __init__(self, atm=False, failures=()):
        self.now_s = 0.0
        self.refusals = {}
        self.vision = vision = ScriptedVision()
        doorway = Doorway(Stages(vision, vision, 80, TRY_S, lambda image, face: image[face].wears))
        backoff = Backoff(dict(failures), self.now_s)
        self.gatekeeper = Gatekeeper(
            doorway, vision, self.refusals.get, backoff, atm, vision.has_face
        )
        self.pipeline = Pipeline(vision, vision, self.gatekeeper, lambda: None)

    def see(self, *shown, frames=1):
        decisions = []
        for _ in range(frames):
            self.now_s += 1 / FPS
            decisions += self.pipeline.process({s.face(): s for s in shown}, self.now_s)
            decisions += self.gatekeeper.tick(self.now_s)
        return decisions

    def wait(self, seconds):
        return self.see(frames=round(seconds * FPS))

    def visit(self, *shown, frames=10):
        return self.see(*shown, frames=frames) + self.wait(2)


def reasons(decisions):
    return [decision.reason for decision in decisions]
