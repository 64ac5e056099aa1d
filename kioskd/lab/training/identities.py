"""The large sets of named faces that the learned channel is trained on, cut to one framing."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image
from kioskd.detect.finder import FaceFinder
from kioskd.detect.stages import Landmarks
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import Shape, as_shape, fit_similarity
from kioskd.imaging.pyramid import Pyramid
from kioskd.lab.training.photos import TrainingFace

log = logging.getLogger(__name__)

CANVAS_PX, CANVAS_FACE_PX = 76, 60
SEARCHED_PX, PADDING_PX, SMALLEST_FACE_PX = 160, 24, 56
FITTED_PHOTOS = 3
BARE_RMFD = re.compile(r"\d+_\d+_([a-z]+)_\d+\.jpg")  # Its other photos wear masks.
FOLDERS = "ids", "c1", "c2", "c3", "fiw", "rof", "ind", "cfp", "mini", "rm1", "rm2"


class Identities(NamedTuple):
    """A person is "register/name". One person may be in two registers, but not twice in one."""

    canvases: Array
    people: Array

    @classmethod
    def gather(cls, photos: Mapping[str, list[Path]], finder: FaceFinder) -> "Identities":
        log.info("Network: cutting the faces of %d people", len(photos))
        found = [
            (canvas, person)
            for person, paths in photos.items()
            for path in paths
            if len(paths) > 1 and (canvas := canvas_in(path, finder)) is not None
        ]
        return cls(*map(np.array, zip(*found, strict=True)))

    @classmethod
    def by_group(cls, faces: list[TrainingFace], landmarks: Landmarks) -> "Identities":
        """UTKFace, with each face's ethnic group in place of a name."""
        found = []
        for face in faces:
            if face.source == "utk":
                scale, centre = fit_similarity(landmarks.mean, face.shape)
                shape = landmarks.fit(Pyramid(face.grey), centre, scale)
                found.append((canvas_of(face.grey, shape, landmarks.mean), face.name.split("/")[0]))
        return cls(*map(np.array, zip(*found, strict=True)))


def list_photos(folder: Path, data: Path) -> dict[str, list[Path]]:
    for name in FOLDERS:
        if not (folder / name).is_dir():
            raise KioskdError("bad_training_data", f"{folder} has no folder named {name}.")
    photos = defaultdict(list)
    for person, path in *_celeba(folder), *_families(folder), *_named(folder, data):
        photos[person].append(path)
    return photos


def faces_of(photos: Mapping[str, list[Path]], finder: FaceFinder) -> list[TrainingFace]:
    """A few photos of each person, to fit the eigenspace to."""
    return [
        TrainingFace("scarce", f"scarce/{person}", path.name, *found, exact=False)
        for person, paths in photos.items()
        for path in paths[:FITTED_PHOTOS]
        if (found := _central_face(path, finder))
    ]


def canvas_in(path: Path, finder: FaceFinder) -> Grey | None:
    found = _central_face(path, finder)
    return canvas_of(*found, finder.landmarks.mean) if found else None


def _central_face(path: Path, finder: FaceFinder) -> tuple[Grey, Shape] | None:
    image = padded_photo(path)
    if image is None or not (faces := finder.find(image)):
        return None
    middle = np.array(image.shape[1::-1]) / 2
    face = min(faces, key=lambda face: np.hypot(*(face.box.centre - middle)) / face.box.width)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), as_shape(face.points)


def padded_photo(path: Path) -> Image | None:
    """At a standard size, and padded since many are cropped tightly."""
    photo = cv2.imread(str(path))
    if photo is None:
        return None
    scale = SEARCHED_PX / max(photo.shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=method)
    return cv2.copyMakeBorder(photo, *[PADDING_PX] * 4, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def canvas_of(image: Grey, shape: Shape, mean: Shape) -> Grey:
    scale, centre = fit_similarity(mean, shape)
    patch = Pyramid(image).patch(centre, scale / CANVAS_FACE_PX / 2, 2 * CANVAS_PX)
    return np.rint(cv2.resize(patch, (CANVAS_PX, CANVAS_PX))).astype(np.uint8)


def pictures(folder: Path) -> list[Path]:
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in {".jpg", ".jpeg", ".png"})


def _celeba(folder: Path) -> Iterator[tuple[str, Path]]:
    lines = (folder / "ids/identity_CelebA.txt").read_text().splitlines()
    identity = {line[:6]: line.split()[1] for line in lines}
    by_number = {p.name[:6]: p for part in ("c1", "c3", "c2") for p in pictures(folder / part)}
    for number, path in by_number.items():
        if number in identity:
            yield f"celeba/{identity[number]}", path


def _families(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in pictures(folder / "fiw"):
        if path.parent.name.startswith("MID"):
            yield f"families/{path.parent.parent.name}-{path.parent.name}", path


def _named(folder: Path, data: Path) -> Iterator[tuple[str, Path]]:
    """Sets that give real names, by which they are joined."""
    by_folder = folder / "rof/ROF/neutral", folder / "ind", folder / "mini", data / "lfw"
    named = [(path.parent.name, path) for each in by_folder for path in pictures(each)]
    cfp = (folder / "cfp/cfp-dataset/Data/list_name.txt").read_text().splitlines()
    frontal = [path for path in pictures(folder / "cfp") if path.parent.name == "frontal"]
    named += [(cfp[int(path.parent.parent.name) - 1], path) for path in frontal]
    rmfd = {path.name: path for part in ("rm1", "rm2") for path in pictures(folder / part)}
    for file_name, path in rmfd.items():
        if bare := BARE_RMFD.fullmatch(file_name):
            named.append((bare[1], path))
    for name, path in named:
        yield f"named/{re.sub('[^a-z0-9]', '', name.lower())}", path
