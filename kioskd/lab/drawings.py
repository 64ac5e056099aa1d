"""A folder of photos with their faces marked."""

from collections import Counter
from pathlib import Path

import cv2

from kioskd.arrays import Image
from kioskd.detect.drawing import draw_faces
from kioskd.detect.face import Face
from kioskd.lab.stage_sheet import StageSheet
from kioskd.match.gallery import Match


class Drawings:
    """Each name has a suffix, so drawing into the photos' own folder replaces none of them."""

    def __init__(self, folder: Path, with_stages: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._sheet = StageSheet() if with_stages else None
        self._uses: Counter[str] = Counter()

    def save(self, stem: str, image: Image, faces: list[Face], matches: list[Match] | None) -> None:
        self._uses[stem] += 1
        repeat = f"-{self._uses[stem]}" if self._uses[stem] > 1 else ""
        names = [match.person for match in matches or ()]
        pictures = {"faces": draw_faces(image, faces, names)}
        if self._sheet:
            pictures["stages"] = self._sheet.draw(image, pictures["faces"], faces)
        for kind, picture in pictures.items():
            path = self._folder / f"{stem}.{kind}{repeat}.jpg"
            path.write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
