"""Measuring how alike strangers get at one camera in one light, which sets a matcher's thresholds.

MUCT is the site. Its photos are also spoilt as poor cameras would, and its people are split by
complexion, since strangers of one group are more alike. The worst result stands.
Yale B stands for the worst camera: bare lamps, and a frame that cuts every face in the same way.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.access.quality import enrollable
from kioskd.arrays import Array, Image
from kioskd.choices import DEFAULT_RISK
from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.imaging.quality import brightness
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import Matcher
from kioskd.match.threshold import RIVALS, Calibration

log = logging.getLogger(__name__)

SITE, WORST_SITE = "muct", "yale-b"
HEADROOM = 2  # The thresholds aim this many times under the risk.
BEYOND_WORST = 1.5  # Two sites do not span all cameras, so the gap between them is stretched.
TAIL_SHARE = 0.05
COMPLEXIONS = 3
Camera = Callable[[Image, Generator], Array]
CAMERAS: dict[str, Camera] = {
    "plain": lambda image, _: image,
    "soft": lambda image, _: cv2.GaussianBlur(image, (0, 0), 1.2),
    "dim": lambda image, rng: 0.35 * image + rng.normal(0, 3, (*image.shape[:2], 1)),
    "burnt": lambda image, _: image * np.linspace(0.6, 2.4, image.shape[1])[:, None],
}


def calibrate(matcher: Matcher, finder: FaceFinder, data: Path) -> Calibration:
    floors, leads, everyday = [], [], []
    site = _by_light(data / SITE, light_of=lambda path: path.name[0])
    for name, camera in CAMERAS.items():
        lights = list(_strangers_scores(matcher, finder, site, camera))
        for kind in range(COMPLEXIONS):
            pairs = np.concatenate([scores[kinds == kind] for scores, kinds in lights])
            floors.append(_rarely_passed(pairs))
        best = np.concatenate([-np.sort(-scores)[:, : 1 + RIVALS] for scores, _ in lights])
        leads.append(_rarely_passed(best[:, 0] - best[:, 1:].mean(axis=1))[0])
        everyday += [scores[np.isfinite(scores)] for scores, _ in lights]
        log.info("Thresholds: measured with a %s camera", name)
    floor, tail = max(floors)[0], np.median([tail for _, tail in floors])
    site = _by_light(data / WORST_SITE, light_of=lambda path: path.name)
    lights = list(_strangers_scores(matcher, finder, site, CAMERAS["plain"]))
    worst, _ = _rarely_passed(np.concatenate([each[np.isfinite(each)] for each, _ in lights]))
    caution = BEYOND_WORST * max(worst - floor, 0)
    plausible, unlike = np.quantile(np.concatenate(everyday), [0.99, 0.9])
    return Calibration(*np.round([floor, max(leads), tail, caution, plausible, unlike], 4).tolist())


def _by_light(site: Path, light_of: Callable[[Path], str]) -> list[list[Path]]:
    paths = sorted(sorted(site.glob("*/*.jpg")), key=light_of)
    return [list(lit_alike) for _, lit_alike in groupby(paths, light_of)]


def _rarely_passed(values: Array) -> tuple[float, float]:
    """The value that strangers pass as rarely as we aim for, and their tail's scale.

    The highest few are too few to trust, so an exponential is fitted to the top ones.
    """
    share = min(TAIL_SHARE, 500 / len(values))
    start = np.quantile(values, 1 - share)
    tail = float(np.mean(values[values > start] - start))
    return float(start + tail * math.log(share * HEADROOM / DEFAULT_RISK)), tail


def _strangers_scores(
    matcher: Matcher, finder: FaceFinder, site: list[list[Path]], camera: Camera
) -> Iterator[tuple[Array, Array]]:
    """For each light, every photo's score against everyone else enrolled in it.

    With each score comes the complexion that the two share, or −1.
    """
    rng = np.random.default_rng(0)
    for paths in site:
        visitors, looks, samples = [], [], defaultdict(list)
        shades: dict[str, float] = {}
        for path in paths:
            person, photo = path.parent.name, np.asarray(cv2.imread(str(path)))
            image = np.clip(camera(photo, rng), 0, 255).astype(np.uint8)
            faces = finder.find(image)
            if faces and (vector := matcher.embed(image, faces[0])) is not None:
                visitors.append(person)
                looks.append(vector)
                shades.setdefault(person, brightness(photo, faces[0].box))
                with suppress(KioskdError):
                    enrollable(image, faces)
                    samples[person].append(vector)
        gallery = Gallery(matcher)
        gallery.update({person: np.array(vectors) for person, vectors in samples.items()})
        if len(gallery) > 1 + RIVALS:
            ranked = enumerate(sorted(shades, key=shades.__getitem__))
            kind = {person: COMPLEXIONS * rank // len(shades) for rank, person in ranked}
            rows, columns = ([kind[each] for each in side] for side in (visitors, gallery.people))
            own = np.array(visitors)[:, None] == np.array(gallery.people)
            scores = np.where(own, -np.inf, [gallery.scores(look) for look in looks])
            yield scores, np.where(np.equal.outer(rows, columns) & ~own, columns, -1)
