import cv2
import numpy as np
import pytest

from kioskd.access.enrolment import CAMERA_SAMPLES, CameraEnrolment, sample_photos
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.lab.simulation.visits import lobby, photos, visit
from kioskd.match.matcher import load_matcher

MATCHER = load_matcher()
POOR = {
    "no_face": lambda photo: lobby(),
    "several_faces": lambda photo: np.hstack([photo, photos(2, 1)[0]]),
    "too_small": lambda photo: cv2.resize(
        photo, None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA
    ),
    "too_dark": lambda photo: photo // 8,
    "blurred": lambda photo: cv2.GaussianBlur(photo, (0, 0), 5),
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


def test_somebody_elses_photo_is_named_whether_sent_with_them_or_later():
    refusal = refusal_of(labelled([*photos(1, 3), *photos(2, 1)]))
    assert refusal.code == "different_people" and str(refusal).startswith("3.png:")
    known = np.array([each.vector for each in sample_photos(MATCHER, labelled(photos(1))).samples])
    assert refusal_of(labelled(photos(2, 2)), known).code == "different_people"
    assert sample_photos(MATCHER, labelled(photos(1, 2, seed=5)), known).samples


def test_the_camera_starts_again_when_another_person_steps_in():
    enrolment, finder, progress = CameraEnrolment(MATCHER), FaceFinder(), []
    for tick, frame in enumerate([*visit(1, 1, fps=3), *visit(2, 20, fps=3)]):
        enrolment.offer(frame, finder.find(frame), tick / 3)
        progress.append(len(enrolment.samples))
    assert progress[:4] == [1, 2, 3, 3] or progress[:4] == [1, 2, 3, 1]
    assert 1 in progress[3:] and progress[-1] == CAMERA_SAMPLES
