"""The protocol's arithmetic, on cases small enough to check by eye."""

import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.lab.evaluation.baseline import PixelEigenfaces
from kioskd.lab.evaluation.comparisons import Comparisons, Share
from kioskd.lab.evaluation.protocol import run_protocol, split_albums
from kioskd.lab.simulation import visits
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher


def test_first_photos_are_enrolled_and_people_with_no_more_come_as_strangers():
    one = np.ones(2)
    split = split_albums({"a": [one, None, one, None], "b": [one, one], "c": [None, None, one]}, 2)
    assert {person: len(samples) for person, samples in split.enrolled.items()} == {"a": 1}
    assert [(each.person, each.photo, each.own) for each in split.attempts] == [
        *[("a", 2, True), ("a", 3, True)],
        *[("b", 0, False), ("b", 1, False)],
        ("c", 2, True),
    ]


def test_each_photo_is_tried_with_and_without_its_person():
    matcher, finder = load_matcher(), FaceFinder()
    ada, bo = (
        [matcher.embed(photo, finder.find(photo)[0]) for photo in visits.photos(number, 3)]
        for number in (1, 6)
    )
    albums = {"ada": [*ada, None], "bo": bo, "bo's twin": bo[2:]}
    trial = run_protocol(split_albums(albums, enrol=2), Gallery(matcher))
    assert trial.own_accepted() == trial.comparisons.rank_1() == Share(2, 3)
    assert trial.strangers_accepted() == Share(1, 3)
    assert trial.strangers_accepted({"ada", "bo"}) == Share(0, 2)
    assert trial.comparisons.stranger_count == 4
    assert trial.comparisons.closest_pairs(1) == [(2, 1)]


def test_the_threshold_lets_through_one_stranger_in_ten_thousand():
    scores = np.column_stack([np.full(20_000, 19_997.5), np.arange(20_000)])
    many = Comparisons(["a"] * 20_000, ["a", "b"], scores, 20_000)
    assert many.false_matches({"a"}) == Share(2, 20_000)
    assert many.accepted_at().rate == 1
    few = Comparisons(["a"] * 2, ["a", "b"], np.array([[0.5, 0.5], [0.6, 0.1]]), 3)
    assert few.accepted_at() == few.rank_1() == Share(1, 3)


def test_a_count_of_zero_comes_with_its_upper_bound():
    assert Share(0, 3000).upper_bound == pytest.approx(0.001, rel=0.01)
    assert str(Share(0, 100) + Share(0, 200)) == "0 of 300 (under 0.99%)"
    assert str(Share(1, 8)) == "12.5% (1 of 8)"


def test_the_small_matrix_gives_the_true_eigenfaces():
    faces = np.random.default_rng(0).integers(256, size=(8, 300))
    true = np.linalg.svd(faces - faces.mean(axis=0), full_matrices=False)[2][:7]
    assert np.allclose(np.abs(PixelEigenfaces(faces).basis @ true.T), np.eye(7))


def test_a_site_with_too_many_scores_to_hold_gets_the_same_rates():
    people = [str(number) for number in range(1000)]
    scores = np.random.default_rng(0).standard_normal((1000, 1000)) + 4 * np.eye(1000)
    strangers = np.where(np.eye(1000), -np.inf, scores)
    ranked = np.sort(strangers, axis=None)[::-1]
    comparisons = Comparisons(people, people, iter(scores), 1000)
    assert comparisons.threshold() == ranked[99]
    assert abs(comparisons.threshold(0.5)) < 0.01
    assert comparisons.rank_1().hits == (scores.argmax(axis=1) == np.arange(1000)).sum()
    within = comparisons.false_matches(set(people[:500]), set(people[:500]))
    assert within == Share((strangers[:500, :500] > ranked[99]).sum(), 500 * 499)
