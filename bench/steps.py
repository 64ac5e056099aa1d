"""What each step adds to the matcher. Every row is fitted afresh on the training set."""

import cv2
import numpy as np

from bench.common import SHARED, TEST, print_table
from bench.matching import SITES
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.geometry import as_shape, fit_similarity
from kioskd.imaging.pyramid import Pyramid
from kioskd.imaging.smqt import smqt_codes
from kioskd.lab.evaluation.protocol import split_albums
from kioskd.lab.training.eigenspace import fit_eigenspace
from kioskd.lab.training.matcher import varied_looks
from kioskd.lab.training.photos import load_faces
from kioskd.match import channels
from kioskd.match.eigenspace import CONDITIONS
from kioskd.match.face_space import SIDE_PX, standardised
from kioskd.match.gallery import template_of
from kioskd.match.warp import WARPED_FACES, WARPED_PX, ShapeWarp

CELLS = 12
SHIPPED = "+ Roberts bends"


def smqt_channel(warped):
    """How often each of the nine bits is set in each cell, at two radii, with the mirror's."""
    cells = []
    for grey in warped.astype(np.uint8), warped[:, ::-1].astype(np.uint8):
        for radius in 1, 3:
            codes = smqt_codes(np.pad(grey, radius, "edge"), radius)
            bits = (codes[..., None] >> np.arange(9, dtype=np.uint16) & 1).astype(np.float32)
            cells.append(cv2.resize(bits[:96, :96], (CELLS, CELLS), interpolation=cv2.INTER_AREA))
    return np.reshape(cells, (2, 2, CELLS, CELLS, 9)).sum(axis=0)[:, :, : CELLS // 2].ravel()


def describers(mean):
    warp = ShapeWarp(mean)

    def edges(patch):
        return channels.edges(channels.logarithm(patch))

    def upright(grey, shape):
        scale, centre = fit_similarity(mean, shape)
        return Pyramid(grey).patch(centre, scale * WARPED_FACES / WARPED_PX, WARPED_PX)

    def pixels(*look):
        return standardised(upright(*look)).ravel()

    def with_smqt(*look):
        return np.append(channels.describe(warp(*look)), smqt_channel(warp(*look)))

    edge_places = channels.PLACES[: len(edges(np.ones((WARPED_PX, WARPED_PX), np.float32)))]
    pixel_places = (np.arange(SIDE_PX) + 1j * np.arange(SIDE_PX)[:, None]).ravel() / SIDE_PX
    half = (np.arange(CELLS // 2) + 1j * np.arange(CELLS)[:, None]) / CELLS
    smqt_places = np.append(channels.PLACES, np.tile(half.repeat(9), 2))
    return {
        "Pixels, whitened by how a person varies": (pixels, pixel_places),
        "Roberts edges in place of pixels": (lambda *look: edges(upright(*look)), edge_places),
        "+ warped to the mean shape": (lambda *look: edges(warp(*look)), edge_places),
        SHIPPED: (lambda *look: channels.describe(warp(*look)), channels.PLACES),
        "All that, + SMQT patterns (left out)": (with_smqt, smqt_places),
    }


def accepted(space, albums, enrol, cohort, conditions):
    def vector(features):
        whole = space.vectors(features[None])[0]
        whole[:CONDITIONS] *= conditions
        return whole

    vectors = {p: [f if f is None else vector(f) for f in album] for p, album in albums.items()}
    split = split_albums(vectors, enrol)
    templates = np.array([template_of(samples) for samples in split.enrolled.values()])
    probes = np.array([attempt.vector for attempt in split.seen])
    crowding = space.crowding(probes)[:, None] + space.crowding(templates)
    scores = probes * space.signs @ templates.T - cohort * crowding / 2
    return f"{split.comparisons(list(split.enrolled), scores).accepted_at().rate:.1%}"


def main():
    finder, rng, train = FaceFinder(min_face_px=40), np.random.default_rng(0), SHARED / "data/train"
    steps = describers(finder.landmarks.mean)
    people, looks = zip(*varied_looks(train, load_faces(train), finder.landmarks, rng), strict=True)
    sites = {site: {name: {} for name in steps} for site in SITES}
    for site, by_step in sites.items():
        for path in sorted(TEST.glob(f"people/{site}/*/*.jpg")):
            faces = finder.find(image := cv2.imread(str(path)))
            for name, (describe, _) in steps.items():
                features = describe(image, as_shape(faces[0].points)) if faces else None
                by_step[name].setdefault(path.parent.name, []).append(features)

    def row(head, name, cohort, conditions):
        return [
            head,
            *(accepted(space, sites[s][name], n, cohort, conditions) for s, n in SITES.items()),
        ]

    rows, normalised = [], False
    for name, (describe, places) in steps.items():
        features = np.array([[describe(*look) for look in each] for each in looks])
        space = fit_eigenspace(features, places, np.array(people), rng)
        rows.append(row(name, name, normalised, normalised))
        if name == SHIPPED:
            normalised = True
            rows.append(row("+ scores less their crowding", name, True, False))
            rows.append(row("+ shared conditions count against", name, True, True))
    print_table("Own attempts accepted at 1 in 10,000", ["", *SITES], rows)
