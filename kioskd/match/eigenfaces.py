"""The default matcher: eigenfaces of a face's Roberts channels and of a learned one.

The eigenspace is trained once, on other people. It holds nothing of anyone enrolled.
"""

from pathlib import Path

from kioskd.arrays import Array, Image, Vector
from kioskd.detect.face import Face
from kioskd.detect.stages import load_landmarks
from kioskd.match.channels import LEARNED, PLACES, describe
from kioskd.match.eigenspace import Eigenspace
from kioskd.match.face_space import FaceSpace
from kioskd.match.network import Network, cut_once
from kioskd.match.threshold import Calibration
from kioskd.match.warp import ShapeWarp
from kioskd.tables import SHIPPED_MODELS, Tables


class Eigenfaces:
    def __init__(self, models: Path = SHIPPED_MODELS) -> None:
        tables = Tables(models / "eigenfaces.npz")
        self.model_id = f"eigenfaces-{tables.digest}"
        self.calibration = Calibration(*tables.array("calibration", "float64", 6).tolist())
        floor, lead, tail, caution, *_ = self.calibration
        tables.require(min(floor, lead, tail) > 0 <= caution, "a threshold is not positive")
        self.face_space = FaceSpace.load(tables)
        self._space = Eigenspace.load(tables, len(PLACES))
        self.likeness_signs = self._space.likeness_signs
        self._cohort = self._space.searchable_cohort()
        self._network = Network.load(tables, LEARNED) if self._space.learned else None
        self._mean = load_landmarks(models).mean
        self._warp = ShapeWarp(self._mean)

    def warp(self, image: Image, face: Face) -> Array:
        return self._warp(cut_once(image, face, self._mean).upright)

    def embed(self, image: Image, face: Face) -> Vector | None:
        upright, planes = cut_once(image, face, self._mean)
        warped = self._warp(upright)
        if not self.face_space.distance(warped) <= self.face_space.reach:
            return None
        learned = self._network(planes)[None] if self._network else None
        return self._space.vectors(describe(warped)[None], learned)[0]

    def crowding(self, vectors: Array) -> Array:
        return self._cohort.crowding(vectors)
