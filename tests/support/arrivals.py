"""People coming into view, and how much later than a search of every frame the door sees them."""

import math

import cv2
import numpy as np

from kioskd.detect.finder import FaceFinder
from kioskd.detect.watcher import Watcher
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby, with_noise

FPS = 15
NOTICED_PX = 64
STEADY_FRAMES = 5  # A face at the detector's limit flickers; it has arrived once it stays.


def slow_approach(seed):
    """Three seconds to come 40% nearer, without the least sway."""
    rng = np.random.default_rng(seed)
    for eye_distance_px in np.linspace(18, 30, 3 * FPS):
        yield with_noise(_with(lobby(), seed + 1, 320, eye_distance_px), rng), 1


def in_dim_light(seed):
    rng, dim = np.random.default_rng(seed), lambda view: cv2.convertScaleAbs(view, alpha=0.25)
    views = [dim(lobby())] * (5 + seed % 5) + [dim(_with(lobby(), seed + 1, 320, 36))] * FPS
    return ((with_noise(view, rng, 4), 1) for view in views)


def second_person(seed):
    rng, first = np.random.default_rng(seed), _with(lobby(), seed + 1, 200, 56)
    views = [first] * (5 + seed % 5) + [_with(first, seed + 2, 500, 36)] * FPS
    return ((with_noise(view, rng), 2) for view in views)


ARRIVALS = {each.__name__: each for each in (slow_approach, in_dim_light, second_person)}


def lateness_s(frames):
    """`frames` gives each image with the number of faces that marks the arrival."""
    finder = FaceFinder(min_face_px=NOTICED_PX)
    watcher, findable, seen = Watcher(finder), [], []
    for index, (image, count) in enumerate(frames):
        findable.append(len(finder.find(image)) >= count)
        seen.append(len(watcher.faces(image, index / FPS) or ()) >= count)
    arrived = next(i for i in range(len(seen)) if all(findable[i : i + STEADY_FRAMES]))
    return seen[arrived:].index(True) / FPS if any(seen[arrived:]) else math.inf


def _with(view, number, x_px, eye_distance_px):
    return draw_person(view, invent_person(number), Pose(), Stance(x_px + 200j, eye_distance_px))
