"""Areas in which faces do not count: a street, a poster, a reception desk.

The pixels stay. Painted over, they would be a part of the doorway that no screen could hide.
"""

from collections.abc import Sequence
from typing import Any

from kioskd.arrays import Image
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.settings import Area


class IgnoringFinder(FaceFinder):
    def __init__(self, areas: Sequence[Area], *finder_arguments: Any) -> None:
        super().__init__(*finder_arguments)
        self._areas = areas

    def find(self, image: Image) -> list[Face]:
        return outside(self._areas, image, super().find(image))

    def follow(self, image: Image, faces: Sequence[Face]) -> list[Face]:
        return outside(self._areas, image, super().follow(image, faces))


def outside(areas: Sequence[Area], image: Image, faces: list[Face]) -> list[Face]:
    def is_ignored(face: Face) -> bool:
        x, y = face.box.centre[0] / image.shape[1], face.box.centre[1] / image.shape[0]
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in areas)

    return [face for face in faces if not is_ignored(face)]
