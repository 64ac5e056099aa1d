"""A camera that is turned, mirrored or squeezed, or that sees more than the doorway."""

import struct
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from kioskd.access.enrolment import CameraEnrolment, sample_photos
from kioskd.daemon.doctor import sight
from kioskd.daemon.pipeline import finder_for
from kioskd.daemon.replay import replay
from kioskd.daemon.settings import Settings
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.mounting import Mounted, as_mounted
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.hardware.cameras.settings import CameraSettings
from kioskd.imaging.orientation import turned
from kioskd.lab.simulation import visits
from kioskd.match.matcher import load_matcher
from kioskd.store.state import Store
from kioskd.validation import checked

PORTRAIT = next(visits.visit(1))
HALF_WIDTH = cv2.resize(PORTRAIT, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)


def first_frame(path, **settings):
    with closing(choose_source(CameraSettings(source=str(path), **settings))) as source:
        source.open()
        return source.read()


def test_rotation_is_clockwise_and_the_mirror_is_undone_afterwards(tmp_path):
    stored = np.zeros((20, 40, 3), np.uint8)
    stored[0, 0] = 255
    cv2.imwrite(str(tmp_path / "1.png"), stored)
    corners = {
        (90, False): [0, 19],
        (180, False): [19, 39],
        (270, False): [39, 0],
        (90, True): [0, 0],
    }
    for (rotation, mirrored), corner in corners.items():
        image = first_frame(tmp_path, rotation=rotation, mirrored=mirrored)
        assert np.argwhere(image[..., 0]).tolist() == [corner]


def tagged_video(path, across, down):
    """An MP4 whose sample description has a `pasp` box, which OpenCV cannot write."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 15, HALF_WIDTH.shape[1::-1])
    video.write(HALF_WIDTH)
    video.release()
    data = bytearray(path.read_bytes())
    at = data.rindex(b"btrt")  # Nothing needs this box, which is long enough to stand in.
    data[at : at + 12] = b"pasp" + struct.pack(">II", across, down)
    path.write_bytes(data)
    return path


def test_a_streams_own_pixel_aspect_is_honoured_unless_the_settings_overrule_it(tmp_path):
    video = tagged_video(tmp_path / "visit.mp4", 2, 1)
    assert next(recorded_frames(video))[1].shape == PORTRAIT.shape
    assert first_frame(video).shape == first_frame(video, pixel_aspect=2).shape == PORTRAIT.shape
    assert first_frame(video, pixel_aspect=1).shape == HALF_WIDTH.shape


def test_replay_sees_the_recording_as_the_door_would(tmp_path):
    visits.save_frames([turned(PORTRAIT, 270)], tmp_path / "frames")
    with Store(tmp_path / "state", create=True):
        pass
    faces = []
    for rotation in (0, 90):
        settings = Settings(camera={"rotation": rotation})
        arguments = tmp_path / "frames", tmp_path / "state", settings
        list(replay(*arguments, draw=lambda _, __, found, ___: faces.append(len(found))))
    assert faces == [0, 1]


def test_exposure_reaches_the_camera():
    asked = []
    camera = SimpleNamespace(expose=lambda stops: not asked.append(stops))
    assert Mounted(camera, CameraSettings()).expose(2)
    assert asked == [2]


@pytest.mark.parametrize(
    ("stored", "before"),
    [
        *((turned(PORTRAIT, angle), {}) for angle in (90, 180, 270)),
        (turned(PORTRAIT, 90), {"rotation": 180, "mirrored": True}),
        (HALF_WIDTH, {}),
        (turned(HALF_WIDTH, 90), {"rotation": 270}),
    ],
)
def test_doctor_names_the_setting_that_puts_the_picture_right(stored, before):
    def finding(camera):
        settings = Settings(camera=camera)
        images = [as_mounted(stored, settings.camera)]
        return sight._check_picture(images, FaceFinder(min_face_px=40), settings)

    wrong = finding(before)
    assert wrong.verdict == "FAIL"
    key, value = wrong.fix.removeprefix("Set camera.").removesuffix(".").split(" = ")
    assert finding(before | {key: int(value) if key == "rotation" else value}).verdict == "ok"


def test_enrolment_says_that_the_picture_is_on_its_side():
    sideways = turned(PORTRAIT, 270)
    with pytest.raises(KioskdError, match="on its side: turn it 90° clockwise"):
        sample_photos(load_matcher(), [("a.png", cv2.imencode(".png", sideways)[1].tobytes())])
    enrolment = CameraEnrolment(load_matcher())
    enrolment.offer(next(visits.empty_doorway()), [], 0)
    assert enrolment.askew is None
    enrolment.offer(sideways, [], 5)
    assert str(enrolment.askew) == "on its side"


def test_a_face_in_an_ignored_area_is_neither_found_nor_followed():
    street_and_door = np.hstack([PORTRAIT, PORTRAIT])
    both = finder_for(Settings()).find(street_and_door)
    finder = finder_for(Settings(camera={"ignore": [[0, 0, 0.5, 1]]}))
    assert len(both) == 2
    for faces in (finder.find(street_and_door), finder.follow(street_and_door, both)):
        assert [face.box.x > PORTRAIT.shape[1] for face in faces] == [True]
    everywhere = Settings(camera={"ignore": [[0, 0, 1, 1]]})
    assert "camera.ignore" in sight._check_picture([PORTRAIT], FaceFinder(), everywhere).sentence


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ({"rotation": 45}, "90"),
        ({"ignore": [[0.5, 0, 0.2, 1]]}, "left, top"),
        ({"ignore": [[0, 0, 320, 240]]}, "ignore"),
        ({"source": "rtsp://camera/", "ca_file": "camera.crt"}, "does nothing"),
        ({"source": "http://admin:hunter/2@camera/"}, "%2F"),
    ],
)
def test_a_wrong_setting_is_named(table, named):
    with pytest.raises(KioskdError, match=named) as refusal:
        checked(CameraSettings, table, "bad_settings")
    assert "hunter" not in str(refusal.value)


def test_a_password_may_hold_brackets():
    settings = CameraSettings(source="rtsp://admin:a[b@[::1]:554/door")
    assert settings.source == "rtsp://admin:a%5Bb@[::1]:554/door"
