from itertools import chain

import cv2
import numpy as np
import pytest

from bench import peers
from bench.recall import recall_at, recall_curve
from kioskd.detect.finder import FaceFinder
from kioskd.detect.skin import Skin
from kioskd.detect.snow import WINDOW_CODES, Snow
from kioskd.imaging.smqt import smqt_codes
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby
from kioskd.tables import SHIPPED_MODELS


def scene(*stances):
    view = lobby()
    for number, stance in enumerate(stances, 1):
        view = draw_person(view, invent_person(number), Pose(0, 0), stance)
    return view


def between_eyes(face):
    return complex(*face.eyes.mean(axis=0))


def test_smqt_marks_what_exceeds_the_mean_whatever_the_gain_and_bias():
    patch = np.array([[9, 0, 0], [0, 9, 9], [0, 0, 0]], np.uint8)
    assert smqt_codes(patch, 1).item() == smqt_codes(20 * patch + 30, 1).item() == 0b1_0000_1001


def test_the_split_scan_keeps_just_the_windows_that_pass_every_split():
    snow = Snow.load(SHIPPED_MODELS / "snow.npz")
    grey = cv2.cvtColor(scene(Stance()), cv2.COLOR_BGR2GRAY)
    codes = smqt_codes(cv2.resize(grey, (96, 72), interpolation=cv2.INTER_AREA), 1)
    windows = np.lib.stride_tricks.sliding_window_view(codes, (WINDOW_CODES,) * 2)[::2, ::2]
    look_ups = snow.weights[np.arange(len(snow.weights)), windows[..., *snow.positions.T]]
    sums = look_ups.cumsum(axis=2)[..., snow.split_ends - 1]
    expected = sums[(sums >= snow.thresholds).all(axis=2), -1]
    assert len(expected) and snow.scan(codes)[1].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "stance",
    [
        Stance(),
        Stance(eye_distance_px=33),
        Stance(320 + 170j, eye_distance_px=150),
        Stance(roll_deg=20),
        Stance(roll_deg=-20),
        Stance(52 + 200j),
    ],
)
def test_a_face_is_found_once_with_its_eyes_in_place(stance):
    (face,) = FaceFinder().find(scene(stance))
    assert abs(between_eyes(face) - stance.between_eyes_px) < 0.1 * stance.eye_distance_px
    assert face.eye_distance_px == pytest.approx(stance.eye_distance_px, rel=0.1)


@pytest.mark.parametrize("image", [lobby(), lobby() * 0, lobby()[:1, :1], lobby()[:3]])
@pytest.mark.parametrize("method", ["snow", "haar", "skin"])
def test_nothing_is_found_where_there_is_no_face(method, image):
    assert FaceFinder(method).find(image) == []


def test_haar_finds_a_dim_face_and_by_its_eyes_a_covered_one():
    finder, covered = FaceFinder("haar"), []
    for number in range(1, 11):
        image = draw_person(lobby(), invent_person(number), Pose(0, 0), Stance())
        image[235:330, 240:400] = 200, 170, 140
        covered.append(finder.find(image))
    (dim,) = finder.find(scene(Stance()) // 5)
    assert len(covered[0]) == 1
    assert sum(map(bool, covered)) >= 8  # The face cascade alone finds one.
    for face in dim, *chain(*covered):
        assert abs(between_eyes(face) - Stance().between_eyes_px) < 10


def test_a_masked_face_is_found_with_its_eyes_in_place():
    covered = scene(Stance())
    covered[225:330, 240:400] = 200, 170, 140
    (face,) = FaceFinder().find(covered)
    assert abs(between_eyes(face) - Stance().between_eyes_px) < 10


def test_threads_find_the_same_faces_in_the_same_order():
    crowd = np.tile(scene(Stance(150 + 200j, 40), Stance(450 + 200j, 60)), (2, 3, 1))
    alone, shared = (FaceFinder(min_face_px=40, threads=n).find(crowd) for n in (1, 3))
    widths = [face.box.width for face in alone]
    assert len(alone) == 12 and widths == sorted(widths, reverse=True)
    assert np.array_equal([face.points for face in alone], [face.points for face in shared])


def test_a_face_is_followed_until_it_has_gone():
    finder = FaceFinder()
    faces = finder.find(scene(Stance()))
    (moved,) = finder.follow(scene(Stance(335 + 205j)), faces)
    assert abs(between_eyes(moved) - (335 + 205j)) < 5
    assert finder.follow(lobby(), faces) == []


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.6, 0.9)])
def test_the_skin_gate_stands_aside_without_colour(tint):
    grey = cv2.cvtColor(scene(Stance()), cv2.COLOR_BGR2GRAY)
    infrared = (grey[..., None] * tint).astype(np.uint8)
    assert Skin(SHIPPED_MODELS / "skin.npz").gate(infrared, 80) is None
    assert len(FaceFinder(skin_gate=True).find(infrared)) == 1


def test_recall_on_fddb(shared):
    curve = recall_curve(shared / "data/test/detection/fddb", peers.kioskd(40))
    assert recall_at(curve, 1) >= 88
