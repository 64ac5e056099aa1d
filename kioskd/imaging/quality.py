"""How well a face is lit and focused."""

import cv2
import numpy as np

from kioskd.arrays import Grey, Image

Region = tuple[float, float, float, float]  # x, y, width, height
MEASURED_PX = 64


def brightness(image: Image, box: Region) -> float:
    """The level, to 255, of the brighter parts, which depends less on complexion than the mean."""
    return float(np.percentile(_middle(image, box), 90))


def sharpness(image: Image, box: Region) -> float:
    """The share of the edges that a slight blur would remove. It is near 0.4 for a sharp face.

    The worse of the two directions counts, since movement smears only one.
    """
    grey = _middle(image, box).astype(np.float32)
    blurred = cv2.GaussianBlur(grey, (0, 0), 1)
    kept = (
        (np.square(np.diff(blurred, axis=axis)).sum() + 1)
        / (np.square(np.diff(grey, axis=axis)).sum() + 1)
        for axis in (0, 1)
    )
    return float(1 - max(kept) ** 0.5)


def _middle(image: Image, box: Region) -> Grey:
    """The box without its rim, which holds background."""
    x, y, width, height = box
    size = max(round(0.75 * width), 1), max(round(0.75 * height), 1)
    middle = cv2.getRectSubPix(image, size, (x + width / 2, y + height / 2))
    small = cv2.resize(middle, (MEASURED_PX, MEASURED_PX), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
