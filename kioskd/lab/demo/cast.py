"""The generated people whom the demo shows."""

import cv2

from kioskd.lab.simulation.visits import photos

ADA, BEN, STRANGER = 7, 0, 5
ENROLLED = {"ada": ADA, "ben": BEN}


def photo_files(name: str) -> list[bytes]:
    return [cv2.imencode(".jpg", photo)[1].tobytes() for photo in photos(ENROLLED[name])]
