"""Fitting the eigenspace: whiten by how one person varies, then keep how people differ most."""

import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array
from kioskd.imaging.linear import Linear
from kioskd.match.channels import LEARNED, PLACES
from kioskd.match.eigenspace import CONDITIONS, Eigenspace, Usual, unit

DIMENSIONS = 768
SYNTHETIC_WEIGHT = 0.6
RIDGE = 0.5  # Of the mean variance. Without it, directions that happened not to vary would rule.
LEARNED_RIDGE = 2.0  # The network has done most of this already.
ENERGY_POWER = 0.2  # Leans towards the first eigenfaces, which hold on other cameras too.
FULL_WEIGHT_PHOTOS = 10  # A much photographed person must not define how everyone varies.
NEAR = 0.15  # Of the face's width.
FAR_TRUST = 0.4  # With a few thousand people, distant features vary together mostly by chance.
# The cohort must have a crowd around every kind of face, and of picture. For each source: how many,
# and the share of those that are spoilt. News photos are mostly of white men.
COHORT = {
    "lfw": (800, 0.6),
    "web-faces": (300, 0.4),
    "utk": (1000, 0.3),
    "scarce": (2800, 0.35),
    "yale-b": (600, 0),
    "poor": (400, 0),
}


def fit_eigenspace(roberts: Array, learned: Array, people: Array, rng: Generator) -> Eigenspace:
    """The features are (photo, look, feature). Look 0 is the photo; the rest are synthetic."""
    sources = np.array([name.partition("/")[0] for name in people])
    ordinary = ~np.isin(sources, ["yale-b", "poor"])
    usual = Usual(roberts[ordinary, 0].mean(axis=0), roberts[ordinary, 0].std(axis=0))
    centre, between, within = _variation(usual.departures(roberts[ordinary]), people[ordinary])
    conditions = strongest_axes(within, CONDITIONS)[1]
    nearness = np.exp(-((np.abs(PLACES[:, None] - PLACES) / NEAR) ** 2) / 2, dtype=np.float32)
    between *= FAR_TRUST + (1 - FAR_TRUST) * nearness
    eigenfaces = _eigenfaces(between, within, DIMENSIONS - CONDITIONS - LEARNED, RIDGE)
    projection = _centred(np.concatenate([conditions, eigenfaces]), centre)

    centre, between, within = _variation(unit(learned[ordinary]), people[ordinary])
    learned_projection = _centred(_eigenfaces(between, within, LEARNED, LEARNED_RIDGE), centre)
    space = Eigenspace(usual, projection, learned_projection, cohort=projection)
    chosen = _cohort(sources, people, roberts.shape[1], rng)
    cohort = space.vectors(roberts[chosen], learned[chosen])
    return space._replace(cohort=Linear.quantised(cohort * space.likeness_signs))


def _cohort(sources: Array, people: Array, looks: int, rng: Generator) -> tuple[Array, Array]:
    """Which photos, and which look at each."""
    _, person, photos_of = np.unique(people, return_inverse=True, return_counts=True)
    photos, spoilt = [], []
    for source, (count, share) in COHORT.items():
        among = np.flatnonzero(sources == source)
        odds = 1 / photos_of[person[among]]
        photos.append(rng.choice(among, min(count, len(among)), False, odds / odds.sum()))
        spoilt.append(rng.random(len(photos[-1])) < share)
    chosen = np.concatenate(photos)
    return chosen, np.concatenate(spoilt) * rng.integers(1, looks, len(chosen))


def _variation(features: Array, people: Array) -> tuple[Array, Array, Array]:
    """The mean person, how people differ, and how one person varies."""
    _, person, photos = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(photos), features.shape[-1]), np.float32)
    np.add.at(means, person, features[:, 0] / photos[person, None])
    centre = means.mean(axis=0)
    real = _real_variation(features[:, 0] - means[person], photos[person])
    return centre, scatter(means - centre), real + SYNTHETIC_WEIGHT * _synthetic_variation(features)


def _centred(axes: Array, centre: Array) -> Linear:
    projection = Linear.quantised(axes)
    return projection._replace(biases=-projection(centre[None])[0])


def _eigenfaces(between: Array, within: Array, count: int, ridge: float) -> Array:
    floor = ridge * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    whitening = np.linalg.inv(np.linalg.cholesky(within + floor))
    energies, axes = strongest_axes(whitening @ between @ whitening.T, count)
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
