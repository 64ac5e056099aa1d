import cv2
import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.scene import with_noise
from kioskd.lab.simulation.visits import photos
from kioskd.match.gallery import MATCH_MARGIN, NOBODY, Gallery
from kioskd.match.matcher import load_matcher

MATCHER = load_matcher()
LOWEST_FLOOR, LEAD, TAIL, CAUTION, *_ = MATCHER.calibration
LOWEST_FLOOR, LEAD = LOWEST_FLOOR + MATCH_MARGIN * TAIL, LEAD + MATCH_MARGIN * TAIL
FLOOR = LOWEST_FLOOR + CAUTION


def faces(count):
    vectors = np.random.default_rng(0).standard_normal(
        (count, len(MATCHER.likeness_signs)), np.float32
    )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def gallery_of(count, risk=0.001):
    gallery = Gallery(MATCHER, risk)
    gallery.update({f"p{n}": vector[None] for n, vector in enumerate(faces(count))})
    return gallery


def verdict(*scores, risk=0.001):
    return gallery_of(len(scores), risk).decide(np.array(scores)).reason


def test_an_empty_gallery_names_nobody():
    assert gallery_of(0).identify(faces(1)[0]) == NOBODY


def test_one_enrolled_person_needs_the_floor_and_a_lower_risk_needs_more():
    assert verdict(FLOOR + TAIL) == "match"
    assert verdict(FLOOR - TAIL) == verdict(FLOOR + TAIL, risk=0.0001) == "unknown_face"
    assert verdict(np.nan) == "unknown_face"


def test_where_strangers_look_alike_the_bar_rises():
    best = FLOOR + 3 * TAIL
    assert verdict(best, *[best - 1.1 * LEAD] * 6) == "match"
    assert verdict(best, *[best - 0.9 * LEAD] * 6) == "unknown_face"


def test_a_thousand_badge_photos_do_not_lower_the_floor():
    assert verdict(FLOOR - TAIL, *[-0.5] * 1000) == "unknown_face"


def test_a_gallery_from_one_camera_does_lower_it():
    *people, camera = faces(11)
    gallery = Gallery(MATCHER)
    gallery.update({f"p{n}": (face + camera / 2)[None] for n, face in enumerate(people)})
    verdicts = [gallery.decide(np.array([LOWEST_FLOOR + up, *[-0.5] * 9])) for up in (0.01, -0.01)]
    assert [each.reason for each in verdicts] == ["match", "unknown_face"]


def test_a_refusal_says_how_near_the_nearest_came():
    match = gallery_of(1).decide(np.array([FLOOR - 2 * TAIL]))
    assert (match.person, match.nearest) == (None, "p0")
    assert match.margin == pytest.approx(MATCH_MARGIN - 2)


def test_a_close_call_is_denied():
    assert verdict(0.6, 0.59, 0, 0, 0, 0) == "close_call"


def test_a_claim_is_judged_against_the_claimed_person_alone():
    gallery, face = gallery_of(6), faces(1)[0]
    assert gallery.verify("p0", face).person == "p0"
    assert gallery.verify("p1", face).person is gallery.verify("absent", face).person is None


def test_removing_and_adding_leave_everyone_else_as_they_were():
    gallery, vectors = gallery_of(9), faces(10)
    gallery.remove("p2")
    gallery.remove("p7")
    gallery.update({"new": vectors[9:]})
    names = [gallery.identify(vector).person for vector in vectors]
    assert names == ["p0", "p1", None, "p3", "p4", "p5", "p6", None, "p8", "new"]


def test_a_duplicate_is_flagged_and_raises_the_stranger_rate():
    gallery, vectors = gallery_of(20), faces(21)
    assert gallery.look_alikes(vectors[3:4]) == ["p3"]
    assert (
        gallery.look_alikes(vectors[3:4], other_than="p3")
        == gallery.look_alikes(vectors[20:])
        == []
    )
    assert gallery.stranger_rate() < 0.001
    gallery.update({"twin 3": vectors[3:4], "twin 4": vectors[4:5]})
    assert gallery.stranger_rate() == pytest.approx(4 / 22)


@pytest.mark.parametrize("blur_px, gain", [(6, 1), (0.1, 0.12), (4, 0.3)])
def test_a_poor_picture_brings_no_stranger_nearer_than_a_good_one(blur_px, gain):
    images, rng = [photos(number, 1)[0] for number in range(1, 13)], np.random.default_rng(0)
    faces, gallery = [FaceFinder().find(image)[0] for image in images], Gallery(MATCHER)
    gallery.update({str(n): MATCHER.embed(images[n], faces[n])[None] for n in range(6)})

    def nearest(pictures):
        vectors = map(MATCHER.embed, pictures, faces[6:])
        return max(gallery.scores(vector).max() for vector in vectors if vector is not None)

    dimmed = (cv2.convertScaleAbs(image, alpha=gain) for image in images[6:])
    poor = [with_noise(cv2.GaussianBlur(each, (0, 0), blur_px), rng, 4) for each in dimmed]
    assert nearest(poor) < nearest(images[6:]) + 2 * TAIL < LOWEST_FLOOR
