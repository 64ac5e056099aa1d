"""Liveness alone, on generated frames at five a second."""

from functools import cache
from itertools import cycle, islice
from random import Random

import cv2
import numpy as np

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby
from kioskd.liveness.check import Equipment, Liveness, Terms

STEP_S = 0.2
VISITOR = 7
finder = cache(FaceFinder)


def look(backdrop=None, stance=None, **pose):
    backdrop = lobby() if backdrop is None else backdrop
    return draw_person(backdrop, invent_person(VISITOR), Pose(**pose), stance or Stance())


def lively(backdrop=None, count=4):
    """Someone who blinks in every other frame."""
    return list(islice(cycle([look(backdrop), look(backdrop, eyes_shut=1)]), count))


def elsewhere():
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    return cv2.resize(noise, lobby().shape[1::-1])


def wall(colour=(170, 180, 186)):
    """Bare, and a little brighter to the right."""
    return (np.full_like(lobby(), colour) * np.linspace(0.92, 1, 640)[:, None]).astype(np.uint8)


class Watching:
    def __init__(self, doorway=None, mode="passive", seed=0, **equipment):
        self.liveness = Liveness(mode, Random(seed), Equipment(**equipment))
        self.now_s = 0.0
        self.terms = Terms()
        self.check = None
        if doorway is not None:
            self.empty(doorway, 2)

    def empty(self, frame, seconds=STEP_S):
        """A still view reaches liveness only every two seconds."""
        self.check, until_s = None, self.now_s + seconds
        while self.now_s < until_s:
            self.liveness.see(frame, [], self.now_s)
            self.now_s = min(self.now_s + 2, until_s)
        return self

    def see(self, frame, face=None, step_s=STEP_S):
        face = face or finder().find(frame)[0]
        self.liveness.see(frame, [face], self.now_s)
        self.check = self.check or self.liveness.begin(self.now_s)
        verdict = self.check.observe(frame, face, self.now_s, self.terms)
        self.now_s += step_s
        return verdict

    def verdict_on(self, frames):
        """Live if it ever was, and otherwise the last."""
        verdicts = [self.see(frame) for frame in frames]
        return next((verdict for verdict in verdicts if verdict.live), verdicts[-1])

    @property
    def fault(self):
        return self.liveness.fault(self.now_s)
