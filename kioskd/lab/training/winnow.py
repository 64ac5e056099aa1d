"""Training the SNoW cascade, one split at a time, each on the non-faces that fooled the last."""

import logging
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.detect import snow
from kioskd.detect.snow import WINDOW_CODES, WINDOW_PX, Snow
from kioskd.imaging.geometry import Shape
from kioskd.imaging.kernel import kernel
from kioskd.imaging.pyramid import Pyramid
from kioskd.imaging.smqt import CODE_COUNT, smqt_codes
from kioskd.lab.training.examples import Examples

log = logging.getLogger(__name__)

# Where each split ends, and the share of face windows that it may lose. A face has several
# windows, so it is lost far less often.
SPLITS = {8: 0.012, 16: 0.01, 32: 0.01, 64: 0.008, 128: 0.005, 256: 0.003}
WINDOWS_PER_FACE = 4
GREEDY_POSITIONS = 64
EPOCHS = 6
PROMOTION = 1.005
CARRIED = 0.7  # Earlier splits met easier non-faces, so their sum counts for less in each next one.


def train_snow(
    examples: Examples, mean: Shape, faceless: Iterator[Pyramid], haste: float, rng: Generator
) -> Snow:
    """Each split may lose `haste` times its usual share of faces, and so refuses more early."""
    faces = _face_windows(examples, mean, rng)
    order = np.zeros(0, np.int64)
    weights, thresholds = np.zeros((0, CODE_COUNT)), np.zeros(0)
    for end, loss in SPLITS.items():
        others, pass_rate = _hard_negatives(
            _cascade(order, weights, thresholds), faceless, len(faces), rng
        )
        log.info("SNoW: %.3f%% of non-faces pass %d look-ups", 100 * pass_rate, len(order))
        weights, thresholds = weights * CARRIED, thresholds * CARRIED
        codes = np.concatenate([faces, others])
        signs = np.repeat([1.0, -1.0], [len(faces), len(others)])
        sums = _sums(codes, order, weights)
        sums -= (np.median(sums[signs > 0]) + np.median(sums[signs < 0])) / 2
        chosen = _most_telling(codes, signs, sums, order, end - len(order))
        split = _train_split(np.ascontiguousarray(codes[:, chosen]), signs, sums, rng)
        order, weights = np.append(order, chosen), np.concatenate([weights, split])
        face_sums = _sums(faces, order, weights)
        thresholds = np.append(thresholds, np.quantile(face_sums, haste * loss))
        faces = faces[face_sums >= thresholds[-1]]
    return _cascade(order, weights, thresholds)


def _cascade(order: Array, weights: Array, thresholds: Array) -> Snow:
    return Snow(
        positions=np.column_stack(np.divmod(order, WINDOW_CODES)).astype(np.uint8),
        weights=np.rint(weights * snow.WEIGHT_UNIT).astype(np.int16),
        split_ends=np.array(list(SPLITS))[: len(thresholds)],
        thresholds=np.rint(thresholds * snow.WEIGHT_UNIT).astype(np.int64),
    )


def _face_windows(examples: Examples, mean: Shape, rng: Generator) -> Array:
    """Windows as far off their face as the scan's nearest one can be."""
    windows = []
    for pyramid, scale, centre in zip(examples.pyramids, *examples.boxes(mean), strict=True):
        for _ in range(WINDOWS_PER_FACE):
            step = abs(scale) / WINDOW_PX * snow.SCALE_STEP ** rng.uniform(-0.5, 0.5)
            offset = complex(*rng.uniform(-0.5, 0.5, 2)) * snow.STRIDE_PX * step
            patch = pyramid.patch(centre + offset, complex(step), WINDOW_PX)
            windows.append(smqt_codes(np.rint(patch).astype(np.uint8), 1).ravel())
    return np.array(windows)


def _hard_negatives(
    cascade: Snow, faceless: Iterator[Pyramid], count: int, rng: Generator
) -> tuple[Array, float]:
    found: list[Array] = []
    kept = passed = scanned = 0
    while kept < count:
        pyramid = next(faceless)
        for face_px in snow.face_sizes(pyramid, rng.uniform(20, 28)):
            codes = snow.level_codes(pyramid.pixels, pyramid.layout, face_px / WINDOW_PX)
            starts, _ = cascade.scan(codes)
            passed += len(starts)
            scanned += codes.size // snow.STRIDE_PX**2
            # A few from each picture, so that the whole folder has a say.
            starts = rng.permutation(starts)[: 1 + codes.size // 1200]
            every_window = sliding_window_view(codes, (WINDOW_CODES, WINDOW_CODES))
            found.append(every_window[np.divmod(starts, codes.shape[1])])
            kept += len(starts)
    return np.concatenate(found).reshape(kept, -1), passed / scanned


def _most_telling(codes: Array, signs: Array, sums: Array, taken: Array, count: int) -> Array:
    """The positions whose codes best part the examples that the sum so far gets wrong."""
    thinning = len(codes) // 150_000 + 1
    codes, signs, sums = np.asfortranarray(codes[::thinning]), signs[::thinning], sums[::thinning]
    chosen: list[int] = []
    while len(chosen) < count:
        faces, others = _weighted_counts(codes.T, signs, 1 / (1 + np.exp(2 * signs * sums))) + 2
        overlap = np.sqrt(faces * others).sum(axis=1)
        overlap[[*taken, *chosen]] = np.inf
        if len(taken) >= GREEDY_POSITIONS:
            return np.sort(np.argsort(overlap)[:count])
        best = int(overlap.argmin())
        chosen.append(best)
        sums = sums + np.log(faces[best] / others[best])[codes[:, best]] / 2
    return np.array(chosen)


def _train_split(codes: Array, signs: Array, sums: Array, rng: Generator) -> Array:
    """The two tables, collapsed into one and averaged over training, which steadies them."""
    length = codes.shape[1]
    tables = np.full((length, CODE_COUNT, 2), 4 / length**0.5, np.float32)
    snapshots = []
    for _ in range(EPOCHS):
        for part in np.array_split(rng.permutation(len(codes)), 8):
            _winnow(tables, codes, signs, sums, part)
            snapshots.append(tables[..., 0] - tables[..., 1])
    return np.mean(snapshots[len(snapshots) // 4 :], axis=0)


@kernel
def _winnow(tables: Array, codes: Array, signs: Array, sums: Array, order: Array) -> None:
    """On each example inside the margin, promote its own table's weights and demote the other's."""
    for example in order:
        active = codes[example]
        total = sums[example]
        for position in range(len(active)):
            total += tables[position, active[position], 0] - tables[position, active[position], 1]
        if signs[example] * total < 1:
            factor = PROMOTION ** signs[example]
            for position in range(len(active)):
                tables[position, active[position], 0] *= factor
                tables[position, active[position], 1] /= factor


@kernel
def _weighted_counts(columns: Array, signs: Array, importance: Array) -> Array:
    counts = np.zeros((2, len(columns), CODE_COUNT))
    for position in range(len(columns)):
        for example in range(len(signs)):
            table = 0 if signs[example] > 0 else 1
            counts[table, position, columns[position, example]] += importance[example]
    return counts


def _sums(codes: Array, order: Array, weights: Array) -> Array:
    parts = np.array_split(codes, len(codes) // 4096 + 1)
    rows = np.arange(len(order))
    return np.concatenate([weights[rows, part[:, order]].sum(axis=1) for part in parts])
