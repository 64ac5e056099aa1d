"""The generated people whom the demo shows."""

import cv2

from kioskd.lab.simulation.visits import photos

ADA, BEN, STRANGER = 7, 0, 5
PASSERS_BY = [ADA, 1, 2, 3, 4, 6, 8, 9, 10, 11]
ENROLLED = {"ada": ADA, "ben": BEN}


def photo_files(name: str) -> list[bytes]:
    return [cv2.imencode(".jpg", photo)[1].tobytes() for photo in photos(ENROLLED[name])]
