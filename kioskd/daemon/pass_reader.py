"""Finds a visitor's QR pass in the camera's picture."""

import math

import cv2

from kioskd.access.passes import is_code
from kioskd.arrays import Grey, Image

SCAN_EVERY_S = 0.3
SCAN_AFTER_CHANGE_S = 3  # A phone that has come to rest may still need its exposure to settle.
CHANGE_LEVELS = 16
THUMBNAIL = (32, 24)
MAX_WIDTH_PX = 960
SHOWN_AGAIN_AFTER_S = 3


class PassReader:
    """A still scene is not searched, so that an expected visitor costs an idle door nothing."""

    def __init__(self) -> None:
        self._detectors = cv2.QRCodeDetectorAruco(), cv2.QRCodeDetector()
        self._scene: Grey | None = None
        self._looked_s = self._changed_s = self._seen_s = -math.inf
        self._seen = ""

    def is_due(self, now_s: float) -> bool:
        if due := now_s - self._looked_s >= SCAN_EVERY_S:
            self._looked_s = now_s
        return due

    def read(self, image: Image, now_s: float) -> str | None:
        """Each showing is returned once, however long it lasts."""
        scene = cv2.resize(image[::4, ::4, 1], THUMBNAIL, interpolation=cv2.INTER_AREA)
        if self._scene is None or cv2.norm(scene, self._scene, cv2.NORM_INF) > CHANGE_LEVELS:
            self._scene, self._changed_s = scene, now_s
        if now_s - self._changed_s > SCAN_AFTER_CHANGE_S:
            if self._seen_s >= self._changed_s:  # It has been left in view.
                self._seen_s = now_s
            return None
        if not (code := self.decode(image)):
            return None
        is_new = code != self._seen or now_s - self._seen_s > SHOWN_AGAIN_AFTER_S
        self._seen, self._seen_s = code, now_s
        return code if is_new else None

    def decode(self, image: Image) -> str | None:
        """Any other QR code, such as a poster's, is nothing to a door."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        if (scale := MAX_WIDTH_PX / grey.shape[1]) < 1:
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for detector in self._detectors:
            try:
                text, corners, _ = detector.detectAndDecode(grey)
            except (cv2.error, UnicodeDecodeError):  # It asserts on some shapes that it finds.
                continue
            if text or corners is None:  # The slower one is for a code that was seen but not read.
                return text if is_code(text) else None
        return None
