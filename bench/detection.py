"""Which faces are found, how exactly, and what the skin gate costs."""

import csv
from pathlib import Path

import cv2
import numpy as np

from bench import peers
from bench.common import TEST, print_table
from bench.recall import SETS, draw_curves, recall_at, recall_curve
from kioskd.detect.finder import FaceFinder
from kioskd.detect.skin import Skin
from kioskd.lab.evaluation.comparisons import Share
from kioskd.lab.training.photos import read_shapes
from kioskd.tables import SHIPPED_MODELS

CURVES = Path(__file__).parents[1] / "docs/recall.svg"
# The columns of each eye's centre in the authors' tables.
LABELLED_EYES = {
    "muct/landmarks76.csv": [31, 36],
    "london/landmarks189.csv": [0, 1],
    "lfw/landmarks.csv": [0, 1],
}


def recall():
    curves, shipped = {}, []
    for name, (from_px, _) in SETS.items():
        folder = TEST / "detection" / name
        ours = {"kioskd": peers.kioskd(from_px)}
        ours["kioskd, `haar`"] = peers.kioskd(from_px, "haar")
        ours["kioskd, `skin`"] = peers.kioskd(from_px, "skin")
        detectors = ours | peers.installed_peers(from_px)
        curves[name] = {label: recall_curve(folder, each) for label, each in detectors.items()}
        alarms, found, _ = curves[name]["kioskd"]
        shipped.append(f"{name}: {found[-1]:.1f}% with {alarms[-1]:.1f} false alarms per 100")
    rows = [
        [label, *(f"{recall_at(curves[name][label], n):.1f}" for name in SETS for n in (1, 10))]
        for label in curves["fddb"]
    ]
    print_table("Recall", ["", *(f"{name}, {n}" for name in SETS for n in (1, 10))], rows)
    print("\nWith every detection counted:", "; ".join(shipped))
    CURVES.write_text(draw_curves(curves))


def found_share(finder, paths, change=lambda image: image):
    return Share.of([bool(finder.find(change(cv2.imread(str(path))))) for path in paths])


def sites():
    finder = FaceFinder(min_face_px=40)
    names = ["georgia-tech", "muct", "london", "nuaa", "orl", "lfw"]
    shares = [found_share(finder, sorted(TEST.glob(f"people/{name}/*/*.jpg"))) for name in names]
    print_table("Faces found", names, [shares])


def eyes():
    finder, rows = FaceFinder(min_face_px=40), []
    for table, columns in LABELLED_EYES.items():
        path, errors = TEST / "people" / table, []
        with path.open() as file:
            by_model = {row["path"] for row in csv.DictReader(file) if row.get("labels") == "model"}
        for name, shape in read_shapes(path).items():
            if name not in by_model and np.isfinite(truth := shape[columns]).all():
                faces = finder.find(cv2.imread(str(path.parent / name)))
                worst = [np.abs(face.eyes @ [1, 1j] - truth).max() for face in faces]
                errors.append(min(worst, default=np.inf) / abs(truth[1] - truth[0]))
        rows.append(
            [path.parent.name, Share.of(np.array(errors) <= 0.1), f"{np.median(errors):.3f}"]
        )
    print_table("Eyes", ["Set", "Both within 0.1 of the eye distance", "Median, worse eye"], rows)


def hardships():
    """Georgia Tech's photos, spoilt around the face that was found in each."""
    rng, finder = np.random.default_rng(0), FaceFinder()

    def tilted(image, box):
        return cv2.warpAffine(
            image, cv2.getRotationMatrix2D(box.centre, rng.choice([-20, 20]), 1), (640, 480)
        )

    def backlit(image, box):
        lit = np.clip(image * 3.0, 0, 255)
        x, y, width, height = (max(round(value), 0) for value in box)
        lit[y : y + height, x : x + width] = 20 + 0.2 * image[y : y + height, x : x + width]
        return lit

    def masked(image, box):
        x, y, width, height = (max(round(value), 0) for value in box)
        image[y + height // 2 : y + height, x : x + width] = 200, 170, 140
        return image

    changes = {
        "A fifth of the face beyond the edge": lambda image, box: image[
            :, max(round(box.x + box.width / 5), 0) :
        ],
        "Tilted by 20° more": tilted,
        "A sixth of the light, with noise": lambda image, _: (
            image / 6 + rng.normal(0, 2, image.shape)
        ),
        "Backlit": backlit,
        "Lower half covered": masked,
    }
    finders = {"`snow`": finder, "`haar`": FaceFinder("haar")}
    images = [cv2.imread(str(p)) for p in sorted(TEST.glob("people/georgia-tech/*/*.jpg"))[::4]]
    boxed = [(image, faces[0].box) for image in images if (faces := finder.find(image))]
    rows = []
    for head, change in changes.items():
        spoilt = [
            np.clip(change(image.copy(), box), 0, 255).astype(np.uint8) for image, box in boxed
        ]
        shares = [
            Share.of([bool(each.find(image)) for image in spoilt]) for each in finders.values()
        ]
        rows.append([head, *(f"{share.rate:.1%}" for share in shares)])
    print_table(f"Hard cases, {len(boxed)} photos each", ["", *finders], rows)


def groups():
    plain, gated = FaceFinder(min_face_px=40), FaceFinder(min_face_px=40, skin_gate=True)
    rows = [
        [folder.name, *(found_share(each, sorted(folder.glob("*.jpg"))) for each in (plain, gated))]
        for folder in sorted(TEST.glob("groups/*/"))
    ]
    print_table("Faces found by group", ["Group", "Found", "With the skin gate"], rows)


def skin_pixels():
    skin, hits, claimed, true = Skin(SHIPPED_MODELS / "skin.npz"), 0, 0, 0
    for path in sorted(TEST.glob("skin/*.jpg")):
        found = skin.mask(cv2.imread(str(path))) > 0
        truth = cv2.imread(str(path.with_name(f"{path.stem}-mask.png")), cv2.IMREAD_GRAYSCALE) > 127
        hits, claimed, true = (
            hits + (found & truth).sum(),
            claimed + found.sum(),
            true + truth.sum(),
        )
    print(f"\nSkin pixels: precision {hits / claimed:.1%}, recall {hits / true:.1%}")


def main():
    for measure in recall, sites, eyes, hardships, groups, skin_pixels:
        measure()
