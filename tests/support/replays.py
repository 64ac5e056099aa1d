"""`kioskd replay` at default settings, in the worst case: the pictures shown are enrolled."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kioskd.access.enrolment import Sample
from kioskd.access.people import new_person
from kioskd.daemon.replay import replay
from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.visits import save_frames
from kioskd.match.crops import cut_crop
from kioskd.match.matcher import load_matcher
from kioskd.store.state import LOCAL, Store
from kioskd.store.templates import as_faces


class Replayed(NamedTuple):
    granted: bool
    reason: str
    at_s: float


def replay_frames(frames, fps, enrolled):
    with TemporaryDirectory() as folder:
        save_frames(frames, Path(folder))
        return replay_enrolled(Path(folder), enrolled, fps)


def decisions_on(frames, fps, enrolled):
    with TemporaryDirectory() as folder, TemporaryDirectory() as state:
        save_frames(frames, Path(folder))
        enrol_pictures(Path(state), enrolled)
        return list(replay(Path(folder), Path(state), fps=fps))


def replay_enrolled(recording, enrolled, fps=None):
    """The grant if there was one, and otherwise the first denial."""
    with TemporaryDirectory() as folder:
        enrol_pictures(Path(folder), enrolled)
        decisions = replay(recording, Path(folder), fps=fps)
        outcomes = [Replayed(each.granted, each.reason, at_s) for at_s, each in decisions]
    return max(outcomes, key=lambda each: each.granted, default=Replayed(False, "no_attempt", 0))


def enrol_pictures(state, pictures):
    """Past enrolment's checks on quality, whose refusals would flatter the figures."""
    finder, matcher = FaceFinder(min_face_px=60), load_matcher()
    samples = [
        Sample(cut_crop(picture, face), vector)
        for picture in pictures
        for face in finder.find(picture)[:1]
        if (vector := matcher.embed(picture, face)) is not None
    ]
    with Store(state, create=True) as store:
        if samples:
            store.put(new_person("shown"), as_faces(matcher, samples), LOCAL)
