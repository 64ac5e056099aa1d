"""Posters, portraits and printed shirts, through the door's whole decision."""

from functools import cache

import cv2
import numpy as np
import pytest

from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby, with_noise
from kioskd.lab.simulation.visits import photos
from tests.support.replays import decisions_on
from tests.support.watching import VISITOR, finder, look, wall

FPS = 5
ASIDE = 450 + 200j


@cache
def with_poster(width_px):
    portrait = photos(3, 1)[0]
    box = finder().find(portrait)[0].box
    side = round(1.5 * box.width)
    poster = cv2.getRectSubPix(portrait, (side, side), box.centre)
    poster = cv2.resize(poster, (side := round(1.5 * width_px), side), interpolation=cv2.INTER_AREA)
    doorway = lobby().copy()
    doorway[40 : 40 + side, 10 : 10 + side] = poster
    return doorway


def visiting(backdrop, seconds=1.6):
    for index in range(round(seconds * FPS)):
        stance = Stance(ASIDE + 3 * np.sin(index), 54)
        yield look(backdrop, stance, eyes_shut=index % 3 == 1)


def decided(doorway, empty_s, frames=()):
    rng = np.random.default_rng(0)
    shown = [with_noise(each, rng, 6) for each in [doorway] * round(empty_s * FPS) + list(frames)]
    return [each.reason for _, each in decisions_on(shown, FPS, photos(VISITOR, 2))]


@pytest.mark.parametrize("width_px", [68, 165])
def test_a_portrait_on_the_wall_hides_neither_the_scene_from_the_door_nor_a_visitor(width_px):
    doorway = with_poster(width_px)
    assert finder().find(doorway) or width_px < 80
    assert decided(doorway, 1.6, visiting(doorway)) == ["match"]
    assert decided(doorway, 1.6, visiting(wall())) == ["held_picture"]


def test_a_poster_logs_nothing_at_an_empty_door():
    assert finder().find(with_poster(95))
    assert decided(with_poster(95), 9) == []


def test_a_larger_face_on_a_shirt_neither_hides_its_wearer_nor_is_logged():
    def wearing(index):
        sway = 3 * np.sin(index)
        frame = look(stance=Stance(320 + 110j + sway, 46), eyes_shut=index % 3 == 1)
        return draw_person(frame, invent_person(3), Pose(), Stance(320 + 350j + sway, 54))

    assert len(finder().find(wearing(0))) == 2
    assert decided(lobby(), 1.2, map(wearing, range(12))) == ["match"]
