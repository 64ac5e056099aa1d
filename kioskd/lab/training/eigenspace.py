"""Fitting the eigenspace: whiten by how one person varies, then keep how people differ most."""

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.match.eigenspace import CONDITIONS, Eigenspace, signs_of, vectors_of

IDENTITY_DIMENSIONS = 720
SYNTHETIC_WEIGHT = 0.6
RIDGE = 0.5  # Of the mean variance. Without it, directions that happened not to vary would rule.
ENERGY_POWER = 0.2  # Leans towards the first eigenfaces, which hold on other cameras too.
FULL_WEIGHT_PHOTOS = 10  # A much photographed person must not define how everyone varies.
COHORT = 3000


def fit_eigenspace(features: Array, people: Array, rng: Generator) -> Eigenspace:
    """`features` is (photo, look, feature). Look 0 is the photo itself; the rest are synthetic."""
    _, person, photos = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(photos), features.shape[2]), np.float32)
    np.add.at(means, person, features[:, 0] / photos[person, None])
    centre = means.mean(axis=0)
    real = _real_variation(features[:, 0] - means[person], photos[person])
    synthetic = _synthetic_variation(features)
    conditions = strongest_axes(real + synthetic, CONDITIONS)[1]

    within = real + SYNTHETIC_WEIGHT * synthetic
    within += RIDGE * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    energies, axes = strongest_axes(scatter((means - centre) @ whitening.T), IDENTITY_DIMENSIONS)
    eigenfaces = energies[:, None] ** ENERGY_POWER * axes @ whitening

    projection = Linear.quantised(np.concatenate([conditions, eigenfaces]))
    projection = projection._replace(biases=-projection(centre[None])[0])
    chosen = rng.permutation(len(features))[:COHORT]
    cohort = vectors_of(projection, features[chosen, rng.integers(2, size=len(chosen))])
    return Eigenspace(projection, Linear.quantised(cohort * signs_of(projection)))


def _real_variation(offsets: Array, photos: Array) -> Array:
    offsets, photos = offsets[photos > 1], photos[photos > 1]
    weights = np.minimum(np.sqrt(FULL_WEIGHT_PHOTOS / photos), 1) * photos / (photos - 1)
    return scatter(offsets * np.sqrt(weights / weights.mean(), dtype=np.float32)[:, None])


def _synthetic_variation(features: Array) -> Array:
    middles, looks = features.mean(axis=1), features.shape[1]
    return np.sum([scatter(features[:, look] - middles) for look in range(looks)], 0) / (looks - 1)


def scatter(rows: Array) -> Array:
    return rows.T @ rows / len(rows)


def strongest_axes(spread: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues, and their eigenvectors as rows."""
    energies, axes = np.linalg.eigh(spread)
    return energies[::-1][:count], axes.T[::-1][:count]
