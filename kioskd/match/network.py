"""A small residual network that reads a portrait."""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.convolution import UNIT, Convolution
from kioskd.imaging.linear import Linear
from kioskd.match.portrait import HEIGHT_PX, PLANES, WIDTH_PX, planes
from kioskd.tables import Tables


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

    def __call__(self, portrait: Array) -> Array:
        maps = np.rint(planes(portrait) * UNIT).astype(np.int16)
        block_input = None
        for layer in self.layers:
            if layer.stride == 1 and block_input is not None:
                maps, block_input = layer(maps, block_input), None
            else:
                maps, block_input = layer(maps), maps if layer.stride == 1 else None
        return self.last(maps.reshape(1, -1) / np.float32(UNIT))[0]
