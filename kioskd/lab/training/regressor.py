"""Fitting one landmark stage: a hidden layer, read out as point corrections and a face score."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.imaging.kernel import kernel
from kioskd.imaging.linear import Linear

FEATURE_UNIT = 128  # Features are kept as bytes, to fit a few hundred thousand rows in memory.
BATCH = 256
PEAK_RATE = 0.002
WEIGHT_DECAY = 0.05
DROPPED = 0.15


@dataclass(frozen=True)
class Lessons:
    features: Array
    corrections: Array  # rows × 136, in face widths
    trust: Array  # How much each row's corrections count.
    is_face: Array | None = None  # None where the stage does not score.


def fit_regressor(
    lessons: Lessons, width: int, epochs: int, rng: Generator
) -> tuple[Linear, Linear]:
    """Minimise the corrections' absolute error and the score's logistic loss, by Adam."""
    sample = lessons.features[:: len(lessons.features) // 10_000 + 1].astype(np.float32)
    centre, spread = sample.mean(axis=0), sample.std(axis=0).mean()
    unit = np.abs(lessons.corrections[lessons.trust > 0]).mean()
    length, outputs = len(centre), lessons.corrections.shape[1] + 1
    first = rng.standard_normal((length, width), np.float32) / length**0.5
    weights = [first, *(np.zeros(s, np.float32) for s in (width, (width, outputs), outputs))]
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    masks = (rng.random((BATCH + 4096, length)) > DROPPED) / (spread * (1 - DROPPED))
    masks = masks.astype(np.float32)

    batches = len(lessons.features) // BATCH
    order = np.concatenate([rng.permutation(batches * BATCH) for _ in range(epochs)])
    for step, rows in enumerate(order.reshape(-1, BATCH), 1):
        inputs = lessons.features[rows].astype(np.float32)
        inputs -= centre
        inputs *= masks[rng.integers(4096) :][:BATCH]
        hidden = np.maximum(inputs @ weights[0] + weights[1], 0)
        slopes = _loss_slopes(hidden @ weights[2] + weights[3], lessons, rows, unit)
        back = slopes @ weights[2].T * (hidden > 0)
        gradients = inputs.T @ back, back.sum(axis=0), hidden.T @ slopes, slopes.sum(axis=0)
        rate = PEAK_RATE * min(step / 300, 1 - step / (batches * epochs))
        for weight, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            _adam(weight.reshape(-1), gradient.ravel(), mean.reshape(-1), square.reshape(-1), rate)

    hidden_weights = weights[0].T / spread
    hidden_layer = Linear.quantised(hidden_weights * FEATURE_UNIT)
    # Centred with the rounded weights, so that rounding adds no constant error.
    biases = weights[1] - hidden_layer((centre / FEATURE_UNIT)[None])[0]
    units = np.append(np.full(outputs - 1, unit), 1)
    output_layer = Linear.quantised((weights[2] * units).T, weights[3] * units)
    return hidden_layer._replace(biases=biases), output_layer


def _loss_slopes(outputs: Array, lessons: Lessons, rows: Array, unit: float) -> Array:
    slopes = np.zeros_like(outputs)
    errors = outputs[:, :-1] - lessons.corrections[rows] / unit
    slopes[:, :-1] = np.clip(4 * errors, -1, 1) * lessons.trust[rows, None] / errors.shape[1]
    if lessons.is_face is not None:
        slopes[:, -1] = (1 + np.tanh(outputs[:, -1] / 2)) / 2 - lessons.is_face[rows]
    return slopes


@kernel
def _adam(weights: Array, gradient: Array, mean: Array, square: Array, rate: float) -> None:
    step, kept = np.float32(rate), np.float32(1 - rate * WEIGHT_DECAY)
    for i in range(len(weights)):
        mean[i] += np.float32(0.1) * (gradient[i] - mean[i])
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] + np.float32(1e-12) - square[i])
        weights[i] = kept * weights[i] - step * mean[i] / np.sqrt(square[i])
