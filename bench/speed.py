"""Time on one core, beside the peers and in the same run."""

import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from bench import peers, screens
from bench.common import TEST, interleaved_ms, print_table
from bench.networks import RUNTIMES
from kioskd.access.backoff import Backoff
from kioskd.choices import DEFAULT_MIN_FACE_PX, STILL_MIN_FACE_PX
from kioskd.daemon.pipeline import build_pipeline
from kioskd.daemon.settings import Settings
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.lab.simulation.scene import with_noise
from kioskd.lab.stills import StillReader
from kioskd.match.covering import covering
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher
from kioskd.store.state import Store
from kioskd.store.templates import Templates
from tests.support.replays import enrol_pictures

WIDTH_PX, HEIGHT_PX = 640, 480
PEOPLE, FRAMES, DOOR_FPS = 1000, 60, 15
FACES = {
    "Georgia Tech": "people/georgia-tech/*/*.jpg",
    "MUCT": "people/muct/*/*.jpg",
    "London": "people/london/*/*.jpg",
    "NUAA": "people/nuaa/*/*.jpg",
}
SCENES = {"News photos": "detection/fddb/*.jpg", "No face": "backgrounds/*.jpg"}


def photos(pattern):
    paths = sorted(TEST.glob(pattern))
    return [cv2.imread(str(paths[n * len(paths) // FRAMES])) for n in range(FRAMES)]


def framed(image):
    """As large as fits a door's frame, whose sides are filled from its edges."""
    scale = min(WIDTH_PX / image.shape[1], HEIGHT_PX / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    down, across = HEIGHT_PX - image.shape[0], WIDTH_PX - image.shape[1]
    sides = down // 2, down - down // 2, across // 2, across - across // 2
    return cv2.copyMakeBorder(image, *sides, cv2.BORDER_REPLICATE)


def frames(sets):
    return {name: [framed(photo) for photo in photos(pattern)] for name, pattern in sets.items()}


def compare(title, times):
    """`times` has each contender's, for each set. Speed is against the fastest runtime."""
    contenders = next(iter(times.values()))
    rows = [[name, *(f"{ms[name]:.2f}" for ms in times.values())] for name in contenders]
    speeds = [min(ms[each] for each in RUNTIMES) / ms["kioskd"] for ms in times.values()]
    print_table(f"{title}, ms", ["", *times], [*rows, ["Speed", *(f"{x:.1f}×" for x in speeds)]])


def race(title, contenders, sets):
    compare(title, {name: interleaved_ms(contenders, images) for name, images in sets.items()})


def detection():
    theirs = {name: runtime(DEFAULT_MIN_FACE_PX).detect for name, runtime in RUNTIMES.items()}
    race(
        "Detection with landmarks", {"kioskd": FaceFinder().find, **theirs}, frames(FACES | SCENES)
    )


def other_detectors():
    contenders = {
        "kioskd": FaceFinder().find,
        "With the skin gate": FaceFinder(skin_gate=True).find,
        "`skin`": FaceFinder("skin").find,
        "`haar`": FaceFinder("haar").find,
        **peers.installed_peers(DEFAULT_MIN_FACE_PX),
    }
    times = {
        name: interleaved_ms(contenders, each, 1) for name, each in frames(FACES | SCENES).items()
    }
    rows = [[name, *(f"{ms[name]:.2f}" for ms in times.values())] for name in contenders]
    print_table("Other detectors, ms", ["", *times], rows)


def frame_to_name():
    finder, matcher = FaceFinder(), load_matcher()
    gallery = _filled(matcher, PEOPLE)

    def ours(image):
        faces = [face for face in finder.find(image)[:1] if not covering(image, face)]
        return gallery.identify_all(image, faces)

    theirs = {name: runtime(DEFAULT_MIN_FACE_PX).name for name, runtime in RUNTIMES.items()}
    race("Frame to name", {"kioskd": ours, **theirs}, frames(FACES))


def identify():
    """Every face from 40 px, in photos as they are. The gallery holds each, so all checks run."""
    sets = {
        name: photos(pattern) for name, pattern in (FACES | SCENES).items() if name != "No face"
    }
    times = {}
    for name, images in sets.items():
        with _enrolled([]) as templates:
            finder, matcher = FaceFinder(min_face_px=STILL_MIN_FACE_PX), templates.matcher
            vectors = [
                matcher.embed(image, face) for image in images for face in finder.find(image)
            ]
            templates.gallery.update(
                {f"{n}": v[None] for n, v in enumerate(vectors) if v is not None}
            )
            contenders = {"kioskd": StillReader(templates=templates, threads=1).examine} | {
                runtime: partial(peer(STILL_MIN_FACE_PX).name, most=None)
                for runtime, peer in RUNTIMES.items()
            }
            times[name] = interleaved_ms(contenders, images)
    compare("`identify`", times)


def visit():
    """Every frame from an enrolled person's arrival to their grant, or to the end of the clip."""
    theirs = {name: runtime(DEFAULT_MIN_FACE_PX).name for name, runtime in RUNTIMES.items()}
    times = {}
    for name, visits in ("15 frames a second", _live_clips()), ("5 a second", _webcam_clips()):
        rows = []
        for doorway, clip in visits:
            with _enrolled([image for _, image in clip[:: len(clip) // 3]]) as templates:
                took_s = np.median([_frame_times_s(templates, doorway, clip) for _ in range(3)], 0)
            ms = interleaved_ms(theirs, [image for _, image in clip[: len(took_s)]], 1)
            rows += [{"kioskd": 1000 * each, **ms} for each in took_s]
        times[name] = {each: np.mean([row[each] for row in rows]) for each in rows[0]}
    compare("A frame of a visit", times)


def _live_clips():
    for path in sorted(TEST.glob("live/*.mp4")):
        slots = {int(at_s * DOOR_FPS): (at_s, image) for at_s, image in recorded_frames(path)}
        yield None, [(at_s, framed(image)) for at_s, image in list(slots.values())[: 5 * DOOR_FPS]]


def _webcam_clips():
    for path in sorted(TEST.glob("replay/*/live-*-2.mp4"))[::2]:
        clip = [(at_s, screens.enlarged(image)) for at_s, image in recorded_frames(path)]
        yield screens.doorway_of(path), clip


def _frame_times_s(templates, doorway, clip):
    pipeline = build_pipeline(Settings(), templates, lambda _: None, Backoff({}, 0), recording=True)
    rng, times_s = np.random.default_rng(0), []
    for index in range(screens.EMPTY_FRAMES if doorway is not None else 0):
        pipeline.process(with_noise(doorway, rng), (index - screens.EMPTY_FRAMES) / 5)
    for at_s, image in clip:
        began_s = time.perf_counter()
        decisions = pipeline.process(image, at_s)
        times_s.append(time.perf_counter() - began_s)
        if decisions:
            break
    return times_s


@contextmanager
def _enrolled(pictures):
    with TemporaryDirectory() as folder:
        enrol_pictures(Path(folder), pictures)
        with Store(Path(folder)) as store:
            templates = Templates(store.people)
            _fill(templates.gallery, len(templates.matcher.likeness_signs), PEOPLE)
            yield templates


def search():
    matcher = load_matcher()
    sizes = 100, 1000, 10_000, 100_000
    galleries = {f"{n:,}": _filled(matcher, n).identify for n in sizes}
    ms = interleaved_ms(galleries, _unit_vectors(30, len(matcher.likeness_signs)))
    print_table("Search", ["People", *ms], [["Time", *(f"{each:.2f} ms" for each in ms.values())]])


def large_frames():
    """Mosaics of news photos, so that faces and clutter grow with the frame."""
    photos = sorted(TEST.glob("detection/fddb/*.jpg"))
    tiles = np.array([cv2.resize(cv2.imread(str(path)), (480, 540)) for path in photos[:96]])
    mosaics = [
        np.vstack([np.hstack(row) for row in each]) for each in tiles.reshape(3, 4, 8, 540, 480, 3)
    ]
    finders = {threads: FaceFinder(min_face_px=40, threads=threads).find for threads in (1, 2)}
    rows = []
    for width, height in (640, 480), (1920, 1080), (3840, 2160):
        images = [mosaic[:height, :width].copy() for mosaic in mosaics]
        ms = interleaved_ms(finders, 8 * images)
        per_megapixel = ms[1] * 1e6 / width / height
        cells = [f"{each:.1f} ms" for each in (ms[1], per_megapixel, ms[2])]
        rows.append([f"{width}×{height}", *cells, f"{ms[1] / ms[2]:.2f}×"])
    print_table("Faces from 40 px", ["Frame", "One core", "A megapixel", "Two cores", "Gain"], rows)


def _filled(matcher, people):
    return _fill(Gallery(matcher), len(matcher.likeness_signs), people)


def _fill(gallery, dimensions, people):
    for first in range(0, people, 5000):
        vectors = _unit_vectors(min(5000, people - first), dimensions)
        gallery.update({f"other {first + n}": vector[None] for n, vector in enumerate(vectors)})
    return gallery


def _unit_vectors(count, dimensions):
    vectors = np.random.default_rng(count).standard_normal((count, dimensions), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main():
    for measure in detection, frame_to_name, visit, identify, other_detectors, search, large_frames:
        measure()
