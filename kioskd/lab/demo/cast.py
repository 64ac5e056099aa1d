"""The generated people whom the demo shows."""

import cv2

from kioskd.lab.simulation.visits import photos

ENROLLED = {"ada": 7, "ben": 0}
STRANGER = 5


def photo_files(name: str) -> list[bytes]:
    return [cv2.imencode(".jpg", photo)[1].tobytes() for photo in photos(ENROLLED[name])]
