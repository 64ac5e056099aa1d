"""Skin regions, by colour in CIE L*a*b* and YCbCr: a detector, and a gate for the SNoW scan."""

from pathlib import Path

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image
from kioskd.imaging.kernel import kernel
from kioskd.tables import Tables

COLOUR_SPACES = cv2.COLOR_BGR2Lab, cv2.COLOR_BGR2YCrCb
LEVEL_BITS = 6  # Of each channel, in the look-up table.
MASK_FACE_PX = 10  # The smallest face's width in the mask.
LEAST_COLOUR_SPREAD = 2.5
LEAST_SKIN_SHARE = 0.15
REGION_SCORE = 2.0


def chroma(colours: Array) -> Array:
    """BGR rows as (colour space, row, two chroma values). Lightness says little about skin."""
    return np.array(
        [cv2.cvtColor(colours[None], space)[0, :, 1:] for space in COLOUR_SPACES], float
    )


def distances(colours: Array, centres: Array, whiteners: Array) -> Array:
    """How far each colour is from skin, in deviations, in the space where it is further."""
    return np.linalg.norm((chroma(colours) - centres[:, None]) @ whiteners, axis=2).max(axis=0)


class Skin:
    def __init__(self, path: Path) -> None:
        tables = Tables(path)
        centres = tables.array("centres", "float64", len(COLOUR_SPACES), 2)
        whiteners = tables.array("whiteners", "float64", len(COLOUR_SPACES), 2, 2)
        step = 256 >> LEVEL_BITS
        cube = np.indices((1 << LEVEL_BITS,) * 3, np.uint8).transpose(1, 2, 3, 0) * step + step // 2
        is_skin = distances(cube.reshape(-1, 3), centres, whiteners) < tables.number("reach")
        self._table = (255 * is_skin).astype(np.uint8).reshape(cube.shape[:3])

    def mask(self, image: Image) -> Grey:
        return _look_up(image, self._table)

    def gate(self, image: Image, min_face_px: float) -> Grey | None:
        """Where a face may be centred; None for a grey or infrared picture, which cannot say."""
        if _is_monochrome(image):
            return None
        share = cv2.blur(self.mask(_reduced(image, min_face_px)), (MASK_FACE_PX, MASK_FACE_PX))
        return (share > 255 * LEAST_SKIN_SHARE).view(np.uint8)

    def windows(self, image: Image, min_face_px: float) -> Array:
        """Rows of (x, y, size, score): the circles that fit in the regions, holes closed."""
        mask = self.mask(_reduced(image, min_face_px))
        closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(closed, outlines, -1, (255,), cv2.FILLED)
        radii = cv2.distanceTransform(np.pad(closed, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
        on_ridge = radii >= 0.85 * cv2.dilate(radii, np.ones((7, 7), np.uint8))
        y, x = np.nonzero(on_ridge & (radii >= 0.35 * MASK_FACE_PX))
        circles = np.column_stack([x + 0.5, y + 0.5, 2.3 * radii[y, x]])
        circles *= image.shape[1] / mask.shape[1]
        return np.column_stack([circles, np.full(len(x), REGION_SCORE)]).astype(np.float32)


def _reduced(image: Image, min_face_px: float) -> Image:
    height, width = (max(int(side * MASK_FACE_PX / min_face_px), 1) for side in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)


def _is_monochrome(image: Image) -> bool:
    """Whether the colours lie on one line, as they do under any tint."""
    colours = cv2.resize(image, (32, 24), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    _, _, variances = cv2.PCACompute2(colours.astype(np.float32), np.empty(0))
    return bool(variances[1, 0] < LEAST_COLOUR_SPREAD**2)


@kernel
def _look_up(image: Image, table: Array) -> Grey:
    mask = np.empty(image.shape[:2], np.uint8)
    spare = 8 - LEVEL_BITS
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            blue, green, red = image[y, x, 0], image[y, x, 1], image[y, x, 2]
            mask[y, x] = table[blue >> spare, green >> spare, red >> spare]
    return mask
