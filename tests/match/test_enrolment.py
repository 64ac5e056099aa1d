from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from kioskd.access.enrolment import (
    CAMERA_SAMPLES,
    CameraEnrolment,
    DoubtfulFacesError,
    sample_photos,
)
from kioskd.access.quality import weakness
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.lab.simulation.scene import with_noise
from kioskd.lab.simulation.visits import lobby, photos, visit
from kioskd.match.crops import CROP_PX, side_by_side
from kioskd.match.matcher import load_matcher
from kioskd.store.enrolling import join_samples

MATCHER = load_matcher()
POOR = {
    "no_face": lambda photo: lobby(),
    "several_faces": lambda photo: np.hstack([photo, photos(2, 1)[0]]),
    "too_small": lambda photo: cv2.resize(
        photo, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA
    ),
    "too_dark": lambda photo: photo // 8,
    "blurred": lambda photo: with_noise(
        cv2.GaussianBlur(photo, (0, 0), 6), np.random.default_rng(0), levels=4
    ),
}


def labelled(images):
    return [(f"{n}.png", cv2.imencode(".png", each)[1].tobytes()) for n, each in enumerate(images)]


def refusal_of(pictures, known=None):
    with pytest.raises(KioskdError) as refusal:
        sample_photos(MATCHER, pictures, known)
    return refusal.value


@pytest.mark.parametrize("code", POOR)
def test_a_poor_photo_is_refused_with_the_reason(code):
    assert refusal_of(labelled([POOR[code](photos(1, 1)[0])])).code == code


def test_a_face_turned_away_is_refused(shared):
    paths = sorted((shared / "data/train/web-faces").rglob("*.jpg"))[:150]
    finder = FaceFinder(min_face_px=32)
    faces = {path: face for path in paths for face in finder.find(cv2.imread(str(path)))[:1]}
    turn = {path: abs(face.turn) for path, face in faces.items() if face.box.width > 70}
    assert refusal_of([("photo", max(turn, key=turn.get))]).code == "turned_away"


def test_good_photos_are_kept_and_the_poor_one_is_named():
    sampled = sample_photos(MATCHER, labelled([*photos(1, 2), lobby()]))
    assert len(sampled.samples) == 2 and sampled.skipped == ["2.png: No face was found."]


def samples_of(images):
    return sample_photos(MATCHER, labelled(images)).samples


def test_somebody_elses_photo_is_set_aside_and_named_and_the_rest_are_kept():
    sampled = sample_photos(MATCHER, labelled([*photos(2, 1), *photos(1, 3)]))
    assert len(sampled.samples) == 3 and sampled.skipped[0].startswith("0.png: This may not be")
    assert [each.crop for each in sampled.doubtful] == [samples_of(photos(2, 1))[0].crop]


def test_two_people_in_equal_numbers_are_refused():
    assert refusal_of(labelled([*photos(1, 2), *photos(2, 2)])).code == "different_people"


def test_added_photos_must_each_match_and_cannot_vouch_for_each_other():
    known = np.array([each.vector for each in samples_of(photos(1))])
    refusal = refusal_of(labelled(photos(2, 2)), known)
    assert refusal.code == "different_people" and len(refusal.samples) == 2
    sampled = sample_photos(MATCHER, labelled([*photos(1, 1, seed=5), *photos(2, 3)]), known)
    assert (len(sampled.samples), len(sampled.doubtful)) == (1, 3)


def test_doubtful_samples_join_a_person_only_once_someone_has_confirmed_them():
    known, new = samples_of(photos(1, 2)), samples_of(photos(2, 1))
    templates = SimpleNamespace(matcher=MATCHER, samples=lambda _: known, look_alikes=lambda *_: [])
    with pytest.raises(DoubtfulFacesError) as refusal:
        join_samples(templates, "ada", new, replace=False)
    joined = join_samples(templates, "ada", refusal.value.samples, replace=False, confirmed=True)
    assert len(joined.faces.crops) == 3
    mixed = join_samples(templates, "ada", [*samples_of(photos(1, 1, seed=5)), *new], replace=False)
    assert len(mixed.faces.crops) == 3 and [each.crop for each in mixed.doubtful] == [new[0].crop]


def test_both_faces_can_be_shown_in_one_picture():
    known, new = ([each.crop for each in samples_of(photos(n, n))] for n in (3, 1))
    sheet = cv2.imdecode(np.frombuffer(side_by_side(known, new), np.uint8), cv2.IMREAD_COLOR)
    assert sheet.shape == (2 * CROP_PX, 3 * CROP_PX, 3)


def test_a_directory_thumbnail_enrols_and_a_dim_or_soft_enrolment_is_flagged():
    (photo,) = photos(1, 1)
    thumbnail = cv2.resize(photo[60:410, 25:375], (96, 96), interpolation=cv2.INTER_AREA)
    assert samples_of([thumbnail])
    blurred = cv2.GaussianBlur(photo, (0, 0), 3.6)
    good, soft, dim = (samples_of([each])[0].crop for each in (photo, blurred, photo // 4))
    assert weakness([soft, dim]) == "dim or small or soft"
    assert weakness([dim, good]) is None


def test_the_camera_starts_again_when_another_person_steps_in():
    enrolment, finder, progress = CameraEnrolment(MATCHER), FaceFinder(), []
    for tick, frame in enumerate([*visit(1, 1, fps=3), *visit(2, 20, fps=3)]):
        enrolment.offer(frame, finder.find(frame), tick / 3)
        progress.append(len(enrolment.samples))
    assert progress[:4] == [1, 2, 3, 3] or progress[:4] == [1, 2, 3, 1]
    assert 1 in progress[3:] and progress[-1] == CAMERA_SAMPLES
