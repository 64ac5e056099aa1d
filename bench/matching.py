"""The door protocol on the test sets: own attempts, strangers, covered faces and groups."""

import csv
import functools
from itertools import combinations

import cv2
import numpy as np

from bench.common import MOBILEFACENET, TEST, print_table
from kioskd.access.enrolment import sample_photos
from kioskd.detect.face import MOUTH
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.lab.evaluation.albums import list_albums, read_photos
from kioskd.lab.evaluation.baseline import run_baseline
from kioskd.lab.evaluation.protocol import run_protocol, split_albums
from kioskd.lab.evaluation.share import Share
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher

SITES = {
    "georgia-tech": 5,
    "muct": 5,
    "orl": 5,
    "london": 1,
    "nuaa": 5,
    "lfw": 5,
}  # photos enrolled
MATCHERS = {"Eigenfaces": "eigenfaces", "MobileFaceNet": str(MOBILEFACENET)}
DRAWS = 30  # Small galleries are drawn many times, with other people in them.
matcher_named = functools.cache(lambda name: load_matcher(MATCHERS[name]))


@functools.cache
def photos_of(site, name):
    enrol = SITES.get(site, 5)
    albums = list_albums(TEST / "people" / site, enrol)
    return list(read_photos(albums, enrol, matcher_named(name)))


def albums_of(site, name="Eigenfaces", part="vector"):
    albums = {}
    for photo in photos_of(site, name):
        albums.setdefault(photo.person, []).append(getattr(photo, part))
    return albums


def trial_at(site, name="Eigenfaces"):
    split = split_albums(albums_of(site, name), SITES[site])
    return run_protocol(split, Gallery(matcher_named(name)))


def door(name):
    trials = [trial_at(site, name) for site in SITES]
    calibration = matcher_named(name).calibration

    def alone(own, attempts):
        return f"{(own >= calibration.floor + calibration.caution).sum() / attempts:.1%}"

    rows = {
        "Rank-1": lambda t: f"{t.comparisons.rank_1().rate:.1%}",
        "Own accepted at 1 in 10,000": lambda t: f"{t.comparisons.accepted_at().rate:.1%}",
        "Own accepted at the defaults": lambda t: t.own_accepted(),
        "The same, if enrolled alone": lambda t: alone(
            t.comparisons.own, t.comparisons.own_attempts
        ),
        "Own taken for another": lambda t: t.own_mistaken().hits,
        "Strangers accepted at the defaults": lambda t: t.strangers_accepted(),
    }
    print_table(name, ["", *SITES], [[head, *map(cell, trials)] for head, cell in rows.items()])
    print("\nStrangers, pooled:", sum((each.strangers_accepted() for each in trials), Share()))


def papers():
    baselines = [
        run_baseline(split_albums(albums_of(s, part="pixels"), n)) for s, n in SITES.items()
    ]
    rows = [
        [measure, *(f"{each[measure].accepted_at().rate:.1%}" for each in baselines)]
        for measure in ("euclidean", "cosine")
    ]
    print_table("The papers' eigenfaces, own accepted at 1 in 10,000", ["", *SITES], rows)


def gallery_sizes(name):
    """Badge photos are LFW's, one a person. They fill the gallery up past the site's own people."""
    mixes = {"1": (1, 1), "10": (10, 10), "100": (100, 100), "1,000": (1000, 1000)}
    mixes |= {"1 among 1,000": (1, 1000), "3 among 1,000": (3, 1000), "10 among 1,000": (10, 1000)}
    rows = []
    for head, (local, total) in mixes.items():
        shares = [strangers(site, name, local, total) for site in SITES]
        cells = [f"{each.hits} of {each.total:,}" if each.total else "" for each in shares]
        rows.append([head, *cells, sum(shares, Share())])
    print_table(f"{name}: strangers accepted", ["Enrolled", *SITES, "Pooled"], rows)


def strangers(site, name, local, total):
    if site == "lfw" and local < total:
        return Share()
    albums = {p: [v for v in album if v is not None] for p, album in albums_of(site, name).items()}
    enrol = SITES[site]
    gallery = Gallery(matcher_named(name))
    gallery.update({person: np.array(album[:enrol]) for person, album in albums.items() if album})
    people, rng = np.array(gallery.people), np.random.default_rng(0)
    if site != "lfw" and total > len(people[:local]):
        badges = [album[0] for album in albums_of("lfw", name).values() if album[0] is not None]
        gallery.update({f"badge {n}": v[None] for n, v in enumerate(badges[:total])})
    looks = [(p, v) for p, album in albums.items() for v in album[enrol:] or album]
    scores = np.array([gallery.scores(vector) for _, vector in looks])
    accepted = []
    for _ in range(1 if (site == "lfw" and local > 10) or local >= len(people) else DRAWS):
        chosen = rng.permutation(len(people))[:local]
        absent = np.ones(len(gallery), bool)
        absent[chosen] = absent[len(people) : len(people) + total - len(chosen)] = False
        for (person, _), row in zip(looks, scores, strict=True):
            row = np.where(absent, -np.inf, row)
            row[: len(people)][people == person] = -np.inf
            if np.isfinite(row).any():
                accepted.append(gallery.decide(row).person is not None)
    return Share.of(accepted)


def covered():
    """A flat patch of the face's own colour, as wide as a hand, before the detector sees it."""
    matcher, finder = matcher_named("Eigenfaces"), FaceFinder()
    places = {
        "the mouth": lambda face: (face.points[MOUTH].mean(axis=0), (0.6, 0.32)),
        "a cheek": lambda face: (face.points[[2, 3, 31, 48]].mean(axis=0), (0.32, 0.5)),
    }
    rows = []
    for head, place in places.items():
        albums = albums_of("georgia-tech")
        for photo in photos_of("georgia-tech", "Eigenfaces"):
            index, image = int(photo.path.stem) - 1, cv2.imread(str(photo.path))
            if index >= 5 and (faces := finder.find(image)):
                centre, size = place(faces[0])
                half = np.array(size) * faces[0].box.width / 2
                (left, top), (right, bottom) = np.array([centre - half, centre + half], int).clip(0)
                image[top:bottom, left:right] = image[top:bottom, left:right].mean(axis=(0, 1))
                faces = finder.find(image)
                albums[photo.person][index] = matcher.embed(image, faces[0]) if faces else None
        trial = run_protocol(split_albums(albums), Gallery(matcher))
        rows.append([head, trial.comparisons.rank_1(), trial.strangers_accepted()])
    print_table("Georgia Tech, covered", ["Over", "Rank-1", "Strangers accepted"], rows)


def groups(name):
    """False matches within each group, at the threshold that gives 1 in 1,000 over all pairs."""
    with (TEST / "people/london/people.csv").open() as file:
        london = {row["face_id"]: row["face_eth"] for row in csv.DictReader(file)}
    albums = {p.parent.name + p.stem: [p] for p in sorted(TEST.glob("groups/*/*.jpg"))}
    crops = [p for p in read_photos(albums, 1, matcher_named(name)) if p.vector is not None]
    sitters = [p for p in photos_of("london", name) if p.vector is not None]
    sets = {
        "London": (sitters, [london[photo.person] for photo in sitters]),
        "UTKFace": (crops, [photo.path.parent.name for photo in crops]),
    }
    rows = []
    for title, (photos, labels) in sets.items():
        gallery = Gallery(matcher_named(name))
        gallery.update({str(photo.path): photo.vector[None] for photo in photos})
        scores = np.array([gallery.scores(photo.vector) for photo in photos])
        people = np.array([photo.person for photo in photos])
        pairs = people[:, None] < people
        matched = scores > np.quantile(scores[pairs], 0.999)
        by_default = scores >= matcher_named(name).calibration.floor
        for group in [None, *sorted(set(labels))]:
            member = np.array([group in (None, label) for label in labels])
            if len(set(people[member])) >= 5:
                within, against_all = (
                    pairs & member & member[:, None],
                    people[member, None] != people,
                )
                shares = matched[member][against_all], matched[within], by_default[within]
                rows.append([title, group or "everyone", *map(Share.of, shares)])
    heads = ["Set", "Group", "Against everyone", "Within the group", "Within, at the lower floor"]
    print_table(f"{name}: false matches", heads, rows)


def enrolment():
    """Each person's first photos, through enrolment's checks, and then with an intruder's added."""
    matcher, rows = matcher_named("Eigenfaces"), []
    for site, enrol in SITES.items():
        albums = [each[:enrol] for each in list_albums(TEST / "people" / site, enrol).values()]
        albums = [[(path.name, path) for path in each] for each in albums if len(each) == enrol]
        gallery, enrolled, flagged, intruded = Gallery(matcher), [], [], []
        for number, album in enumerate(albums):
            alone = _sampled(matcher, album)
            enrolled.append(bool(alone))
            if alone:
                vectors = np.array([sample.vector for sample in alone])
                flagged.append(bool(gallery.look_alikes(vectors)))
                gallery.update({str(number): vectors})
                if intruder := _sampled(matcher, albums[number - 1][:1]):
                    both = _sampled(matcher, album + albums[number - 1][:1])
                    intruded.append(intruder[0].crop in [sample.crop for sample in both])
        rows.append([site, *map(Share.of, (enrolled, flagged, intruded))])
    heads = ["Set", "Enrolled", "Flagged as a look-alike", "Another person's photo kept"]
    print_table("Enrolment", heads, rows)


def _sampled(matcher, photos):
    try:
        return sample_photos(matcher, photos).samples
    except KioskdError:
        return []


def twins(name):
    split = split_albums(albums_of("muct-twins", name))
    gallery = Gallery(matcher_named(name))
    trial = run_protocol(split, gallery)
    flagged = [
        (a, b)
        for a, b in combinations(split.enrolled, 2)
        if b in gallery.look_alikes(split.enrolled[a], a)
    ]
    print(f"\n{name}, twins: flagged as look-alikes: {flagged}")
    print(f"With both enrolled, taken for the other: {trial.own_mistaken()}")
    print(f"With one enrolled, the other accepted: {trial.strangers_accepted()}")


def main():
    for name in MATCHERS:
        for measure in door, gallery_sizes, groups, twins:
            measure(name)
    papers()
    enrolment()
    covered()
