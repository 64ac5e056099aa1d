"""One picture of every step from a photo to its eigenfaces."""

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.drawing import label
from kioskd.detect.face import Face
from kioskd.detect.skin import Skin
from kioskd.imaging.roberts import roberts_cross
from kioskd.imaging.smqt import smqt_codes
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.tables import SHIPPED_MODELS

TILE_PX = 384
MOST_FACES = 6
PAPER = (240, 240, 240)


class StageSheet:
    def __init__(self) -> None:
        self._skin = Skin(SHIPPED_MODELS / "skin.npz")
        self._eigenfaces = Eigenfaces()

    def draw(self, image: Image, drawn: Image, faces: list[Face]) -> Image:
        """A row for the whole photo, then one for each of the largest faces."""
        small = _fitted(image, cv2.INTER_AREA)
        grey = np.pad(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), 1, "edge")
        whole = {
            "Faces": _fitted(drawn, cv2.INTER_AREA),
            "SMQT codes": (smqt_codes(grey, 1) >> 1).astype(np.uint8),
            "Skin mask": self._skin.mask(small),
        }
        rows = [whole, *(self._steps(image, face) for face in faces[:MOST_FACES])]
        return np.vstack([np.hstack([_tile(*each) for each in row.items()]) for row in rows])

    def _steps(self, image: Image, face: Face) -> dict[str, Array]:
        warped = self._eigenfaces.warp(image, face)
        steps = {
            "Warped to the mean shape": warped,
            "Roberts edges": np.sqrt(roberts_cross(warped)[2]),
            "Rebuilt from eigenfaces": self._eigenfaces.face_space.reconstruct(warped),
        }
        return {title: _fitted(as_grey(step), cv2.INTER_CUBIC) for title, step in steps.items()}


def as_grey(values: Array) -> Array:
    """Stretched from black to white."""
    return cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def _fitted(picture: Array, interpolation: int) -> Array:
    height, width = (max(side * TILE_PX // max(picture.shape[:2]), 1) for side in picture.shape[:2])
    return cv2.resize(picture, (width, height), interpolation=interpolation)


def _tile(title: str, picture: Array) -> Image:
    top, margin = 28, 6
    tile = np.full((top + len(picture) + margin, TILE_PX + 2 * margin, 3), PAPER, np.uint8)
    tile[top:-margin, margin : margin + picture.shape[1]] = np.atleast_3d(picture)
    label(tile, title, (margin, 5), 15, PAPER)
    return tile
