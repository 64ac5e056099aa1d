import random

import cv2
import numpy as np

from kioskd.access.passes import PREFIX, is_code
from kioskd.daemon.pass_reader import PassReader
from kioskd.fleet.visitors import qr_png

CODE = PREFIX + "MFRGGZDFMZTWQ2LKNNWG23TP"


def shown(text, rng, damaged=False):
    """Held up at some size and tilt, a little out of focus, before a noisy camera."""
    qr = cv2.imdecode(np.frombuffer(qr_png(text), np.uint8), cv2.IMREAD_COLOR)
    for _ in range(rng.integers(1, 8) if damaged else 0):
        (x, y), side = rng.integers(0, len(qr), 2), rng.integers(10, 120)
        qr[y : y + side, x : x + side] = rng.choice([0, 255])
    square = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = np.roll(square, rng.integers(4), 0) * rng.uniform(180, 320) + rng.uniform(
        100, 125, (4, 2)
    )
    warp = cv2.getPerspectiveTransform(square * len(qr), np.float32(corners))
    frame = cv2.GaussianBlur(
        cv2.warpPerspective(qr, warp, (640, 480), borderValue=(90,) * 3), (0, 0), 1
    )
    return np.uint8(np.clip(frame * 0.7 + 30 + rng.normal(0, 4, (480, 640, 1)), 0, 255))


def test_a_pass_is_read_as_it_is_held_and_damage_never_makes_another():
    rng, reader = np.random.default_rng(5), PassReader()
    assert [reader.decode(shown(CODE, rng)) for _ in range(15)].count(CODE) >= 14
    assert {reader.decode(shown(CODE, rng, damaged=True)) for _ in range(25)} == {CODE, None}
    assert reader.decode(shown("https://poster.example/", rng)) is None


def test_only_the_exact_form_is_a_code():
    rng = random.Random(5)
    for _ in range(500):
        at, stray = rng.randrange(len(CODE) + 1), rng.choice("\n\0 a1'%٣")
        assert not is_code(CODE[:at] + stray + CODE[at + rng.randrange(2) :])


def test_a_pass_that_is_left_in_view_opens_once():
    rng, reader = np.random.default_rng(5), PassReader()
    held, gone = shown(CODE, rng), np.full((480, 640, 3), 90, np.uint8)
    frames = [held] * 20 + [gone] * 6 + [held]
    assert [at_s for at_s, frame in enumerate(frames) if reader.read(frame, at_s)] == [0, 26]
