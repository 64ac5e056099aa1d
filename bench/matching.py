"""The door protocol on the test sets: own attempts, strangers, covered faces and groups."""

import csv
import functools
from itertools import combinations

import cv2
import numpy as np

from bench.common import MOBILEFACENET, TEST, print_table
from kioskd.access.enrolment import odd_ones_out, sample_photos
from kioskd.access.learning import MAX_LEARNED, is_worth_learning
from kioskd.access.quality import is_clear_view
from kioskd.access.tally import FIRST_CHANCE, Tally
from kioskd.detect.face import MOUTH
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.lab.evaluation.albums import list_albums, read_photos, unclear_in
from kioskd.lab.evaluation.baseline import run_baseline
from kioskd.lab.evaluation.comparisons import Share
from kioskd.lab.evaluation.protocol import Attempt, Split, run_protocol, split_albums
from kioskd.match.crops import cut_crop, embed_crop
from kioskd.match.gallery import Gallery, score_against, sole_bar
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


def trial_at(site, name="Eigenfaces", enrol=None):
    split, albums = split_albums(albums_of(site, name), enrol or SITES[site]), {}
    for photo in photos_of(site, name):
        albums.setdefault(photo.person, []).append(photo)
    return run_protocol(split, Gallery(matcher_named(name)), unclear_in(albums))


def door(name):
    trials = [trial_at(site, name) for site in SITES]

    def alone(trial):
        enrolled = set(trial.comparisons.people)
        seen = [each for each in trial.verdicts if each.attempt.vector is not None]
        counted = [each for each in seen if each.attempt.person in enrolled]
        clear = np.isfinite([each.stranger_clearance for each in counted])
        own = trial.comparisons.own[clear]
        return (
            f"{(own >= sole_bar(matcher_named(name))).sum() / trial.comparisons.own_attempts:.1%}"
        )

    rows = {
        "Rank-1": lambda t: f"{t.comparisons.rank_1().rate:.1%}",
        "Own accepted at 1 in 10,000": lambda t: f"{t.comparisons.accepted_at().rate:.1%}",
        "Own accepted at the defaults": lambda t: t.own_accepted(),
        "The same, if enrolled alone": alone,
        "Own taken for another": lambda t: t.own_mistaken().hits,
        "Strangers accepted at the defaults": lambda t: t.strangers_accepted(),
    }
    print_table(name, ["", *SITES], [[head, *map(cell, trials)] for head, cell in rows.items()])
    print("\nStrangers, pooled:", sum((each.strangers_accepted() for each in trials), Share()))
    badge = trial_at("georgia-tech", name, enrol=1)
    print(
        "Georgia Tech from one photo, own and strangers:",
        badge.own_accepted(),
        badge.strangers_accepted(),
    )


@functools.cache
def webcam(name):
    """By person, light and clip: each frame's vector at the door, and if enrolled."""
    matcher, finder, clips = matcher_named(name), FaceFinder(), {}
    for path in sorted(TEST.glob("replay/*/live-*.mp4")):
        looks, samples = [], []
        for index, (_, small) in enumerate(recorded_frames(path)):
            image = cv2.resize(small, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
            faces = finder.find(image)
            clear = faces and is_clear_view(image, faces[0])
            looks.append(matcher.embed(image, faces[0]) if clear else None)
            if faces and index % 4 == 0:
                samples.append(embed_crop(matcher, cut_crop(image, faces[0])))
        clips[path.parent.name, *path.stem.split("-")[1:]] = looks, samples
    return clips


def two_light_splits(name):
    """Half of the people are enrolled in one light. The rest come as strangers, in both."""
    clips, splits = webcam(name), []
    people = sorted({person for person, *_ in clips})
    for enrolled_in in "controlled", "adverse":
        for half in people[::2], people[1::2]:
            samples = {
                p: clips[p, enrolled_in, "1"][1] + clips[p, enrolled_in, "2"][1] for p in half
            }
            attempts = [
                Attempt(person, 0, look, person in half)
                for (person, light, _), (looks, _) in clips.items()
                if light != enrolled_in or person not in half
                for look in looks
            ]
            splits.append(Split({p: np.array(each[::2]) for p, each in samples.items()}, attempts))
    return splits


def two_lights(name="Eigenfaces"):
    trials = [run_protocol(each, Gallery(matcher_named(name))) for each in two_light_splits(name)]
    own = sum((trial.own_accepted() for trial in trials), Share())
    strangers = sum((trial.strangers_accepted() for trial in trials), Share())
    print(f"\n{name}, two lights: own accepted {own}; strangers {strangers}")
    return own, strangers


def _granted(gallery, looks):
    """Whom a visit names, and on which look. Liveness plays no part."""
    tally = Tally(FIRST_CHANCE)
    for look in looks:
        if look is not None:
            tally.add(match := gallery.identify(look))
            if match.person and match.person == tally.person:
                return match.person, look
    return None, None


def door_learning():
    """Two visits in a light that enrolment lacks, and then everyone else's as strangers."""
    clips, rows = webcam("Eigenfaces"), []
    for head, learns, vouched in ("Nothing", 0, 0), ("From a grant", 1, 0), ("With a card", 1, 1):
        second, strangers = [], []
        for number, split in enumerate(two_light_splits("Eigenfaces")):
            light = "adverse" if number < 2 else "controlled"
            gallery = Gallery(matcher_named("Eigenfaces"))
            gallery.update(split.enrolled)
            for person in split.enrolled:
                first = [look for look in clips[person, light, "1"][0] if look is not None]
                named, look = _granted(gallery, first)
                look = look if named == person else first[2] if vouched else None
                if (
                    learns
                    and look is not None
                    and is_worth_learning(gallery, person, look, vouched)
                ):
                    gallery.set_learned(person, [look])
            second += [_granted(gallery, clips[p, light, "2"][0])[0] == p for p in split.enrolled]
            others = [each.vector for each in split.seen if not each.own]
            strangers += [bool(gallery.identify(look).person) for look in others]
        rows.append([head, Share.of(second), Share.of(strangers)])
    print_table("Door learning", ["Learned", "Second visit granted", "Strangers' photos"], rows)


def look_alikes_walk():
    """Each person's most alike stranger makes 1,000 visits, the nearest of their photos first."""
    matcher, rows = matcher_named("Eigenfaces"), []
    for vouched in False, True:
        taught, passed = [], []
        for site in "georgia-tech", "muct":
            albums = {p: [v for v in a if v is not None] for p, a in albums_of(site).items()}
            everyone = Gallery(matcher)
            everyone.update({person: np.array(album[:5]) for person, album in albums.items()})
            scores = {p: np.array([everyone.scores(v) for v in a]) for p, a in albums.items()}
            for row, person in enumerate(everyone.people):
                rival = max(set(albums) - {person}, key=lambda p: scores[p][:, row].max())
                looks = [albums[rival][n] for n in np.argsort(-scores[rival][:, row])]
                gallery, learned = Gallery(matcher), []
                gallery.update({person: np.array(albums[person][:5])})
                teaches = [is_worth_learning(gallery, person, each, vouched) for each in looks]
                for visit in range(1000 if any(teaches) else 0):  # Otherwise nothing can change.
                    if is_worth_learning(gallery, person, looks[visit % len(looks)], vouched):
                        learned = [*learned, looks[visit % len(looks)]][-MAX_LEARNED:]
                        gallery.set_learned(person, learned)
                taught.append(bool(learned))
                passed.append(any(gallery.identify(look).person for look in looks))
        rows.append(["With the card" if vouched else "By face", *map(Share.of, (taught, passed))])
    print_table(
        "The nearest stranger, 1,000 visits", ["", "Was learned", "Then passes by face"], rows
    )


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
    accepted, floor = [], matcher_named(name).calibration.floor
    for _ in range(1 if (site == "lfw" and local > 10) or local >= len(people) else DRAWS):
        chosen = rng.permutation(len(people))[:local]
        absent = np.ones(len(gallery), bool)
        absent[chosen] = absent[len(people) : len(people) + total - len(chosen)] = False
        for (person, _), row in zip(looks, scores, strict=True):
            row = np.where(absent, -np.inf, row)
            row[: len(people)][people == person] = -np.inf
            if np.isfinite(row).any():
                # Deciding is slow with so many left out, and no bar is below the floor.
                accepted.append(row.max() >= floor and gallery.decide(row).person is not None)
    return Share.of(accepted)


def own_among_badges(name):
    """What a large gallery from many cameras costs the right people."""
    badges = [album[0] for album in albums_of("lfw", name).values() if album[0] is not None]
    for site in "georgia-tech", "muct":
        split, gallery = split_albums(albums_of(site, name)), Gallery(matcher_named(name))
        gallery.update({f"badge {n}": vector[None] for n, vector in enumerate(badges[:1000])})
        accepted = []
        for person, samples in split.enrolled.items():
            gallery.update({person: samples})
            looks = [each.vector for each in split.seen if each.person == person]
            accepted += [gallery.identify(look).person == person for look in looks]
            gallery.remove(person)
        print(f"\n{name}, {site}, each alone among 1,000 badges: {Share.of(accepted)} accepted")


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
        by_default = scores >= sole_bar(matcher_named(name))
        for group in [None, *sorted(set(labels))]:
            member = np.array([group in (None, label) for label in labels])
            if len(set(people[member])) >= 5:
                within, against_all = (
                    pairs & member & member[:, None],
                    people[member, None] != people,
                )
                shares = matched[member][against_all], matched[within], by_default[within]
                rows.append([title, group or "everyone", *map(Share.of, shares)])
    heads = ["Set", "Group", "Against everyone", "Within the group", "Within, if enrolled alone"]
    print_table(f"{name}: false matches", heads, rows)


def enrolment():
    """Each person's first photos, through enrolment's checks, then everyone else's first."""
    matcher, rows = matcher_named("Eigenfaces"), []
    for site, enrol in SITES.items():
        albums = [each[:enrol] for each in list_albums(TEST / "people" / site, enrol).values()]
        albums = [[(path.name, path) for path in each] for each in albums if len(each) == enrol]
        samples = [each for album in albums if (each := _sampled(matcher, album))]
        vectors = [np.array([sample.vector for sample in each]) for each in samples]
        gallery, flagged, together, intruded = Gallery(matcher), [], [], Share()
        for number, known in enumerate(vectors):
            flagged.append(bool(gallery.look_alikes(known)))
            gallery.update({str(number): known})
            others = np.array([each[0] for each in vectors if each is not known])
            together.append(score_against(matcher, others, known) >= matcher.calibration.floor)
            intruded += Share(len(others) - len(odd_ones_out(matcher, others, known)), len(others))
        kept = Share(sum(map(len, samples)), enrol * len(albums))
        shares = kept, Share.of(flagged), Share.of(np.concatenate(together)), intruded
        rows.append([site, Share(len(samples), len(albums)), *shares])
    heads = [
        "Set",
        "Enrolled",
        "Photos kept",
        "Flagged as a look-alike",
        "A stranger's kept",
        "If added later",
    ]
    print_table("Enrolment", heads, rows)
    pairs = [each[:2] for each in list_albums(TEST / "people/lfw", 1).values() if len(each) > 1]
    counts = np.array([len(_sampled(matcher, [(p.name, p) for p in pair])) for pair in pairs])
    print(f"\nLFW's true pairs: {Share.of(counts > 0)} enrol, {Share.of(counts > 1)} with both")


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
        for measure in door, two_lights, gallery_sizes, own_among_badges, groups, twins:
            measure(name)
    papers()
    enrolment()
    covered()
    door_learning()
    look_alikes_walk()
