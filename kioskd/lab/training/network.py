"""Training the learned channel: a small network that names the training people, by the cosine of
its output with a centre for each."""

import copy
import logging
import math
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from kioskd.arrays import Array
from kioskd.lab.training.identities import Identities
from kioskd.lab.training.layers import Descent, as_batch, new_network, quick_arithmetic, rate_at
from kioskd.lab.training.portraits import Portraits, portrait_of
from kioskd.match.channels import LEARNED

log = logging.getLogger(__name__)

STEM, STAGES = 24, ((48, 1), (96, 2), (160, 1))
BATCH = 256
SCALE, MARGIN = 32, 0.35
CENTRE_RATE = 2.5
AVERAGED_STEPS = 200
SAVE_EVERY = 250
PHOTO_COUNT_POWER = -0.35  # A much photographed person is shown more, but not in proportion.
SCARCE_GROUPS = "asian", "black", "indian"
SCARCE_SHARE = 0.06  # Each group is about this share of the people.
SCARCE_ODDS, SCARCE_FROM = 3, 0.3  # They are shown more once the network can tell who they are.


class Schedule(NamedTuple):
    """Training ends with whichever runs out first. Only a count of steps is repeatable."""

    steps: int
    seconds: float = math.inf


class Trainer:
    def __init__(self, identities: Identities, groups: Identities, seed: int) -> None:
        """`groups` has faces whose "person" is their ethnic group."""
        torch.manual_seed(seed)
        self._canvases, self._groups = identities.canvases, groups
        names, self._labels = np.unique(identities.people, return_inverse=True)
        self.people = names
        registers = [name.partition("/")[0] for name in names]
        self._bounds = [*np.unique(registers, return_index=True)[1].tolist(), len(names)]
        self._even_odds = np.bincount(self._labels)[self._labels] ** PHOTO_COUNT_POWER
        self._head_starts = np.random.default_rng(seed).random(len(self._labels))
        self.network = new_network(STEM, STAGES, LEARNED)
        self.average = copy.deepcopy(self.network).eval()
        self._centres = functional.normalize(torch.randn(len(names), LEARNED)).requires_grad_()
        self._descent = Descent(self.network)
        self._step, self._seconds = 0, 0.0

    def run(
        self, portraits: Portraits, schedule: Schedule, checkpoint: Path, rng: Generator
    ) -> None:
        """Carries on from the checkpoint, if there is one."""
        if checkpoint.exists():
            self.load(checkpoint)
        odds = self._even_odds
        while self._progress(schedule) < 1:
            if odds is self._even_odds and self._progress(schedule) >= SCARCE_FROM:
                odds = odds * np.where(self.scarce_people(), SCARCE_ODDS, 1)[self._labels]
            losses = []
            for photos in self._batches(odds, rng):
                if (progress := self._progress(schedule)) >= 1:
                    break
                began_s = time.monotonic()
                batch = as_batch([portraits.varied(canvas) for canvas in self._canvases[photos]])
                losses.append(self._learn(batch, self._labels[photos], progress))
                self._step += 1
                self._seconds += time.monotonic() - began_s
            self._save(checkpoint)
            done = 100 * self._progress(schedule)
            log.info("Network: step %d, %.0f%%, loss %.2f", self._step, done, np.mean(losses))

    def load(self, checkpoint: Path) -> None:
        saved = torch.load(checkpoint)
        self.network.load_state_dict(saved["network"])
        self.average.load_state_dict(saved["average"])
        self._centres.data, self._step, self._seconds = saved["rest"]

    def _save(self, checkpoint: Path) -> None:
        networks = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        partial = checkpoint.with_suffix(".partial")
        torch.save({**networks, "rest": (self._centres.data, self._step, self._seconds)}, partial)
        partial.replace(checkpoint)

    def _progress(self, schedule: Schedule) -> float:
        return max(self._step / schedule.steps, self._seconds / schedule.seconds)

    def _batches(self, odds: Array, rng: Generator) -> list[Array]:
        """Each photo comes round at its own steady pace. Random draws would repeat some soon."""
        pace, rounds = odds / odds.sum() * SAVE_EVERY * BATCH, self._step // SAVE_EVERY
        shown = self._head_starts + pace * rounds
        due = np.repeat(
            np.arange(len(odds)), (np.floor(shown + pace) - np.floor(shown)).astype(int)
        )
        return np.array_split(rng.permutation(due), SAVE_EVERY)

    @torch.no_grad()
    def scarce_people(self) -> Array:
        """Whether each person is of a group that the photos have few of: a model-labelled guess."""

        def embedded(canvases: Array) -> Tensor:
            parts = np.array_split(canvases, len(canvases) // BATCH + 1)
            batches = (as_batch([portrait_of(canvas) for canvas in part]) for part in parts)
            return functional.normalize(torch.cat([self.average(batch) for batch in batches]))

        known = embedded(self._groups.canvases)
        names, groups = np.unique(self._groups.people, return_inverse=True)
        spread = known.T @ known + torch.eye(LEARNED)
        readout = torch.linalg.solve(spread, known.T @ torch.eye(len(names))[groups])
        first_photos = np.unique(self._labels, return_index=True)[1]
        faces = embedded(self._canvases[first_photos]) + self._centres
        guesses = (faces @ readout)[:, np.isin(names, SCARCE_GROUPS)].numpy()
        return (guesses > np.quantile(guesses, 1 - SCARCE_SHARE, axis=0)).any(axis=1)

    def _learn(self, batch: Tensor, labels: Array, progress: float) -> float:
        with quick_arithmetic():
            outputs = self.network(batch)
        loss = self._loss(functional.normalize(outputs.float()), labels, progress)
        loss.backward()
        self._descend(rate_at(self._step, progress))
        return loss.item()

    def _loss(self, faces: Tensor, labels: Array, progress: float) -> Tensor:
        """Each face competes within its register, where no two labels are one person.

        It also keeps the rivals hard: relatives, and people photographed alike.
        """
        margin, total = MARGIN * min(progress / 0.4, 1), torch.zeros(())
        registers = self._centres.tensor_split(self._bounds[1:-1])
        for first, centres in zip(self._bounds, registers, strict=False):
            rows = np.flatnonzero((labels >= first) & (labels < first + len(centres)))
            own = torch.from_numpy(labels[rows] - first)
            logits = SCALE * faces[rows] @ centres.T
            logits[torch.arange(len(rows)), own] -= SCALE * margin
            total = total + functional.cross_entropy(logits, own, reduction="sum")
        return total / len(labels)

    @torch.no_grad()
    def _descend(self, rate: float) -> None:
        self._descent.step(rate)
        assert self._centres.grad is not None
        moved = self._centres - (0.1 + 0.9 * rate) * CENTRE_RATE * self._centres.grad
        self._centres.copy_(functional.normalize(moved))
        self._centres.grad = None
        share = max(1 / AVERAGED_STEPS, 10 / (self._step + 10))
        states = self.average.state_dict().values(), self.network.state_dict().values()
        for averaged, latest in zip(*states, strict=True):
            if averaged.is_floating_point():
                averaged.lerp_(latest, share)
