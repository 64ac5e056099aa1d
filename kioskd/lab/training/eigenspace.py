"""Fitting the eigenspace: whiten by how one person varies, then keep how people differ most."""

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.match.eigenspace import CONDITIONS, Eigenspace, Usual

DIMENSIONS = 768
SYNTHETIC_WEIGHT = 0.6
RIDGE = 0.5  # Of the mean variance. Without it, directions that happened not to vary would rule.
ENERGY_POWER = 0.2  # Leans towards the first eigenfaces, which hold on other cameras too.
FULL_WEIGHT_PHOTOS = 10  # A much photographed person must not define how everyone varies.
NEAR = 0.15  # Of the face's width.
FAR_TRUST = 0.4  # With a few thousand people, distant features vary together mostly by chance.
COHORT = 4000
# News photos are mostly of white men. The cohort must have a crowd around every kind of face.
COHORT_ODDS = {"utk": 5, "muct": 2, "lfw": 1, "web-faces": 0.5}


def fit_eigenspace(features: Array, places: Array, people: Array, rng: Generator) -> Eigenspace:
    """`features` is (photo, look, feature). Look 0 is the photo itself; the rest are synthetic."""
    usual = Usual(features[:, 0].mean(axis=0), features[:, 0].std(axis=0))
    departures = usual.departures(features)
    _, person, photos = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(photos), len(places)), np.float32)
    np.add.at(means, person, departures[:, 0] / photos[person, None])
    centre = means.mean(axis=0)

    real = _real_variation(departures[:, 0] - means[person], photos[person])
    within = real + SYNTHETIC_WEIGHT * _synthetic_variation(departures)
    conditions = strongest_axes(within, CONDITIONS)[1]
    nearness = np.exp(-((np.abs(places[:, None] - places) / NEAR) ** 2) / 2, dtype=np.float32)
    between = scatter(means - centre) * (FAR_TRUST + (1 - FAR_TRUST) * nearness)
    projection = Linear.quantised(np.concatenate([conditions, _eigenfaces(between, within)]))
    projection = projection._replace(biases=-projection(centre[None])[0])

    odds = np.array([COHORT_ODDS[name.partition("/")[0]] for name in people])
    chosen = rng.choice(len(people), COHORT, replace=False, p=odds / odds.sum())
    space = Eigenspace(usual, projection, cohort=projection)
    cohort = space.vectors(features[chosen, rng.integers(2, size=COHORT)])
    return space._replace(cohort=Linear.quantised(cohort * space.signs))


def _eigenfaces(between: Array, within: Array) -> Array:
    ridge = RIDGE * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    whitening = np.linalg.inv(np.linalg.cholesky(within + ridge))
    energies, axes = strongest_axes(whitening @ between @ whitening.T, DIMENSIONS - CONDITIONS)
    return energies[:, None] ** ENERGY_POWER * axes @ whitening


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
