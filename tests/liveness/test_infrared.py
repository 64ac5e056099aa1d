"""Infrared, on a simulation in which displays are dark and everything else shows."""

import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation.optics import in_infrared
from kioskd.lab.simulation.scene import Stance, lobby
from kioskd.liveness.infrared import VISITS_TO_ALIGN, Infrared
from tests.support.watching import Watching, elsewhere, finder, lively, look


def door_with_infrared(doorway, mode="passive"):
    return Watching(doorway, mode, infrared=Infrared(FaceFinder(min_face_px=48).find))


def visit(door, colour=None, infrared=None):
    door.check = None
    for frame in colour or lively(count=3):
        door.liveness.see_infrared(in_infrared(frame if infrared is None else infrared), door.now_s)
        verdict = door.see(frame)
    if verdict.live:
        door.check.confirm()
    return verdict


@pytest.mark.parametrize("mode", ["passive", "off"])
def test_a_perfect_video_is_refused_for_having_no_face_in_infrared(mode):
    door = door_with_infrared(lobby(), mode)
    assert visit(door, infrared=lobby()).doubt == "not_in_infrared"
    assert visit(door).live


def test_it_aligns_itself_and_then_wants_the_face_at_the_very_place():
    door, beside = door_with_infrared(lobby()), look(stance=Stance(420 + 200j))
    assert all(visit(door).live for _ in range(VISITS_TO_ALIGN))
    assert visit(door, infrared=beside).doubt == "not_in_infrared"
    assert visit(door, [look(stance=Stance(420 + 200j), eyes_shut=n % 2) for n in range(3)]).live


def test_whoever_holds_the_phone_cannot_lend_it_their_face():
    holder = look(stance=Stance(170 + 150j, 48))
    door, frame = door_with_infrared(lobby()), look(holder, Stance(330 + 200j, 56))
    door.liveness.see_infrared(in_infrared(holder), door.now_s)
    faces = door.liveness.see(frame, finder().find(frame), door.now_s)
    verdict = door.liveness.begin(door.now_s).observe(frame, faces[0], door.now_s, door.terms)
    assert (len(faces), verdict.doubt) == (2, "not_in_infrared")


def test_its_failure_closes_the_door_to_faces():
    door = door_with_infrared(lobby())
    assert visit(door).live
    door.empty(lobby(), 1)
    assert door.verdict_on(lively()).doubt == "camera_fault"


def test_it_does_not_overrule_the_other_cues():
    door = door_with_infrared(lobby())
    for _ in range(VISITS_TO_ALIGN):
        visit(door)
    assert visit(door, lively(elsewhere())).doubt == "held_picture"
    assert not visit(door.empty(lobby(), 6), [look()] * 4).live


def test_a_door_whose_only_camera_is_infrared_needs_no_lit_doorway():
    dark = lobby() // 30
    door = Watching(in_infrared(dark), infrared_only=True).empty(in_infrared(dark), 30)
    assert door.fault is None
    assert not door.verdict_on([in_infrared(look(dark))] * 3).live
    assert door.verdict_on(map(in_infrared, lively(dark))).live


def test_a_colour_camera_is_not_believed_to_be_infrared():
    door = Watching(infrared_only=True)
    assert not door.verdict_on(lively()).live
    assert "has colour" in door.fault
