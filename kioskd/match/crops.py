"""A sample as it is stored and sent: an upright JPEG of the face, from which any model can start.

The framing is part of the stored format, so it does not depend on a model.
"""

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
JPEG_QUALITY = 92


def cut_crop(image: Image, face: Face) -> bytes:
    scale, centre = fit_similarity(load_landmarks().mean, as_shape(face.points))
    crop = cut_upright(image, centre, scale / CROP_FACE_PX, CROP_PX)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", crop, options)[1].tobytes()


def embed_crop(matcher: Matcher, crop: bytes) -> Vector:
    image = read_photo(crop, max_pixels=CROP_PX**2)
    if image.shape[:2] != (CROP_PX, CROP_PX):
        raise KioskdError("bad_photo", f"A face crop must be {CROP_PX} pixels square.")
    middle = (CROP_PX - 1) / 2
    shape = load_landmarks().fit(Pyramid(image), complex(middle, middle), CROP_FACE_PX)
    face = Face(Box.square(middle, middle, CROP_FACE_PX), np.inf, as_points(shape))
    vector = matcher.embed(image, face)
    if vector is None:
        raise KioskdError("no_face", "What was found does not look enough like a face.")
    return vector
