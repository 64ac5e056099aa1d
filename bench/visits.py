"""Visits made of real photos: `python -m bench.visits FOLDER [MATCHER [RISK]]`.

FOLDER has a sub-folder of photos for each person, taken through one camera. The first five are
enrolled. A visit shows the others in random order, each for 0.2 to 1.5 s, to the door's own
logic with liveness off. A stranger is someone who is left out of the gallery for their visit.
"""

import json
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from kioskd.access.backoff import Backoff
from kioskd.access.continuity import look_at
from kioskd.access.doorway import Doorway
from kioskd.access.gatekeeper import Gatekeeper
from kioskd.access.visit import Stages
from kioskd.choices import DEFAULT_MATCHER, DEFAULT_RISK
from kioskd.detect.face import Box, Face
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.photos import albums_in, photos_in, read_photo
from kioskd.liveness.check import Liveness
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher

FPS = 15
ENROLLED = 5
VISITS_EACH = 3
AT_THE_DOOR = Box(200, 100, 150, 150)


class Recall:
    """A matcher and gallery that answer from memory. An "image" is a look, worked out before."""

    def __init__(self, matcher, gallery):
        self.calibration = matcher.calibration
        self.likeness_signs = matcher.likeness_signs
        self._crowding = matcher.crowding
        self._gallery = gallery
        self._answers = cache(self._answer)

    def embed(self, look, face):
        return look.vector

    def crowding(self, vectors):
        return self._answers(vectors.tobytes())[0]

    def identify(self, vector, _crowding=None):
        return self._answers(vector.tobytes())[1]

    def _answer(self, packed):
        vector = np.frombuffer(packed, np.float32).copy()
        return self._crowding(vector[None]), self._gallery.identify(vector)


def read_albums(people, matcher):
    finder, albums = FaceFinder(min_face_px=60), {}
    for person in people:
        albums[person.name] = [
            (look, Face(AT_THE_DOOR, face.score, face.points))
            for image in map(read_photo, photos_in(person))
            for face in finder.find(image)[:1]
            if (look := look_at(matcher, image, face))
        ]
    return {person: album for person, album in albums.items() if len(album) > ENROLLED + 1}


def same_face(albums):
    """Pairs of a person's first five photos stand for one visit, which they vary more than."""
    looks = [(person, look) for person, album in albums.items() for look, _ in album[:ENROLLED]]
    people, vectors = np.array([p for p, _ in looks]), np.array([look.vector for _, look in looks])
    own, others = [], []
    for index, (person, look) in enumerate(looks):
        if look.facing:
            alike = look.is_surely(vectors)
            own += list(alike[(people == person) & (np.arange(len(looks)) != index)])
            others += list(alike[people != person])
    return {"own pairs alike": own, "others' pairs alike": others}


def decisions_on(album, recall, rng, stays_s):
    """One stay after another, with two seconds out of view between them."""
    doorway = Doorway(Stages(recall, Liveness("off", rng), min_face_px=80, try_s=5))
    gatekeeper, now_s, decisions = (
        Gatekeeper(doorway, recall, {}.get, Backoff({}, 0), False, {}.get),
        0,
        [],
    )
    for stay_s in stays_s:
        until_s = now_s + stay_s
        while now_s < until_s:
            look, face = rng.choice(album[ENROLLED:])
            for _ in range(round(rng.uniform(0.2, 1.5) * FPS)):
                now_s += 1 / FPS
                decisions += gatekeeper.see(look, [face], now_s)
        now_s += 2
        decisions += gatekeeper.see(None, [], now_s)
    return decisions


def visit_everyone(albums, matcher, risk):
    samples = {p: np.array([look.vector for look, _ in a[:ENROLLED]]) for p, a in albums.items()}
    gallery, rng, granted, reported = Gallery(matcher, risk), Random(0), {}, Counter()
    gallery.update(samples)
    for person, album in albums.items():
        recall = Recall(matcher, gallery)
        for _ in range(VISITS_EACH):
            decisions = decisions_on(album, recall, rng, [5])
            granted.setdefault("own visit of 5 s", []).append(
                any(each.granted and each.person == person for each in decisions)
            )
            reported[", ".join(each.decision for each in decisions)] += 1
        gallery.remove(person)
        recall = Recall(matcher, gallery)
        granted.setdefault("stranger's photo", []).extend(
            recall.identify(look.vector).person is not None for look, _ in album[ENROLLED:]
        )
        for name, stays_s in {"stays 30 s": [30], "comes 10 times": [5] * 10}.items():
            granted.setdefault(f"stranger who {name}", []).extend(
                any(each.granted for each in decisions_on(album, recall, rng, stays_s))
                for _ in range(VISITS_EACH)
            )
        gallery.update({person: samples[person]})
    return granted, reported


def share(outcomes):
    return f"{np.mean(outcomes):.2%} ({sum(outcomes)} of {len(outcomes)})"


def main(folder, matcher_name=DEFAULT_MATCHER, risk=DEFAULT_RISK):
    matcher = load_matcher(matcher_name)
    albums = read_albums(albums_in(Path(folder)), matcher)
    granted, reported = visit_everyone(albums, matcher, float(risk))
    figures = {name: share(outcomes) for name, outcomes in (same_face(albums) | granted).items()}
    print(json.dumps(figures | {"own visits' decisions": reported}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
