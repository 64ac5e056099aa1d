"""A sample as it is stored and sent: an upright JPEG of the face, from which any model can start.

The framing is part of the stored format, so it does not depend on a model.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from kioskd.arrays import Image, Vector
from kioskd.detect.face import Box, Face
from kioskd.detect.stages import load_landmarks
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import as_points, as_shape, cut_upright, fit_similarity
from kioskd.imaging.photos import read_photo
from kioskd.imaging.pyramid import Pyramid
from kioskd.match.matcher import Matcher

CROP_PX = 176
CROP_FACE_PX = 112
CROP_BOX = Box.square((CROP_PX - 1) / 2, (CROP_PX - 1) / 2, CROP_FACE_PX)
JPEG_QUALITY = 92


def cut_crop(image: Image, face: Face) -> bytes:
    scale, centre = fit_similarity(load_landmarks().mean, as_shape(face.points))
    crop = cut_upright(image, centre, scale / CROP_FACE_PX, CROP_PX)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", crop, options)[1].tobytes()


def read_crop(crop: bytes) -> Image:
    image = read_photo(crop, max_pixels=CROP_PX**2)
    if image.shape[:2] != (CROP_PX, CROP_PX):
        raise KioskdError("bad_photo", f"A face crop must be {CROP_PX} pixels square.")
    return image


def side_by_side(*rows: Sequence[bytes]) -> bytes:
    """One JPEG, with a row for each set of crops, for someone to compare them."""
    sheet = np.full((len(rows) * CROP_PX, max(map(len, rows)) * CROP_PX, 3), 255, np.uint8)
    for strip, crops in zip(np.split(sheet, len(rows)), rows, strict=True):
        strip[:, : len(crops) * CROP_PX] = np.hstack([read_crop(crop) for crop in crops])
    return cv2.imencode(".jpg", sheet)[1].tobytes()


def embed_crop(matcher: Matcher, crop: bytes) -> Vector:
    image = read_crop(crop)
    shape = load_landmarks().fit(Pyramid(image), complex(*CROP_BOX.centre), CROP_FACE_PX)
    face = Face(CROP_BOX, np.inf, as_points(shape))
    vector = matcher.embed(image, face)
    if vector is None:
        raise KioskdError("no_face", "What was found does not look enough like a face.")
    return vector
