"""Fitting skin colour: one ellipse in each colour space."""

from pathlib import Path

import numpy as np

from kioskd.detect.skin import chroma, distances
from kioskd.tables import save_tables

SKIN_COVERED = 0.998


def train_skin(pixels_csv: Path, model: Path) -> None:
    rows = np.genfromtxt(pixels_csv, delimiter=",", names=True, dtype=int)
    skin = rows[rows["skin"] == 1]
    # Each distinct colour counts once, so that the commonest complexions do not own the ellipse.
    colours = np.column_stack([skin["b"], skin["g"], skin["r"]]).astype(np.uint8)
    spaces = chroma(colours)
    centres = spaces.mean(axis=1)
    whiteners = np.linalg.cholesky(np.linalg.inv([np.cov(space.T) for space in spaces]))
    reach = np.quantile(distances(colours, centres, whiteners), SKIN_COVERED)
    save_tables(model, {"centres": centres, "whiteners": whiteners, "reach": reach})
