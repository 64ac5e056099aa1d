"""Boxes, eyes and names on a copy of the picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from kioskd.arrays import Image
from kioskd.detect.face import Face

NAMED, UNNAMED, EYE = (90, 210, 60), (40, 170, 255), (255, 220, 60)
Colour = tuple[int, int, int]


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
            size_px = max(width // 8, 12)
            label(drawn, names[index] or "unknown", (x, y - size_px * 4 // 3), size_px, colour)
    return drawn


def label(image: Image, text: str, corner: tuple[int, int], size_px: int, colour: Colour) -> None:
    """Dark text on a tag, in place. Pillow draws it, since OpenCV's fonts hold only ASCII."""
    try:
        font: ImageFont.FreeTypeFont | ImageFont.ImageFont
        font = ImageFont.truetype("DejaVuSans.ttf", size_px)
    except OSError:
        font = ImageFont.load_default(size_px)
    tag = Pillow.new("RGB", (int(font.getlength(text)) + size_px // 2, size_px * 4 // 3), colour)
    ImageDraw.Draw(tag).text((size_px // 4, size_px // 12), text, "black", font)
    x = max(min(corner[0], image.shape[1] - tag.width), 0)
    y = max(min(corner[1], image.shape[0] - tag.height), 0)
    place = image[y : y + tag.height, x : x + tag.width]
    place[:] = np.asarray(tag)[: place.shape[0], : place.shape[1]]
