"""What every matcher offers, and how one is chosen."""

from pathlib import Path
from typing import Protocol

from kioskd.arrays import Array, Image, Vector
from kioskd.choices import DEFAULT_MATCHER
from kioskd.detect.face import Face
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.neural import NeuralMatcher
from kioskd.match.sface import sface_path
from kioskd.match.threshold import Calibration


class Matcher(Protocol):
    model_id: str  # Vectors compare only with others of the same model.
    calibration: Calibration
    likeness_signs: Array  # The likeness of two vectors is a @ (likeness_signs * b).

    def embed(self, image: Image, face: Face) -> Vector | None:
        """The face's vector, or None if it is not a face after all."""

    def crowding(self, vectors: Array) -> Array:
        """For each vector, the likeness that the most alike of ordinary strangers reach with it."""


def load_matcher(name: str = DEFAULT_MATCHER) -> Matcher:
    """`name` is "eigenfaces", "sface", or the path of an ONNX model with SFace's interface."""
    if name == "eigenfaces":
        return Eigenfaces()
    return NeuralMatcher(sface_path() if name == "sface" else Path(name))
