import cv2
import numpy as np
import pytest

from kioskd.access.enrolment import take_sample
from kioskd.access.learning import MAX_LEARNED, WELL_KNOWN, is_worth_learning, learn
from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.visits import photos
from kioskd.match.gallery import MATCH_MARGIN, MOST_LIFT, Gallery, template_of
from kioskd.match.matcher import load_matcher

MATCHER, FINDER = load_matcher(), FaceFinder()


def vectors_of(images):
    return np.array([take_sample(MATCHER, each, FINDER.find(each)).vector for each in images])


ADA, BO = (template_of(vectors_of(photos(number))) for number in (1, 2))


@pytest.fixture
def gallery():
    gallery = Gallery(MATCHER)
    gallery.update({"ada": ADA[None]})
    return gallery


def between(share):
    return template_of(np.array([(1 - share) * ADA, share * BO]))


def look_at_margin(gallery, margin):
    """A face on the way from Ada's to Bo's."""
    looks = map(between, np.linspace(0, 1, 500))
    return next(v for v in looks if gallery.verify("ada", v, learned=False).margin < margin)


def test_a_look_that_was_refused_passes_once_a_card_has_vouched_for_it(gallery):
    look = look_at_margin(gallery, MATCH_MARGIN - 2)
    assert not gallery.identify(look).person and not is_worth_learning(gallery, "ada", look, False)
    assert is_worth_learning(gallery, "ada", look, vouched=True)
    gallery.set_learned("ada", [look])
    assert gallery.identify(look).person == gallery.verify("ada", look).person == "ada"
    gallery.set_learned("ada", [])
    assert not gallery.identify(look).person


def test_a_card_does_not_teach_the_door_someone_else(gallery):
    assert not is_worth_learning(gallery, "ada", BO, vouched=True)
    assert not is_worth_learning(gallery, "nobody", ADA, vouched=True)


def test_learned_samples_go_with_the_person(gallery):
    look = look_at_margin(gallery, MATCH_MARGIN - 2)
    gallery.set_learned("ada", [look])
    gallery.remove("ada")
    gallery.update({"ada": ADA[None]})
    assert not gallery.identify(look).person


def test_even_a_wrong_sample_cannot_name_a_face_far_from_the_enrolled_ones(gallery):
    before = gallery.identify(BO).margin
    gallery.set_learned("ada", [BO])
    assert gallery.identify(BO).margin == pytest.approx(before + MOST_LIFT, abs=0.01)
    assert not gallery.identify(BO).person


@pytest.mark.parametrize("vouched", [False, True])
def test_a_look_alike_cannot_walk_the_template_over_1000_visits(gallery, vouched):
    """Each visit shows a face a thousandth further from Ada's, as ever lighter disguise would."""
    learned, furthest = [], 0
    for share in np.linspace(0, 1, 1000):
        look = between(share)
        if (granted := gallery.identify(look).person) or vouched:
            furthest = share if granted else furthest
            if is_worth_learning(gallery, "ada", look, vouched):
                learned = [*learned, look][-MAX_LEARNED:]
                gallery.set_learned("ada", learned)
    assert learned and not gallery.identify(BO).person
    assert (
        gallery.verify("ada", between(furthest), learned=False).margin >= MATCH_MARGIN - MOST_LIFT
    )


def test_a_door_keeps_only_a_few_good_frames_that_add_something(gallery, monkeypatch):
    (frame,) = photos(1, 1, seed=3)
    (face,) = FINDER.find(frame)

    def learned_from(image, held=()):
        return learn(MATCHER, gallery, "ada", held, image, face, vouched=False)

    assert gallery.verify("ada", vectors_of([frame])[0]).margin > WELL_KNOWN
    assert learned_from(frame) is None
    monkeypatch.setattr("kioskd.access.learning.WELL_KNOWN", np.inf)
    *older, newest = learned_from(frame, range(MAX_LEARNED))
    assert older == list(range(1, MAX_LEARNED)) and newest.crop
    assert learned_from(cv2.GaussianBlur(frame, (0, 0), 6)) is None
