"""Pictures that are stored turned or squeezed."""

import cv2

from kioskd.arrays import Image

CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(image: Image, clockwise_degrees: int) -> Image:
    return cv2.rotate(image, CLOCKWISE[clockwise_degrees]) if clockwise_degrees else image


def stretched(image: Image, pixel_aspect: float) -> Image:
    """With square pixels. The short side of each grows, so no detail is lost."""
    if pixel_aspect == 1:
        return image
    return cv2.resize(image, None, fx=max(pixel_aspect, 1), fy=max(1 / pixel_aspect, 1))
