"""Boxes, eyes and names on a copy of the picture."""

from collections.abc import Sequence

import cv2

from kioskd.arrays import Image
from kioskd.detect.face import Face

NAMED, UNNAMED, EYE = (90, 210, 60), (40, 170, 255), (255, 220, 60)


def draw_faces(
    image: Image, faces: Sequence[Face], names: Sequence[str | None] | None = None
) -> Image:
    """With `names`, a face whose name is None is labelled unknown."""
    drawn = image.copy()
    for index, face in enumerate(faces):
        x, y, width, height = (round(value) for value in face.box)
        colour = NAMED if names and names[index] else UNNAMED
        line_px = max(round(width / 80), 1)
        cv2.rectangle(drawn, (x, y), (x + width, y + height), colour, line_px)
        for eye_x, eye_y in face.eyes:
            cv2.circle(drawn, (round(eye_x), round(eye_y)), line_px + 1, EYE, cv2.FILLED)
        if names:
            corner = max(x, 0), max(y - 4 * line_px, 14 * line_px)
            label, font = names[index] or "unknown", cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(drawn, label, corner, font, line_px / 2, colour, line_px, cv2.LINE_AA)
    return drawn
