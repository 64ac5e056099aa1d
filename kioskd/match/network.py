"""A small residual network, and the portrait that it reads: an upright grey face."""

from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face
from kioskd.imaging.convolution import UNIT, Convolution
from kioskd.imaging.geometry import Shape, as_shape
from kioskd.imaging.linear import Linear
from kioskd.match.warp import UPRIGHT_FACES, UPRIGHT_PX, Upright
from kioskd.tables import Tables

WIDTH_PX, HEIGHT_PX = 48, 56  # Hair and background stay outside, since they change by the day.
FACE_PX = 54
PLANES = 2
INNER = slice(10, -8), slice(8, -8)
NOISE = 0.05  # Of a grey level's logarithm. Fainter detail is not amplified.


def portrait_in(face: Upright) -> Array:
    zoom = UPRIGHT_PX / UPRIGHT_FACES / FACE_PX
    left, top = (round((UPRIGHT_PX - zoom * side) / 2) for side in (WIDTH_PX, HEIGHT_PX))
    smooth = cv2.GaussianBlur(face.grey[top:-top, left:-left], (3, 3), 0)
    return cv2.resize(smooth, (WIDTH_PX, HEIGHT_PX))


def planes(portrait: Array) -> Array:
    """The portrait standardised as a whole, and by its local contrast."""
    mean, deviation = (each.item() for each in cv2.meanStdDev(portrait[INNER]))
    logs = cv2.log(portrait + (0.1 * mean + 1))
    detail = logs - cv2.blur(logs, (7, 7))
    contrast = cv2.sqrt(cv2.blur(detail * detail, (13, 13)) + NOISE**2)
    return cv2.merge([np.clip((portrait - mean) / (deviation + 2), -3, 3), detail / contrast])


class Cut(NamedTuple):
    upright: Upright
    planes: Array


_cuts: WeakKeyDictionary[Face, tuple[ref[Image], Shape, Cut]] = WeakKeyDictionary()


def cut_once(image: Image, face: Face, mean: Shape) -> Cut:
    """Two networks read each face. What is cut lasts only as long as the face does."""
    known = _cuts.get(face)
    if known and known[0]() is image and known[1] is mean:
        return known[2]
    upright = Upright.cut(image, as_shape(face.points), mean)
    _cuts[face] = ref(image), mean, (cut := Cut(upright, planes(portrait_in(upright))))
    return cut


class Network(NamedTuple):
    """A layer with a stride of 2 stands alone. The others are in pairs, added to their input."""

    layers: list[Convolution]
    last: Linear

    @classmethod
    def load(cls, tables: Tables, outputs: int) -> "Network":
        layers, (height, width, channels) = [], (HEIGHT_PX, WIDTH_PX, PLANES)
        plan = tables.array("network.plan", "uint8", "layers", 3).tolist()
        for index, (side, stride, depth) in enumerate(plan):
            sound = (
                side % 2 and depth % 2 == 0 and (stride == 2 or (stride, depth) == (1, channels))
            )
            tables.require(sound, f"layer {index} of its network cannot be built")
            linear = Linear.load(tables, f"network.{index}", depth, side**2 * channels)
            layers.append(Convolution.of(linear, side, stride))
            height, width, channels = -(-height // stride), -(-width // stride), depth
        return cls(layers, Linear.load(tables, "network.last", outputs, height * width * channels))

    def __call__(self, planes: Array) -> Array:
        maps = np.rint(planes * UNIT).astype(np.int16)
        block_input = None
        for layer in self.layers:
            if layer.stride == 1 and block_input is not None:
                maps, block_input = layer(maps, block_input), None
            else:
                maps, block_input = layer(maps), maps if layer.stride == 1 else None
        return self.last(maps.reshape(1, -1) / np.float32(UNIT))[0]
