"""A matrix product with 8-bit weights: a quarter of the file, and of the memory traffic."""

from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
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

    def __call__(self, rows: Array) -> Array:
        return _multiply(rows, *self)


@kernel
def _multiply(rows: Array, weights: Array, scales: Array, biases: Array) -> Array:
    results = np.empty((len(rows), len(weights)), np.float32)
    for row in range(len(rows)):
        for output in range(len(weights)):
            total = np.float32(0)
            for index in range(weights.shape[1]):
                total += np.float32(weights[output, index]) * rows[row, index]
            results[row, output] = total * scales[output] + biases[output]
    return results
