"""Liveness against its targets: `python -m bench.liveness [PART...]`.

Every recording is written to disk and goes through `kioskd replay`'s own function, at default
settings, with the very picture shown enrolled. docs/figures.md describes each part.
"""

import json
import sys
import time
from collections import Counter
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from random import Random
from statistics import median

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from bench.common import TEST
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.recording import FOLDER_FPS, recorded_frames
from kioskd.imaging.photos import photos_in, read_photo
from kioskd.lab.simulation import visits
from kioskd.lab.simulation.scene import HEIGHT_PX, WIDTH_PX, lobby
from kioskd.lab.simulation.spoofs import Handling, held_print, held_screen
from kioskd.liveness.check import Liveness, Terms
from kioskd.liveness.cue import Sighting
from kioskd.liveness.signs_of_life import SignsOfLife
from tests.support.replays import replay_enrolled, replay_frames

SIMULATED_PRINTS = 500
SCREENS_A_CLIP = 10
SPOOF_S, EVERY_TRY_S = 3, 15


def real_prints(test, every=1):
    for run in sorted((test / "prints").iterdir())[::every]:
        yield replay_enrolled(run, map(read_photo, photos_in(run)))


def simulated_prints(test, count=SIMULATED_PRINTS, seconds=SPOOF_S):
    """A third are so near that they fill the frame, and show no border."""
    sets = [test / "people" / name for name in ("georgia-tech", "london", "muct", "nuaa", "lfw")]
    photos = [sorted(folder.rglob("*.jpg")) for folder in sets]
    finder, rng = FaceFinder(min_face_px=60), np.random.default_rng(0)
    for seed in range(count):
        faces = []
        while not faces:
            faces = finder.find(photo := read_photo(rng.choice(photos[seed % len(sets)])))
        width_px, fills_frame = faces[0].box.width, seed % 3 == 0
        zoom = rng.uniform(110, 220) / width_px
        sheet_px = (WIDTH_PX / zoom * 1.7, HEIGHT_PX / zoom * 1.7)
        sheet_px = sheet_px if fills_frame else (2 * width_px, 2.4 * width_px)
        handling = Handling(
            zoom=zoom,
            shake_px=rng.uniform(0, 30),
            tilt_deg=rng.uniform(0, 30),
            bend=rng.choice([0, 0.3, 0.6]),
            glare=rng.choice([0, 0, 60]),
            blur_px=rng.uniform(0.4, 1.5),
            noise_levels=rng.uniform(1, 8),
            fps=rng.choice([5, 10, 15, 30]),
            seed=seed,
        )
        sheet = cv2.getRectSubPix(photo, tuple(map(int, sheet_px)), faces[0].box.centre)
        frames = held_print(sheet, seconds, handling, _scene(test, rng))
        yield replay_frames(frames, handling.fps, [photo])


def lingering_prints(test):
    return simulated_prints(test, 45, EVERY_TRY_S)


def simulated_screens(test, each=SCREENS_A_CLIP, every=1, scene_s=1):
    finder, rng = FaceFinder(min_face_px=60), np.random.default_rng(0)
    for clip in sorted((test / "live").iterdir())[::every]:
        times_s, frames = zip(*islice(recorded_frames(clip), 0, 120, 2), strict=True)
        width_px = median(face.box.width for frame in frames for face in finder.find(frame)[:1])
        for _ in range(each):
            handling = Handling(
                zoom=rng.uniform(100, 170) / width_px,
                border_px=rng.choice([0, 8, 20]),
                shake_px=rng.uniform(1, 10),
                tilt_deg=rng.uniform(0, 8),
                fps=1 / times_s[1],
                seed=rng.integers(2**32),
            )
            scene = _scene(test, rng)
            empty = repeat(scene, round(scene_s * handling.fps))
            shown = chain(empty, held_screen(frames, handling, scene))
            yield replay_frames(shown, handling.fps, frames[::8])


def screens_with_scene_unknown(test):
    return simulated_screens(test, scene_s=0)


def live_clips(test, every=1):
    """Times are from the first frame with a face."""
    finder = FaceFinder()
    for clip in sorted((test / "live").iterdir())[::every]:
        appears_s = next(at_s for at_s, frame in recorded_frames(clip) if finder.find(frame))
        frames = [frame for _, frame in islice(recorded_frames(clip), 0, 120, 15)]
        outcome = replay_enrolled(clip, frames)
        yield outcome._replace(at_s=outcome.at_s - appears_s)


def muct_views(test, every=1):
    """Each person's five simultaneous views under their first light, as five frames."""
    for person in sorted(filter(Path.is_dir, (test / "people/muct").iterdir()))[::every]:
        yield [read_photo(path) for path in photos_in(person)[:5]]


def swaps(test):
    """An enrolled person's photo, then the next person's head from five angles, then the photo."""
    for (photo, *_), head in pairwise(muct_views(test)):
        yield replay_frames([photo] * 5 + head + [photo] * 5, FOLDER_FPS, [photo])


def muct_replayed(test):
    """The camera seems to jump from place to place, which no door's does."""
    return (replay_frames(views, FOLDER_FPS, views) for views in muct_views(test))


def is_three_dimensional(views):
    finder, signs = FaceFinder(), SignsOfLife()
    for index, view in enumerate(views):
        for face in finder.find(view)[:1]:
            signs.observe(Sighting(view, face, index / FOLDER_FPS))
    return "depth" in signs.seen


def muct_depth(test):
    judged = [is_three_dimensional(views) for views in muct_views(test)]
    return {"people": len(judged), "three_dimensional": sum(judged)}


def cost(_test):
    """Milliseconds a frame at 640×480, on a face that never proves itself: the dearest case."""
    finder, costs = FaceFinder(), {}
    for fps in (15, 30):
        liveness = Liveness("passive", Random())
        liveness.see(lobby(), [], -2)
        looks = [(frame, finder.find(frame)[0]) for frame in visits.visit(1, 5, fps, acts=[])]
        check, began_s = liveness.begin(0), time.perf_counter()
        for index, (frame, face) in enumerate(looks):
            liveness.see(frame, [face], index / fps)
            check.observe(frame, face, index / fps, Terms())
        costs[f"ms_at_{fps}_fps"] = round((time.perf_counter() - began_s) / len(looks) * 1000, 2)
    return costs


def _scene(test, rng):
    photo = read_photo(rng.choice(photos_in(test / "backgrounds")))
    return cv2.resize(photo, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_CUBIC)


def _summary(outcomes):
    outcomes = list(outcomes)
    granted_s = [outcome.at_s for outcome in outcomes if outcome.granted]
    return {
        "runs": len(outcomes),
        "granted": len(granted_s),
        "median_grant_s": round(median(granted_s), 2) if granted_s else None,
        "reasons": Counter(outcome.reason for outcome in outcomes),
    }


if __name__ == "__main__":
    cv2.setNumThreads(1)
    threadpool_limits(1)
    prints = [real_prints, simulated_prints, lingering_prints, swaps]
    screens = [simulated_screens, screens_with_scene_unknown]
    for part in [live_clips, muct_depth, muct_replayed, *screens, *prints, cost]:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            result = part(TEST)
            figures = result if isinstance(result, dict) else _summary(result)
            print(part.__name__, json.dumps(figures), flush=True)
