"""A matcher from an ONNX network with SFace's interface: a 112×112 five-point crop in."""

import hashlib
import threading
from pathlib import Path

import cv2
import numpy as np

from kioskd.arrays import Array, Image, Vector
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.imaging.geometry import as_shape, cut_upright, fit_similarity
from kioskd.match.threshold import Calibration

INPUT_PX = 112
# Where ArcFace, and the networks that follow it, expect the five points.
FIVE_IN_INPUT = np.array([38.3 + 51.7j, 73.5 + 51.5j, 56 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j], "c8")


class NeuralMatcher:
    # From lab/training/calibration.py, with MobileFaceNet. No other network has been measured.
    calibration = Calibration(
        floor=0.571, lead=0.301, tail=0.04, caution=0.04, plausible=0.333, unlike=0.2
    )
    likeness_signs = np.ones(1, np.float32)

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            sentence = f'The matcher must be "eigenfaces", "sface" or an ONNX file; {path} is none.'
            raise KioskdError("missing_model", sentence)
        self._lock = threading.Lock()  # A network holds its input between calls.
        try:
            content = path.read_bytes()
            self._network = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
            self._forward(np.zeros((INPUT_PX, INPUT_PX, 3), np.uint8))
        except (OSError, cv2.error) as error:
            sentence = f"{path} is not a readable ONNX network that takes a 112×112 face."
            raise KioskdError("bad_model", sentence) from error
        self.model_id = f"onnx-{hashlib.sha256(content).hexdigest()[:12]}"

    def embed(self, image: Image, face: Face) -> Vector | None:
        scale, shift = fit_similarity(FIVE_IN_INPUT, as_shape(face.five_points))
        centre = shift + scale * (1 + 1j) * (INPUT_PX - 1) / 2
        vector = self._forward(cut_upright(image, centre, scale, INPUT_PX))
        length = np.linalg.norm(vector)
        return vector / length if 0 < length < np.inf else None

    def crowding(self, vectors: Array) -> Array:
        """A network spreads faces evenly enough to need no correction."""
        return np.zeros(len(vectors), np.float32)

    def _forward(self, crop: Image) -> Array:
        with self._lock:
            self._network.setInput(cv2.dnn.blobFromImage(crop, swapRB=True))
            return self._network.forward().flatten()
