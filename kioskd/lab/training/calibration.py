"""Measuring how alike strangers get at one camera in one light, which sets a matcher's thresholds.

MUCT is the site. Its photos are also spoilt as poor cameras would, and the worst result stands.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.access.quality import enrollable
from kioskd.arrays import Array, Image
from kioskd.choices import DEFAULT_RISK
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import Matcher
from kioskd.match.threshold import RIVALS, Calibration

log = logging.getLogger(__name__)

SITE = "muct"
HEADROOM = 2  # The thresholds aim this far under the risk, for sites that are worse still.
TAIL_SHARE = 0.05
CAMERAS: dict[str, Callable[[Image, Generator], Array]] = {
    "plain": lambda image, _: image,
    "soft": lambda image, _: cv2.GaussianBlur(image, (0, 0), 1.2),
    "dim": lambda image, rng: 0.35 * image + rng.normal(0, 3, (*image.shape[:2], 1)),
    "burnt": lambda image, _: image * np.linspace(0.6, 2.4, image.shape[1])[:, None],
}


def calibrate(matcher: Matcher, finder: FaceFinder, data: Path) -> Calibration:
    measured = []
    for name, camera in CAMERAS.items():
        lights = list(_strangers_scores(matcher, finder, data / SITE, camera))
        pairs = np.concatenate([scores[np.isfinite(scores)] for scores in lights])
        best = np.concatenate([-np.sort(-scores)[:, : 1 + RIVALS] for scores in lights])
        floor, tail = _rarely_passed(pairs)
        lead, _ = _rarely_passed(best[:, 0] - best[:, 1:].mean(axis=1))
        measured.append(Calibration(floor, lead, tail))
        log.info("Thresholds: a %s camera needs %s", name, measured[-1])
    return Calibration(*np.max(measured, axis=0).round(4).tolist())


def _rarely_passed(values: Array) -> tuple[float, float]:
    """The value that strangers pass as rarely as we aim for, and their tail's scale.

    The highest few are too few to trust, so an exponential is fitted to the top ones.
    """
    share = min(TAIL_SHARE, 500 / len(values))
    start = np.quantile(values, 1 - share)
    tail = float(np.mean(values[values > start] - start))
    return float(start + tail * math.log(share * HEADROOM / DEFAULT_RISK)), tail


def _strangers_scores(
    matcher: Matcher, finder: FaceFinder, site: Path, camera: Callable[[Image, Generator], Array]
) -> Iterator[Array]:
    """For each light, every photo against everyone enrolled in it. Their own is minus infinity."""
    rng = np.random.default_rng(0)
    by_light = defaultdict(list)
    for path in sorted(site.glob("*/*.jpg")):
        by_light[path.name[0]].append(path)
    for paths in by_light.values():
        looks, samples = [], defaultdict(list)
        for path in paths:
            image = np.clip(camera(np.asarray(cv2.imread(str(path))), rng), 0, 255).astype(np.uint8)
            faces = finder.find(image)
            if faces and (vector := matcher.embed(image, faces[0])) is not None:
                looks.append((path.parent.name, vector))
                with suppress(KioskdError):
                    enrollable(image, faces)
                    samples[path.parent.name].append(vector)
        gallery = Gallery(matcher)
        gallery.update({person: np.array(vectors) for person, vectors in samples.items()})
        if len(gallery) > 1 + RIVALS:
            people = np.array(gallery.people)
            yield np.array([np.where(people == p, -np.inf, gallery.scores(v)) for p, v in looks])
