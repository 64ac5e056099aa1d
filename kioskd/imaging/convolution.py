"""A convolution and its rectifier, in 16-bit integers.

On maps this small it is far quicker than OpenCV's. Maps are (row, column, channel), in UNITs.
"""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
from kioskd.imaging.linear import Linear
from kioskd.imaging.products import OUTPUTS, PLACES, sum_tile

UNIT = 256
NOTHING = np.zeros((0, 0, 0), np.int16)


class Convolution(NamedTuple):
    weights: Array  # tile of outputs × pair of inputs × output × 2
    scales: Array
    biases: Array
    side: int
    stride: int

    @classmethod
    def of(cls, linear: Linear, side: int, stride: int) -> "Convolution":
        """`linear` reads a square of places, each with an even number of channels."""
        padded = np.pad(linear.weights, ((0, -len(linear.weights) % OUTPUTS), (0, 0)))
        tiles = padded.reshape(len(padded) // OUTPUTS, OUTPUTS, -1, 2).swapaxes(1, 2)
        weights = np.ascontiguousarray(tiles)
        return cls(weights, linear.scales, linear.biases * UNIT, side, stride)

    def __call__(self, maps: Array, added: Array = NOTHING) -> Array:
        """`added` has the result's shape, and joins it before the rectifier."""
        return _convolve(maps, added, *self)


@kernel
def _convolve(
    maps: Array, added: Array, weights: Array, scales: Array, biases: Array, side: int, stride: int
) -> Array:
    height, width, channels = maps.shape
    rows, columns = (height - 1) // stride + 1, (width - 1) // stride + 1
    count, outputs, across = rows * columns, len(scales), width + side - 1
    padded = np.zeros((height + side - 1, across * channels), np.int16)
    for y in range(height):
        source, target = maps[y].ravel(), padded[y + side // 2, side // 2 * channels :]
        for index in range(len(source)):
            target[index] = source[index]
    pairs, run = padded.ravel().view(np.int32), side * channels // 2
    offsets = np.empty((side, run), np.int64)
    for y in range(side):
        for index in range(run):
            offsets[y, index] = y * across * channels // 2 + index
    starts = np.zeros(count + PLACES, np.int64)
    for y in range(rows):
        for x in range(columns):
            starts[y * columns + x] = (y * across + x) * stride * channels // 2

    sums = _sums(pairs, starts, offsets, weights)
    result = (
        np.zeros((count, outputs), np.int16)
        if added.size == 0
        else added.reshape(count, outputs).copy()
    )
    for place in range(count):
        for output in range(outputs):
            value = np.float32(sums[place, output]) * scales[output] + biases[output]
            value += np.float32(result[place, output]) + np.float32(0.5)
            result[place, output] = np.int32(min(max(value, np.float32(0)), np.float32(32767)))
    return result.reshape(rows, columns, outputs)


@kernel
def _sums(pairs: Array, starts: Array, offsets: Array, weights: Array) -> Array:
    """`starts` has PLACES spare entries, so that the last tile is whole."""
    count = len(starts) - PLACES
    sums = np.empty((count + PLACES, len(weights) * OUTPUTS), np.int32)
    for group in range(len(weights)):
        for first in range(0, count, PLACES):
            sum_tile(sums, first, group, pairs, starts, offsets, weights)
    return sums
