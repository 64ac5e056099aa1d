"""How much room liveness's thresholds have, on train/ alone: `python -m bench.margins`.

The empty doorways are reconstructed, and lack the change of exposure that an arrival causes. So
live clips are also tried with up to 1.3 stops, 15% of white balance a colour, and noise.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from bench.common import SHARED, print_table
from bench.screens import doorway_of, frames_of, tried_clips
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.lab.simulation.optics import exposed
from kioskd.lab.simulation.scene import with_noise
from kioskd.liveness.comparison import SceneComparison
from kioskd.liveness.patch import cut_patch
from kioskd.liveness.signs_of_life import best_sign
from kioskd.liveness.small_frame import head_of, shrink
from kioskd.liveness.zones import Zones

TRAIN = SHARED / "data/train"
PERCENTILES = [0, 5, 50, 95, 99, 100]


def shown(doorway, frame, face):
    small = shrink(frame)
    comparison = SceneComparison(small, doorway, Zones(small, head_of(frame, face)).around)
    return comparison.shown * comparison.is_cameras_doing


def signs(looks):
    return [best_sign(*pair)[1] > 0 for pair in pairwise(cut_patch(*look) for look in looks)]


if __name__ == "__main__":
    threadpool_limits(1)
    finder, rng = FaceFinder(), np.random.default_rng(0)
    shares, pairs = defaultdict(list), defaultdict(list)

    def looks_in(frames):
        return [(frame, face) for frame in frames for face in finder.find(frame)[:1]]

    for clip in (clip for person in sorted(TRAIN.glob("replay/*")) for clip in tried_clips(person)):
        looks, doorway = looks_in(frames_of(clip)[::2]), shrink(doorway_of(clip))
        kind = next(kind for kind in ("live", "video", "photo") if kind in clip.name)
        pairs[kind] += signs(looks)
        for frame, face in looks[::3]:
            shares[kind].append(shown(doorway, frame, face))
            if kind == "live":
                other = exposed(frame, rng.uniform(-1.3, 1.3), np.exp(rng.uniform(-0.15, 0.15, 3)))
                shares["live, re-exposed"].append(shown(doorway, with_noise(other, rng, 5), face))
    for run in sorted(TRAIN.glob("prints/*")):
        pairs["bent print"] += signs(looks_in(frame for _, frame in recorded_frames(run)))
    rows = [[kind, *np.percentile(each, PERCENTILES).round(2)] for kind, each in shares.items()]
    print_table("The share of the doorway that shows, by percentile", ["", *PERCENTILES], rows)
    rows = [[kind, len(each), sum(each)] for kind, each in pairs.items()]
    print_table("Pairs of looks that show a sign of life", ["", "Pairs", "With a sign"], rows)
