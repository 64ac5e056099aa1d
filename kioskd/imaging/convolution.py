"""A convolution and its rectifier, in 16-bit integers.

On maps this small it is far quicker than OpenCV's. Maps are (row, column, channel), in UNITs.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from kioskd.arrays import Array
from kioskd.imaging.kernel import intrinsic, kernel
from kioskd.imaging.linear import Linear

UNIT = 256
LANES = 16 if "+avx512bw" in get_host_cpu_features() else 8
PLACES, OUTPUTS = 6, 2 * LANES  # A tile of sums, which just fills a processor's registers.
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
        weights = np.ascontiguousarray(tiles, np.int16)
        return cls(weights, linear.scales, linear.biases * UNIT, side, stride)

    def __call__(self, maps: Array, added: Array = NOTHING) -> Array:
        """`added` has the result's shape, and joins it before the rectifier."""
        return _convolve(maps, added, *self)


@intrinsic
def _sum_tile(_: Any, sums: Any, pairs: Any, starts: Any, offsets: Any, weights: Any) -> Any:
    """sums[place, output] = Σ pairs[starts[place] + offsets[n]] · weights[n, output].

    numba will not keep a tile in registers by itself. These are LLVM's portable vectors.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums, pairs, starts, offsets, weights = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        word = ir.IntType(32)
        totals, products = ir.VectorType(word, LANES), ir.VectorType(word, 2 * LANES)
        shorts, vectors = ir.VectorType(ir.IntType(16), 2 * LANES), OUTPUTS // LANES

        def pick(vector: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(vector, vector, totals(list(lanes)))

        def at(pointer: Any, kind: Any, index: int) -> Any:
            return builder.gep(builder.bitcast(pointer, kind.as_pointer()), [word(index)])

        tile = [cgutils.alloca_once_value(builder, totals(None)) for _ in range(PLACES * vectors)]
        firsts = [builder.load(at(starts.data, ir.IntType(64), place)) for place in range(PLACES)]
        places = [builder.gep(pairs.data, [first]) for first in firsts]
        with cgutils.for_range(builder, offsets.nitems) as loop:
            offset = builder.load(builder.gep(offsets.data, [loop.index]))
            row = builder.gep(weights.data, [builder.mul(loop.index, loop.index.type(2 * OUTPUTS))])
            factors = [builder.load(at(row, shorts, each), align=2) for each in range(vectors)]
            for index, total in enumerate(tile):
                pair = builder.load(builder.gep(places[index // vectors], [offset]))
                spread = pick(builder.insert_element(totals(None), pair, word(0)), [0] * LANES)
                sides = builder.bitcast(spread, shorts), factors[index % vectors]
                product = builder.mul(*(builder.sext(side, products) for side in sides))
                both = builder.add(*(pick(product, range(n, 2 * LANES, 2)) for n in (0, 1)))
                builder.store(builder.add(builder.load(total), both), total)
        for index, total in enumerate(tile):
            builder.store(builder.load(total), at(sums.data, totals, index), align=4)

    return types.void(sums, pairs, starts, offsets, weights), build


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
    for place in range(count):
        starts[place] = (place // columns * across + place % columns) * stride * channels // 2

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
    tile = np.empty((PLACES, OUTPUTS), np.int32)
    for group in range(len(weights)):
        for first in range(0, count, PLACES):
            _sum_tile(tile, pairs, starts[first:], offsets, weights[group])
            for place in range(PLACES):
                for output in range(OUTPUTS):
                    sums[np.uint64(first + place), np.uint64(group * OUTPUTS + output)] = tile[
                        place, output
                    ]

    return sums
