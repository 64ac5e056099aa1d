"""The landmark cascade. Each stage looks at the face as the last one placed it, and does better.

A stage also says how sure it is that this is a face, which is the detector's last check: a face
is far easier to tell from clutter once it is aligned.
"""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kioskd.arrays import Array
from kioskd.detect.face import LANDMARK_COUNT
from kioskd.imaging.geometry import Shape, fit_similarity
from kioskd.imaging.kernel import kernel
from kioskd.imaging.lanes import LANES, load, spread, store
from kioskd.imaging.linear import Linear, multiply
from kioskd.imaging.pyramid import Pyramid, sample_patch
from kioskd.imaging.roberts import edge_mixes, even_contrast, pooled, roberts_cross
from kioskd.tables import SHIPPED_MODELS, Tables, save_tables

DIRECTIONS = LANES
EDGE_MIXES = edge_mixes(DIRECTIONS)
PATCH_FACES = 1.3  # A patch's width, in face widths.
NOISE_PER_PIXEL = 0.15
TAPS = np.array([x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)], np.complex64) * 1.25  # cells
STAGE_OUTPUTS = 2 * LANDMARK_COUNT + 1
Arrays = tuple[Array, Array, Array]  # A Linear's. numba is slow to take a named tuple.


class EdgeGrid(NamedTuple):
    """What a stage sees: edges around `anchors`, or the whole patch if that is empty."""

    cells: int
    cell_px: int
    anchors: Array

    @property
    def length(self) -> int:
        return (len(self.anchors) * len(TAPS) or self.cells**2) * DIRECTIONS

    def describe(self, pyramid: Pyramid, mean: Shape, shapes: Array) -> Array:
        return _describe(pyramid.pixels, pyramid.layout, mean, shapes, *self, self.length)


@dataclass(frozen=True)
class Stage:
    grid: EdgeGrid
    hidden: Linear
    output: Linear
    threshold: float  # The least running score that goes on.

    def refine(self, pyramid: Pyramid, mean: Shape, shapes: Array) -> tuple[Array, Array]:
        """Better shapes, and what each adds to its face's score."""
        features = self.grid.describe(pyramid, mean, shapes)
        return _corrected(mean, shapes, self.read(features))

    def read(self, features: Array) -> Array:
        """For each row, the landmarks' moves and then the gain in score."""
        return _read(features, (*self.hidden,), (*self.output,))


@dataclass(frozen=True)
class Landmarks:
    mean: Shape  # The average face in a box one unit wide, centred on zero.
    checks: list[Stage]  # Rough, and scoring.
    refinements: list[Stage]  # Precise, for what proved to be a face.

    @classmethod
    def load(cls, path: Path) -> "Landmarks":
        tables = Tables(path)
        mean = tables.array("mean", "complex64", LANDMARK_COUNT)
        stages = [_load_stage(tables, f"stage{i}") for i in range(tables.integer("stages"))]
        checks = tables.integer("checks")
        return cls(mean, stages[:checks], stages[checks:])

    def save(self, path: Path) -> None:
        stages = self.checks + self.refinements
        arrays = {"mean": self.mean, "stages": len(stages), "checks": len(self.checks)}
        for index, stage in enumerate(stages):
            name = f"stage{index}"
            arrays |= stage.hidden.arrays(f"{name}.hidden") | stage.output.arrays(f"{name}.output")
            arrays[f"{name}.grid"] = np.array(stage.grid[:2], np.uint8)
            arrays[f"{name}.anchors"] = np.isin(range(LANDMARK_COUNT), stage.grid.anchors)
            arrays[f"{name}.threshold"] = float(stage.threshold)
        save_tables(path, arrays)

    def start(self, windows: Array) -> Array:
        """The average face in each window."""
        centres = np.ascontiguousarray(windows[:, :2]).view(np.complex64)
        return centres + windows[:, 2:3] * self.mean

    def refine(self, pyramid: Pyramid, shapes: Array) -> Array:
        for stage in self.refinements:
            shapes, _ = stage.refine(pyramid, self.mean, shapes)
        return shapes

    def fit(self, pyramid: Pyramid, centre: complex, scale: complex) -> Shape:
        """The landmarks of a face that is known to be about there."""
        shapes = (centre + scale * self.mean[None]).astype(np.complex64)
        for stage in self.checks:
            shapes, _ = stage.refine(pyramid, self.mean, shapes)
        return self.refine(pyramid, shapes)[0]


@functools.cache
def load_landmarks(models: Path = SHIPPED_MODELS) -> Landmarks:
    return Landmarks.load(models / "landmarks.npz")


def _load_stage(tables: Tables, name: str) -> Stage:
    cells, cell_px = tables.array(f"{name}.grid", "uint8", 2).tolist()
    tables.require(cells >= 2 and cells * cell_px >= LANES, f"{name} has no cells")
    anchors = np.flatnonzero(tables.array(f"{name}.anchors", "bool", LANDMARK_COUNT))
    grid = EdgeGrid(cells, cell_px, anchors)
    hidden = Linear.load(tables, f"{name}.hidden", name, grid.length)
    output = Linear.load(tables, f"{name}.output", STAGE_OUTPUTS, name)
    return Stage(grid, hidden, output, tables.number(f"{name}.threshold"))


@kernel
def _describe(
    pixels: Array,
    layout: Array,
    mean: Shape,
    shapes: Array,
    cells: int,
    cell_px: int,
    anchors: Array,
    length: int,
) -> Array:
    features, mixes = np.empty((len(shapes), length), np.float32), EDGE_MIXES.copy()
    for index in range(len(shapes)):
        scale, centre = fit_similarity(mean, shapes[index])
        cell_step = scale * PATCH_FACES / cells
        patch = sample_patch(pixels, layout, centre, cell_step / cell_px, cells * cell_px + 1)
        strengths = pooled(roberts_cross(patch), mixes, cell_px)
        edges = even_contrast(strengths, NOISE_PER_PIXEL * cell_px**2)
        row = features[index]
        if len(anchors) == 0:
            flat = edges.ravel()
            for at in range(length):
                row[at] = flat[at]
        for anchor in range(len(anchors)):
            place = (shapes[index, anchors[anchor]] - centre) / cell_step
            for tap in range(len(TAPS)):
                _read_between(
                    edges, place + TAPS[tap], row, (anchor * len(TAPS) + tap) * DIRECTIONS
                )
    return features


@kernel
def _read_between(edges: Array, place: complex, row: Array, at: int) -> None:
    """Interpolate the cells at a place, which is measured from their middle."""
    last = len(edges) - 1
    x = min(last - 0.001, max(0.0, place.real + last / 2))
    y = min(last - 0.001, max(0.0, place.imag + last / 2))
    right, down = spread(x - int(x)), spread(y - int(y))
    near = (int(x) * len(edges) + int(y)) * DIRECTIONS
    far = near + len(edges) * DIRECTIONS
    upper, lower = load(edges, near), load(edges, near + DIRECTIONS)
    upper = upper + right * (load(edges, far) - upper)
    lower = lower + right * (load(edges, far + DIRECTIONS) - lower)
    store(row, at, upper + down * (lower - upper))


@kernel
def _read(features: Array, hidden: Arrays, output: Arrays) -> Array:
    return multiply(np.maximum(multiply(features, *hidden), np.float32(0)), *output)


@kernel
def _corrected(mean: Shape, shapes: Array, outputs: Array) -> tuple[Array, Array]:
    corrected, gains = np.empty_like(shapes), np.empty(len(shapes), np.float32)
    for index in range(len(shapes)):
        scale, _ = fit_similarity(mean, shapes[index])
        for point in range(len(mean)):
            move = complex(outputs[index, 2 * point], outputs[index, 2 * point + 1])
            corrected[index, point] = shapes[index, point] + scale * move
        gains[index] = outputs[index, -1]
    return corrected, gains


@kernel
def windows_of(mean: Shape, shapes: Array, scores: Array) -> Array:
    """Rows of (centre x, centre y, size, score)."""
    windows = np.empty((len(shapes), 4), np.float32)
    for index in range(len(shapes)):
        scale, centre = fit_similarity(mean, shapes[index])
        windows[index, 0], windows[index, 1] = centre.real, centre.imag
        windows[index, 2], windows[index, 3] = abs(scale), scores[index]
    return windows
