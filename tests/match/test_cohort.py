"""The shortlist must find the crowd that a search of the whole cohort would."""

import cv2
import numpy as np

from kioskd.detect.finder import FaceFinder
from kioskd.imaging.linear import Linear
from kioskd.match.channels import PLACES
from kioskd.match.cohort import Cohort
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.eigenspace import CROWD, Eigenspace
from kioskd.tables import SHIPPED_MODELS, Tables


def test_real_faces_are_as_crowded_as_by_the_whole_cohort(shared):
    matcher, finder = Eigenfaces(), FaceFinder(min_face_px=60)
    images = [cv2.imread(str(p)) for p in sorted(shared.glob("data/train/muct/*/*.jpg"))[::20]]
    looks = [matcher.embed(image, face) for image in images for face in finder.find(image)]
    vectors = np.array([look for look in looks if look is not None])
    whole = Eigenspace.load(Tables(SHIPPED_MODELS / "eigenfaces.npz"), len(PLACES)).cohort
    missed = np.sort(whole(vectors))[:, -CROWD:].mean(axis=1) - matcher.crowding(vectors)
    assert len(missed) > 100 and abs(missed).max() < matcher.calibration.tail / 4


def test_a_cohort_smaller_than_the_shortlist_is_read_whole():
    cohort = Cohort(Linear.quantised(np.eye(3, dtype=np.float32)), np.array([0]), crowd=2)
    assert np.allclose(cohort.crowding(np.array([[0, 0.6, 0.8]], np.float32)), 0.7, atol=1e-3)
