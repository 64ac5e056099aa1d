"""A matcher's thresholds, from how alike strangers get at sites that it has not seen.

MUCT and Replay-Attack's webcam are the sites. Their photos are also spoilt as poor cameras would,
and their people are split by complexion, since strangers of one group are more alike. The worst
result stands. Yale B stands for the worst camera: bare lamps, and a frame that cuts every face.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from kioskd.arrays import Array, Image
from kioskd.choices import DEFAULT_RISK, ENROLLED_PHOTOS
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.imaging.photos import read_photo
from kioskd.imaging.quality import brightness
from kioskd.lab.training.photos import is_cohort_sitter
from kioskd.match.gallery import MATCH_MARGIN, Gallery
from kioskd.match.matcher import Matcher
from kioskd.match.threshold import RIVALS, Calibration

log = logging.getLogger(__name__)

HEADROOM = 2  # The worst case is held this many times under the risk.
TAIL_SHARE = 0.05
COMPLEXIONS = 3
GALLERY_SIZES, DRAWS = (1, RIVALS, 8, 16, 1000), 4
Camera = Callable[[Image, Generator], Array]
CAMERAS: dict[str, Camera] = {
    "plain": lambda image, _: image,
    "soft": lambda image, _: cv2.GaussianBlur(image, (0, 0), image.shape[1] / 200),
    "dim": lambda image, rng: 0.35 * image + rng.normal(0, 3, (*image.shape[:2], 1)),
    "burnt": lambda image, _: image * np.linspace(0.6, 2.4, image.shape[1])[:, None],
}


class Light(NamedTuple):
    """Every look in one light at one camera."""

    people: Array
    vectors: Array
    shades: Array

    def gallery(self, matcher: Matcher) -> Gallery:
        gallery, albums = Gallery(matcher), {p: self.vectors[self.people == p] for p in self.names}
        gallery.update({p: a[:: math.ceil(len(a) / ENROLLED_PHOTOS)] for p, a in albums.items()})
        return gallery

    @property
    def names(self) -> list[str]:
        return np.unique(self.people).tolist()

    def strangers_scores(self, gallery: Gallery) -> Array:
        scores = np.array([gallery.scores(vector) for vector in self.vectors])
        return np.where(self.people[:, None] == np.array(gallery.people), -np.inf, scores)

    def complexion(self, kind: int) -> "Light":
        ranked = sorted(self.names, key=lambda person: self.shades[self.people == person].mean())
        among = np.isin(self.people, np.array_split(ranked, COMPLEXIONS)[kind])
        return Light(*(each[among] for each in self))


Site = list[Light]


def calibrate(matcher: Matcher, finder: FaceFinder, data: Path) -> Calibration:
    muct = [(p.parent.name, p.name[0], read_photo(p)) for p in sorted(data.glob("muct/*/*.jpg"))]
    webcam = [
        (path.parent.name, path.stem.split("-")[1], frame)
        for path in sorted(data.glob("replay/*/live-*"))
        for _, frame in recorded_frames(path)
    ]
    yale = (
        (path.parent.name, path.name, read_photo(path))
        for path in sorted(data.glob("yale-b/*/*.jpg"))
        if not is_cohort_sitter(path.parent.name)
    )
    large = [_seen(matcher, finder, muct, camera) for camera in CAMERAS.values()]
    small = [_seen(matcher, finder, webcam, CAMERAS[name]) for name in ("plain", "dim")]
    return fit_calibration(matcher, large, small, _seen(matcher, finder, yale, CAMERAS["plain"]))


def fit_calibration(
    matcher: Matcher, large: list[Site], small: list[Site], worst: Site
) -> Calibration:
    """Only `large` sites have the people to be split by complexion, and to set the lead."""

    def scores_at(site: Site) -> list[Array]:
        return [light.strangers_scores(light.gallery(matcher)) for light in site]

    def pairs(scores: Iterable[Array]) -> Array:
        return np.concatenate([each[np.isfinite(each)] for each in scores])

    everyday = [scores_at(site) for site in large + small]
    tail = float(np.median([_tail(pairs(scores)) for scores in everyday]))
    plausible, unlike = np.quantile(np.concatenate(list(map(pairs, everyday))), [0.99, 0.9])
    leaders = [np.concatenate([-np.sort(-s)[:, : 1 + RIVALS] for s in each]) for each in everyday]
    lead = max(_rarely_passed(b[:, 0] - b[:, 1:].mean(axis=1)) for b in leaders[: len(large)])
    groups = [
        scores_at([each.complexion(n) for each in site])
        for site in large
        for n in range(COMPLEXIONS)
    ]
    floor = max(_lowest_floor(scores, lead) for scores in everyday + groups)
    caution = max(_lowest_floor(scores_at(worst), lead, (1, RIVALS)) - floor, tail)
    bars = np.array([floor, lead]) - MATCH_MARGIN * tail
    return Calibration(*np.round([*bars, tail, caution, plausible, unlike], 4).tolist())


def _lowest_floor(lights: list[Array], lead: float, sizes: Iterable[int] = GALLERY_SIZES) -> float:
    """With which doors of every size, given these strangers' scores, keep to the risk."""
    rng, floor = np.random.default_rng(0), 0.0
    for size in sizes:
        drawn = []
        for scores in lights * DRAWS:
            order = np.argsort(rng.random(scores.shape) + np.isinf(scores), axis=1)
            enrolled = np.take_along_axis(scores, order[:, :size], axis=1)
            padded = np.pad(enrolled, ((0, 0), (0, RIVALS)), constant_values=-np.inf)
            drawn.append(-np.sort(-padded)[:, : 1 + RIVALS])
        best, *rivals = np.concatenate(drawn).T
        leading = np.where(best > np.mean(rivals, axis=0) + lead, best, 0)
        floor = max(floor, _rarely_passed(leading[np.isfinite(best)]))
    log.info("Thresholds: a site needs a floor of %.3f", floor)
    return floor


def _rarely_passed(values: Array) -> float:
    """Counted, not extrapolated: an exponential tail overshoots the highest score ever seen."""
    return float(np.quantile(values, 1 - DEFAULT_RISK / HEADROOM, method="higher"))


def _tail(values: Array) -> float:
    """How far the highest values reach beyond where they start, on average."""
    start = np.quantile(values, 1 - min(TAIL_SHARE, 500 / len(values)))
    return float(np.mean(values[values > start] - start))


def _seen(
    matcher: Matcher, finder: FaceFinder, photos: Iterable[tuple[str, str, Array]], camera: Camera
) -> Site:
    """`photos` are (person, light, picture)."""
    rng, lights = np.random.default_rng(0), defaultdict(list)
    for person, light, photo in photos:
        image = np.clip(camera(photo, rng), 0, 255).astype(np.uint8)
        faces = finder.find(image)
        if faces and (vector := matcher.embed(image, faces[0])) is not None:
            lights[light].append((person, vector, brightness(photo, faces[0].box)))
    site = [Light(*map(np.array, zip(*looks, strict=True))) for looks in lights.values()]
    return [light for light in site if len(light.names) > 1 + RIVALS]
