"""YuNet and MobileFaceNet on each runtime, on one thread, from a colour frame to names."""

from functools import cache

import cv2
import numpy as np
import onnx
import onnxruntime

from bench.common import MOBILEFACENET, YUNET
from bench.peers import YUNET_FACE_PX, yunet_faces
from kioskd.imaging.geometry import affine_matrix, fit_similarity
from kioskd.match.neural import FIVE_IN_INPUT, INPUT_PX

LEAST_SCORE, SAME_FACE = 0.6, 0.3
STRIDES = 8, 16, 32
TEMPLATES = np.random.default_rng(0).standard_normal((1000, 128), np.float32)


class UnderOpenCv:
    def __init__(self, min_face_px):
        self.detect = yunet_faces(min_face_px, LEAST_SCORE)
        self._network = cv2.FaceRecognizerSF.create(str(MOBILEFACENET), "")

    def name(self, image, most=1):
        crops = [self._network.alignCrop(image, row) for row in self.detect(image)[:most]]
        return [(TEMPLATES @ self._network.feature(crop)[0]).argmax() for crop in crops]


class UnderOnnxRuntime:
    def __init__(self, min_face_px):
        self._shrink = min_face_px / YUNET_FACE_PX
        self._network = _session(str(MOBILEFACENET))

    def detect(self, image):
        """The network's raw outputs: decoding them in Python would slow the peer unfairly."""
        small = cv2.resize(image, None, fx=1 / self._shrink, fy=1 / self._shrink)
        down, across = (-side % STRIDES[-1] for side in small.shape[:2])
        blob = cv2.dnn.blobFromImage(cv2.copyMakeBorder(small, 0, down, 0, across, 0))
        return blob.shape[3], _yunet(*blob.shape[2:]).run(None, {"input": blob})

    def name(self, image, most=1):
        names = []
        for five in self._five_points(*self.detect(image))[:most]:
            matrix = affine_matrix(*fit_similarity(five, FIVE_IN_INPUT))
            blob = cv2.dnn.blobFromImage(
                cv2.warpAffine(image, matrix, (INPUT_PX,) * 2), swapRB=True
            )
            names.append((TEMPLATES @ self._network.run(None, {"data": blob})[0][0]).argmax())
        return names

    def _five_points(self, width_px, outputs):
        boxes, scores, points = [], [], []
        for level, stride in enumerate(STRIDES):
            kind, presence, box, five = (each[0] for each in outputs[level :: len(STRIDES)])
            for at in np.flatnonzero(kind * presence > LEAST_SCORE**2).tolist():
                row, column = divmod(at, width_px // stride)
                x, y, *logs = box[at].tolist()
                width, height = np.exp(logs) * stride
                left, top = (column + x) * stride - width / 2, (row + y) * stride - height / 2
                boxes.append((left, top, width, height))
                scores.append(kind.item(at) * presence.item(at))
                points.append((five[at].view("c8") + complex(column, row)) * stride * self._shrink)
        return [points[kept] for kept in cv2.dnn.NMSBoxes(boxes, scores, 0, SAME_FACE)]


RUNTIMES = {"OpenCV": UnderOpenCv, "ONNX Runtime": UnderOnnxRuntime}


@cache
def _yunet(height, width):
    """The file's input has a fixed size."""
    model = onnx.load(YUNET)
    *_, rows, columns = model.graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = height, width
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return _session(model.SerializeToString())


def _session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
