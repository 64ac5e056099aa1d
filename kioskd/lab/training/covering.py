"""Training the network that notices masks and sunglasses, on real ones and drawn ones."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from kioskd.arrays import Array, Grey
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.geometry import Shape
from kioskd.lab.training.disguises import with_glasses, with_mask
from kioskd.lab.training.identities import (
    BARE_RMFD,
    CANVAS_FACE_PX,
    CANVAS_PX,
    SMALLEST_FACE_PX,
    Identities,
    canvas_in,
    pictures,
)
from kioskd.lab.training.layers import Descent, as_batch, exported, new_network, rate_at
from kioskd.lab.training.photos import is_held_out
from kioskd.lab.training.portraits import Portraits
from kioskd.match.covering import COVERINGS
from kioskd.tables import save_tables

log = logging.getLogger(__name__)

STEM, STAGES = 8, ((16, 0), (32, 1), (48, 0))
STEPS = 1500
BARE, REAL, DRAWN = 80, 16, 8  # in a batch; the last two for each covering
SCALE, OFFSET = 5, -4  # From standardised outputs to log odds.
# The log odds that each covering needs. Glasses in poor light come near to sunglasses.
SURE = np.array([-0.5, 1.5], np.float32)
MISLABELLED = 2  # Of a batch's bare faces, those that look most covered may well be.


def covered_photos(folder: Path) -> list[list[Path]]:
    """For each of COVERINGS."""
    rmfd = [path for path in pictures(folder / "rm1") if not BARE_RMFD.fullmatch(path.name)]
    return [pictures(folder / "rof/ROF/masked") + rmfd, pictures(folder / "rof/ROF/sunglasses")]


def train_covering(
    folder: Path, identities: Identities, portraits: Portraits, models: Path, seed: int
) -> None:
    finder, rng = (
        FaceFinder(min_face_px=SMALLEST_FACE_PX, models=models),
        np.random.default_rng(seed),
    )
    real = []
    for paths in covered_photos(folder):
        canvases = (canvas_in(path, finder) for path in paths if not is_held_out(path.parent.name))
        real.append(np.array([canvas for canvas in canvases if canvas is not None]))
    torch.manual_seed(seed)
    network = new_network(STEM, STAGES, len(COVERINGS))
    descent = Descent(network)
    counts = [BARE, *[REAL + DRAWN] * len(COVERINGS)]
    truth = torch.eye(len(counts)).repeat_interleave(torch.tensor(counts), dim=0)[:, 1:]
    for step in range(STEPS):
        batch = _canvases(identities.canvases, real, finder.landmarks.mean, rng)
        odds = SCALE * network(as_batch([portraits.varied(each) for each in batch])) + OFFSET
        losses = functional.binary_cross_entropy_with_logits(odds, truth, reduction="none").sum(1)
        loss = (losses.sum() - losses[:BARE].topk(MISLABELLED).values.sum()) / len(losses)
        loss.backward()
        descent.step(rate_at(step, step / STEPS))
        if step % 250 == 0:
            log.info("Coverings: step %d of %d, loss %.3f", step, STEPS, loss.item())
    save_tables(models / "covering.npz", exported(network, SCALE, OFFSET - SURE))


def _canvases(
    bare: Array, real: list[Array], mean: Shape, rng: Generator
) -> Iterator[Grey | Array]:
    def some(canvases: Array, count: int) -> Array:
        return canvases[rng.integers(len(canvases), size=count)].astype(np.float32)

    shape = mean * CANVAS_FACE_PX + (CANVAS_PX - 1) / 2 * (1 + 1j)
    yield from some(bare, BARE)
    yield from some(real[0], REAL)
    for canvas, pattern in zip(some(bare, DRAWN), some(bare, DRAWN), strict=True):
        yield with_mask(canvas, shape, pattern.T, rng)
    yield from some(real[1], REAL)
    for canvas in some(bare, DRAWN):
        yield with_glasses(canvas, shape, rng, dark=True)
