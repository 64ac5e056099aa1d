"""A matrix product with 8-bit weights: a quarter of the file, and of the memory traffic."""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
from kioskd.imaging.products import ROWS, RUN, sum_rows
from kioskd.tables import Tables


class Linear(NamedTuple):
    weights: Array  # int8, outputs × inputs
    scales: Array
    biases: Array

    @classmethod
    def quantised(cls, weights: Array, biases: Array | float = 0) -> "Linear":
        scales = np.maximum(np.abs(weights).max(axis=1) / 127, 1e-20).astype(np.float32)
        rounded = np.ascontiguousarray(np.rint(weights / scales[:, None]), np.int8)
        return cls(rounded, scales, np.full(len(weights), biases, np.float32))

    @classmethod
    def load(cls, tables: Tables, name: str, outputs: int | str, inputs: int | str) -> "Linear":
        return cls(
            tables.array(f"{name}.weights", "int8", outputs, inputs),
            tables.array(f"{name}.scales", "float32", outputs),
            tables.array(f"{name}.biases", "float32", outputs),
        )

    def arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}.{field}": array for field, array in self._asdict().items()}

    def row(self, output: int) -> Array:
        return self.weights[output] * self.scales[output]

    def only(self, outputs: Array | list[int] | slice) -> "Linear":
        return Linear(self.weights[outputs], self.scales[outputs], self.biases[outputs])

    def __call__(self, rows: Array) -> Array:
        return multiply(rows, *self)


@kernel
def multiply(rows: Array, weights: Array, scales: Array, biases: Array) -> Array:
    """In integers, with each row scaled to as many bits as its sums have room for."""
    outputs, inputs = weights.shape
    results, whole = np.empty((len(rows), outputs), np.float32), np.empty(inputs, np.int16)
    for row in range(len(rows)):
        values, length = rows[row], np.float32(1e-30)
        for index in range(inputs):
            length += values[index] * values[index]
        # No value exceeds the row's length, nor any sum the product of the two lengths.
        unit = np.sqrt(length) / np.float32(min(32_000, 2**31 / 130 / inputs**0.5))
        for index in range(inputs):
            whole[index] = np.int32(np.rint(values[index] / unit))
        for first in range(0, outputs, ROWS):
            totals = sum_rows(weights, whole, first)
            for output in range(first, min(first + ROWS, outputs)):
                total = totals[output - first]
                for index in range(np.uint64(inputs - inputs % RUN), np.uint64(inputs)):
                    total = np.int32(total + weights[output, index] * whole[index])
                results[row, output] = np.float32(total) * unit * scales[output] + biases[output]
    return results
