"""The Screens protocol, on real recordings: `python -m bench.screens [train|test] [--no-doorway]`.

Three frames from each of a person's first live clips are enrolled. The door sees 1.6 s of their
empty doorway, and then their second live clip or an attack, at default settings. "Live" counts the
clips that liveness ever passed, whoever the face matched, so it holds for any matcher.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from bench.common import SHARED, print_table
from kioskd.access.backoff import Backoff
from kioskd.daemon.pipeline import build_pipeline
from kioskd.daemon.settings import Settings
from kioskd.hardware.cameras.recording import FOLDER_FPS, recorded_frames
from kioskd.imaging.photos import read_photo
from kioskd.lab.simulation.scene import with_noise
from kioskd.store.state import Store
from kioskd.store.templates import Templates
from tests.support.replays import enrol_pictures

LIGHTS = "controlled", "adverse"
EMPTY_FRAMES = 8
ENROLLED_FRAMES = np.s_[2::7]


def enlarged(image):
    return cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def frames_of(clip):
    return [enlarged(frame) for _, frame in recorded_frames(clip)]


def doorway_of(clip):
    light = next(light for light in LIGHTS if light in clip.name)
    return enlarged(read_photo(clip.with_name(f"empty-{light}.jpg")))


def tried_clips(person):
    return [clip for clip in sorted(person.glob("*.mp4")) if not clip.stem.endswith("-1")]


def decide(templates, frames):
    """Whether it was granted, and whether liveness passed it."""
    pipeline = build_pipeline(Settings(), templates, lambda _: None, Backoff({}, 0), recording=True)
    for index, frame in enumerate(frames):
        if any(each.granted for each in pipeline.process(frame, index / FOLDER_FPS)):
            return True, True
    return False, pipeline.liveness.has_passed_anyone


def try_person(person, clips, with_doorway=True):
    first_clips = sorted(person.glob("live-*-1.mp4"))
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        enrol_pictures(
            Path(folder), [f for c in first_clips for f in frames_of(c)[ENROLLED_FRAMES]]
        )
        with Store(Path(folder)) as store:
            templates = Templates(store.people)
            for clip in clips:
                doorway = doorway_of(clip)
                empty = [with_noise(doorway, rng) for _ in range(EMPTY_FRAMES * with_doorway)]
                yield clip, *decide(templates, empty + frames_of(clip))


def _groups(clip):
    device, medium = clip.stem.split("-")[:2]
    light = next(light for light in LIGHTS if light in clip.name)
    if device == "live":
        return "live people", f"live people, {light}"
    if medium == "photo":
        return ("photos and prints",)
    return "videos", f"videos, {light}", f"videos, {device}"


if __name__ == "__main__":
    threadpool_limits(1)
    split, with_doorway = "test" if "test" in sys.argv else "train", "--no-doorway" not in sys.argv
    counts = defaultdict(Counter)
    for person in sorted(filter(Path.is_dir, (SHARED / "data" / split / "replay").iterdir())):
        for clip, granted, live in try_person(person, tried_clips(person), with_doorway):
            for group in _groups(clip):
                counts[group].update(clips=1, granted=granted, live=live)
    rows = [[group, n["clips"], n["granted"], n["live"]] for group, n in sorted(counts.items())]
    title = f"{split}/replay, {'after' if with_doorway else 'without'} the empty doorway"
    print_table(title, ["Shown", "Clips", "Granted", "Live"], rows)
