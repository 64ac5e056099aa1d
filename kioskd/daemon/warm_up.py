"""Runs every stage once before the door is ready, on a sketch of the average face.

A kernel that compiled at the first visitor would stall the loop until the watchdog killed it.
"""

from contextlib import suppress
from random import Random

import cv2
import numpy as np

from kioskd.arrays import Image
from kioskd.detect.face import BROWS, LEFT_EYE, MOUTH, RIGHT_EYE, Box, Face
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import as_points
from kioskd.liveness.borders import straightest_line
from kioskd.liveness.check import Liveness, Terms
from kioskd.match.covering import covering
from kioskd.match.crops import cut_crop, embed_crop
from kioskd.match.matcher import Matcher

SIDE_PX, FACE_PX = 240, 100


def warm_up(finder: FaceFinder, matcher: Matcher) -> None:
    finder.warm_up()
    shape = FACE_PX * finder.landmarks.mean + SIDE_PX / 2 * (1 + 1j)
    face = Face(Box.square(SIDE_PX / 2, SIDE_PX / 2, FACE_PX), 0, as_points(shape))
    image, liveness = _sketch(face), Liveness("passive", Random())
    liveness.see(np.full_like(image, 90), [], 0)
    check = liveness.begin(0)
    for at_s in (1, 1.2):
        liveness.see(image, [face], at_s)
        check.observe(image, face, at_s, Terms())
    straightest_line(np.ones((9, 9), np.uint8), 9, 0, 1)
    matcher.embed(image, face)
    covering(image, face)
    with suppress(KioskdError):  # A matcher may not take a sketch for a face.
        embed_crop(matcher, cut_crop(image, face))


def _sketch(face: Face) -> Image:
    image, points = np.full((SIDE_PX, SIDE_PX, 3), 90, np.uint8), face.points.astype(np.int32)
    cv2.circle(image, (SIDE_PX // 2, SIDE_PX // 2), FACE_PX // 2, (170, 170, 170), cv2.FILLED)
    cv2.polylines(image, np.split(points[BROWS], 2), False, (90, 90, 90), 3)
    cv2.fillPoly(image, [points[LEFT_EYE], points[RIGHT_EYE], points[MOUTH]], (70, 70, 70))
    return cv2.GaussianBlur(image, (0, 0), 3)
