"""Detectors behind one call: a colour frame in, rows of centre x, centre y, width and score out.

A peer gets the frame shrunk until the smallest face fills its window, which is its fastest use.
"""

import importlib.util
from pathlib import Path

import cv2
import numpy as np

from bench.common import YUNET
from kioskd.detect.finder import FaceFinder

YUNET_FACE_PX = 20
LBP_CASCADE = Path("/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml")


def kioskd(min_face_px, method="snow"):
    finder = FaceFinder(method, min_face_px)
    return lambda image: [(*f.box.centre, f.box.width, f.score) for f in finder.find(image)]


def yunet_faces(min_face_px, least_score):
    """YuNet's own rows, with their five points, in the frame's pixels."""
    network = cv2.FaceDetectorYN.create(str(YUNET), "", (160, 120), least_score)
    shrink = min_face_px / YUNET_FACE_PX

    def detect(image):
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink)
        if network.getInputSize() != small.shape[1::-1]:
            network.setInputSize(small.shape[1::-1])
        rows = network.detect(small)[1]
        return [] if rows is None else rows * np.append(np.full(14, shrink), 1).astype(np.float32)

    return detect


def yunet(min_face_px, least_score=0.6):
    detect = yunet_faces(min_face_px, least_score)
    return lambda image: [
        (x + w / 2, y + h / 2, w, rest[-1]) for x, y, w, h, *rest in detect(image)
    ]


def cascade(path, min_face_px):
    classifier = cv2.CascadeClassifier(str(path))
    shrink = min_face_px / classifier.getOriginalWindowSize()[0]

    def detect(image):
        grey = cv2.resize(
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, fx=1 / shrink, fy=1 / shrink
        )
        boxes, votes = classifier.detectMultiScale2(grey, 1.1, 2)
        return [
            ((x + w / 2) * shrink, (y + h / 2) * shrink, w * shrink, vote)
            for (x, y, w, h), vote in zip(boxes, votes, strict=True)
        ]

    return detect


def dlib_hog(min_face_px):
    import dlib

    detector, shrink = dlib.get_frontal_face_detector(), min_face_px / 80

    def detect(image):
        grey = cv2.resize(
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, fx=1 / shrink, fy=1 / shrink
        )
        boxes, scores, _ = detector.run(grey, 0, -0.5)
        return [
            (box.center().x * shrink, box.center().y * shrink, box.width() * shrink, score)
            for box, score in zip(boxes, scores, strict=True)
        ]

    return detect


def installed_peers(min_face_px):
    haar = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
    peers = {"YuNet": yunet(min_face_px), "Haar cascade": cascade(haar, min_face_px)}
    if LBP_CASCADE.exists():  # From Debian's opencv-data.
        peers["LBP cascade"] = cascade(LBP_CASCADE, min_face_px)
    if importlib.util.find_spec("dlib"):
        peers["dlib HOG"] = dlib_hog(min_face_px)
    return peers
