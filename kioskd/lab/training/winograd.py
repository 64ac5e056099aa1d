"""A 3×3 convolution by Winograd's method, which takes a third of the multiplications.

PyTorch has none for ordinary processors. Maps are laid out (row, column, picture, channel), so that
every step is a plain matrix product, which it can also differentiate.
"""

import functools
import math

import numpy as np
import torch
from torch import Tensor

from kioskd.arrays import Array

TILE_ROWS, TILE_COLUMNS = 4, 3
POINTS = np.array([0, 1, -1, 2, -0.5])  # Where the polynomials are evaluated, and at infinity.


def convolve(maps: Tensor, weights: Tensor) -> Tensor:
    """As `conv2d` with a padding of one."""
    rows, columns, pictures, channels = maps.shape
    rows_in, rows_kernel, rows_out = _transforms(rows, TILE_ROWS)
    columns_in, columns_kernel, columns_out = _transforms(columns, TILE_COLUMNS)
    row_tiles = len(rows_in) // len(rows_kernel)
    spread = torch.kron(rows_kernel.repeat(row_tiles, 1), columns_kernel)
    kernels = spread @ weights.permute(2, 3, 1, 0).reshape(9, -1)
    tiles = (rows_in @ maps.view(rows, -1)).view(len(rows_in), columns, -1)
    tiles = columns_in.expand(len(tiles), -1, -1).bmm(tiles).view(len(kernels), -1, channels)
    tiles = tiles.bmm(kernels.view(len(kernels), channels, -1))
    tiles = tiles.view(len(rows_in), len(columns_in), -1)
    tiles = columns_out.expand(len(tiles), -1, -1).bmm(tiles).view(len(tiles), -1)
    return (rows_out @ tiles).view(rows, columns, pictures, -1)


@functools.cache
def _transforms(length: int, tile: int) -> tuple[Tensor, ...]:
    """Along one side: from the map to every tile's points, from the kernel to one's, and back."""
    points, tiles = tile + 2, math.ceil(length / tile)
    into: Array = np.zeros((tiles, points, tiles * tile + 2))
    back: Array = np.zeros((tiles * tile, tiles, points))
    for index, first in enumerate(range(0, length, tile)):
        into[index, :, first : first + points] = np.linalg.inv(_powers(points, points)).T
        back[first : first + tile, index] = _powers(points, tile).T
    if tile == TILE_COLUMNS:  # Tiles that share a kernel's point must lie together.
        into, back = into.swapaxes(0, 1), back.swapaxes(1, 2)
    into, back = into[..., 1 : length + 1].reshape(-1, length), back[:length].reshape(length, -1)
    return tuple(torch.tensor(m, dtype=torch.float32) for m in (into, _powers(points, 3), back))


def _powers(points: int, count: int) -> Array:
    return np.vstack([POINTS[: points - 1, None] ** np.arange(count), np.eye(count)[-1]])
