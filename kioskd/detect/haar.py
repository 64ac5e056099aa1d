"""Haar-like face and eye detection, through OpenCV's cascades."""

import threading
from itertools import permutations

import cv2
import cv2.data
import numpy as np

from kioskd.arrays import Array, Grey
from kioskd.imaging.pyramid import Pyramid

FACE_WINDOW_PX = 20
EYE_WINDOW_PX = 20
EYE_BOX_FACES = 0.25  # An eye's box, in face widths.
# Eyes are small, so searching for them costs ten times as much as for faces of the same size.
EYES_FROM_SMALLEST_FACES = 1.7
FACE_STEP, EYE_STEP = 1.3, 1.7
EYE_DISTANCE_FACES = 0.39
EYES_ABOVE_CENTRE_FACES = 0.17
# What a find adds to the landmark check's score. A covered face needs the most help there.
FACE_SCORE = 4.0
EYE_PAIR_SCORE = 24.0


class Haar:
    def __init__(self) -> None:
        self._faces = cv2.CascadeClassifier(
            cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml"
        )
        self._eyes = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_eye.xml")
        # OpenCV passes over windows of low contrast, such as a dim or backlit face's.
        self._contrast = cv2.createCLAHE(clipLimit=4, tileGridSize=(3, 3))
        self._lock = threading.Lock()  # A classifier keeps its integral image between calls.

    def windows(self, pyramid: Pyramid, min_face_px: float) -> Array:
        """Rows of (x, y, size, score): faces, and the faces that pairs of eyes imply."""
        min_eye_px = min_face_px * EYES_FROM_SMALLEST_FACES * EYE_BOX_FACES
        with self._lock:
            faces = _find(
                self._faces, pyramid, min_face_px / FACE_WINDOW_PX, FACE_STEP, self._contrast
            )
            eyes = _find(self._eyes, pyramid, max(min_eye_px / EYE_WINDOW_PX, 1), EYE_STEP)
        rows = [(centre.real, centre.imag, size, FACE_SCORE) for centre, size in faces]
        for (left, left_size), (right, right_size) in permutations(eyes, 2):
            across = right - left
            size = abs(across) / EYE_DISTANCE_FACES
            level = abs(across.imag) < 0.4 * across.real
            if level and all(
                0.6 < eye / size / EYE_BOX_FACES < 1.7 for eye in (left_size, right_size)
            ):
                centre = left + across * (0.5 + 1j * EYES_ABOVE_CENTRE_FACES / EYE_DISTANCE_FACES)
                rows.append((centre.real, centre.imag, size, EYE_PAIR_SCORE))
        return np.array(rows, np.float32).reshape(-1, 4)


def _find(
    classifier: cv2.CascadeClassifier,
    pyramid: Pyramid,
    shrink: float,
    step: float,
    contrast: cv2.CLAHE | None = None,
) -> list[tuple[complex, float]]:
    if min(pyramid.height, pyramid.width) < shrink * FACE_WINDOW_PX:
        return []
    grey: Grey = pyramid.shrunk(shrink)
    boxes = classifier.detectMultiScale(
        contrast.apply(grey) if contrast else grey, scaleFactor=step, minNeighbors=1
    )
    return [(complex(x + w / 2, y + h / 2) * shrink, w * shrink) for x, y, w, h in boxes]
