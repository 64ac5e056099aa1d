"""What the learned channel sees: a small upright grey face, with the light taken out two ways."""

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.match.warp import UPRIGHT_FACES, UPRIGHT_PX, Upright

WIDTH_PX, HEIGHT_PX = 48, 56  # Hair and background stay outside, since they change by the day.
FACE_PX = 54
PLANES = 2
INNER = slice(10, -8), slice(8, -8)
NOISE = 0.05  # Of a grey level's logarithm. Fainter detail is not amplified.


def portrait_in(face: Upright) -> Array:
    zoom = UPRIGHT_PX / UPRIGHT_FACES / FACE_PX
    left, top = (round((UPRIGHT_PX - zoom * side) / 2) for side in (WIDTH_PX, HEIGHT_PX))
    smooth = cv2.GaussianBlur(face.grey[top:-top, left:-left], (3, 3), 0)
    return cv2.resize(smooth, (WIDTH_PX, HEIGHT_PX))


def planes(portrait: Array) -> Array:
    """The portrait standardised as a whole, and by its local contrast."""
    mean, deviation = (each.item() for each in cv2.meanStdDev(portrait[INNER]))
    logs = cv2.log(portrait + (0.1 * mean + 1))
    detail = logs - cv2.blur(logs, (7, 7))
    contrast = cv2.sqrt(cv2.blur(detail * detail, (13, 13)) + NOISE**2)
    return cv2.merge([np.clip((portrait - mean) / (deviation + 2), -3, 3), detail / contrast])
