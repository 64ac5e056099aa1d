import numpy as np

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.visits import photos, visit
from kioskd.match.matcher import load_matcher


def test_the_same_number_gives_the_same_pictures():
    assert np.array_equal(list(visit(3, 0.2)), list(visit(3, 0.2)))


def test_generated_people_are_found_and_told_apart():
    finder, matcher = FaceFinder(), load_matcher()

    def vectors(pictures):
        return np.array([matcher.embed(each, finder.find(each)[0]) for each in pictures])

    enrolled = vectors(photos(number, 1)[0] for number in range(12))
    visiting = vectors(next(visit(number)) for number in range(12))
    cosines = visiting @ enrolled.T
    assert cosines.diagonal().min() > cosines[~np.eye(12, dtype=bool)].max() + 0.2
