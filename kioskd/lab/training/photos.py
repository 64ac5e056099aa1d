"""The training folder: faces with their landmarks, and scenes with no face."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from kioskd.arrays import Array, Grey
from kioskd.detect.face import five_points
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import Shape, as_points, as_shape, fit_similarity

# Where the five points lie in a face's box, which is one unit wide and centred on zero.
FIVE_IN_BOX = np.array([-0.195 - 0.17j, 0.195 - 0.17j, 0.07j, -0.16 + 0.25j, 0.16 + 0.25j], "c8")
# Yale B has no labels, but its authors cropped every photo to the same eye and mouth positions.
YALE_FIVE = np.array([18 + 25j, 65 + 25j, 42 + 56j, 25 + 77j, 59 + 77j], "c8")
MUCT_FIVE = [31, 36, 67, 48, 54]
MIRRORED_LANDMARKS = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip
HELD_OUT_ONE_IN = 8


@dataclass(frozen=True)
class TrainingFace:
    source: str
    person: str
    name: str
    grey: Grey
    shape: Shape
    exact: bool  # False where the 68 points are inferred from five.

    @property
    def held_out(self) -> bool:
        return is_held_out(self.person)


def is_held_out(name: str) -> bool:
    """Whether this person or scene is kept from fitting, to set thresholds on."""
    return zlib.crc32(name.encode()) % HELD_OUT_ONE_IN == 0


def is_cohort_sitter(name: str) -> bool:
    """Half of Yale B's sitters join the cohort. The other half set a threshold."""
    return ord(name[-1]) % 2 == 0


def read_shapes(path: Path) -> dict[str, Shape]:
    """A landmark table, by photo. Hidden points are NaN."""
    with path.open(newline="") as file:
        return {
            row.pop("path"): as_shape(
                np.array([float(v or "nan") for k, v in row.items() if k != "labels"]).reshape(
                    -1, 2
                )
            )
            for row in csv.DictReader(file)
        }


def load_faces(folder: Path) -> list[TrainingFace]:
    for source in ("lfw", "web-faces", "muct", "utk", "yale-b", "replay", "backgrounds"):
        if not (folder / source).is_dir():
            raise KioskdError("bad_training_data", f"{folder} has no folder named {source}.")
    dense = {s: read_shapes(folder / s / "landmarks68.csv") for s in ("lfw", "web-faces", "muct")}
    sparse = {s: read_shapes(folder / s / "landmarks.csv") for s in ("lfw", "web-faces", "utk")}
    muct = read_shapes(folder / "muct/landmarks76.csv")
    sparse["muct"] = {name: shape[MUCT_FIVE] for name, shape in muct.items()}
    yale = sorted((folder / "yale-b").glob("*/*.jpg"))
    sparse["yale-b"] = {f"{path.parent.name}/{path.name}": YALE_FIVE for path in yale}
    completion = _fit_completion([shape for table in dense.values() for shape in table.values()])

    faces = []
    for source, table in sparse.items():
        for name, five in table.items():
            exact = name in dense.get(source, {})
            if exact or np.isfinite(five).all():
                shape = dense[source][name] if exact else _complete(five, completion)
                person = name if source == "utk" else name.split("/")[0]
                grey = _read_grey(folder / source / name)
                faces.append(TrainingFace(source, f"{source}/{person}", name, grey, shape, exact))
    return faces


def load_scenes(folder: Path, held_out: bool) -> list[Grey]:
    paths = sorted((folder / "backgrounds").glob("*.jpg"))
    return [_read_grey(path) for path in paths if is_held_out(path.name) == held_out]


def mean_shape(faces: list[TrainingFace]) -> Shape:
    """The average face in its box, made symmetric."""
    mean = np.mean(
        [_in_box(face.shape, five_of(face.shape)) for face in faces if face.exact], axis=0
    )
    return (mean - mean[MIRRORED_LANDMARKS].conj()).astype(np.complex64) / 2


def _read_grey(path: Path) -> Grey:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise KioskdError("bad_training_data", f"{path} is missing or is not a picture.")
    return grey


def five_of(shape: Shape) -> Shape:
    return as_shape(five_points(as_points(shape)))


def _in_box(shape: Shape, five: Shape) -> Shape:
    scale, shift = fit_similarity(FIVE_IN_BOX, five)
    return (shape - shift) / scale


def _fit_completion(shapes: list[Shape]) -> Array:
    """The linear map from five points to all 68, both in the box."""
    boxed = np.array([_in_box(shape, five_of(shape)) for shape in shapes])
    fives = np.array([five_points(points).ravel() for points in as_points(boxed)])
    ridge = 1e-3 * len(shapes) * np.eye(fives.shape[1])  # Two labellers never quite agree.
    return np.linalg.solve(fives.T @ fives + ridge, fives.T @ boxed)


def _complete(five: Shape, completion: Array) -> Shape:
    scale, shift = fit_similarity(FIVE_IN_BOX, five)
    boxed = as_points(_in_box(five, five)).ravel() @ completion
    return (boxed * scale + shift).astype(np.complex64)
