"""Recall against false alarms, by the protocol in docs/figures.md."""

import csv
from collections import defaultdict

import cv2
import numpy as np

# Name: (smallest face searched for, smallest face counted), in pixels.
SETS = {"fddb": (40, 48), "cmu-mit": (20, 24)}
COLOURS = "#0072b2", "#56b4e9", "#999999", "#d55e00", "#009e73", "#cc79a7", "#e69f00"


def recall_curve(folder, detect):
    """(False alarms per 100 photos, recall in percent, score), by falling score.

    `detect(image)` gives rows of centre x, centre y, width and score.
    """
    counted_px = SETS[folder.name][1]
    truth = defaultdict(list)
    with (folder / "faces.csv").open() as file:
        for row in csv.DictReader(file):
            truth[row["path"]].append((float(row["x"]), float(row["y"]), float(row["size"])))
    total = sum(size >= counted_px for faces in truth.values() for _, _, size in faces)
    photos = sorted(folder.glob("*.jpg"))
    outcomes = []
    for photo in photos:
        unclaimed = truth[photo.name]
        for x, y, width, score in sorted(detect(cv2.imread(str(photo))), key=lambda row: -row[3]):
            face = next((face for face in unclaimed if _hits(x, y, width, face)), None)
            if face:
                unclaimed.remove(face)
            outcomes.append((score, face is None, face is not None and face[2] >= counted_px))
    scores, alarms, hits = np.reshape(sorted(outcomes, reverse=True), (-1, 3)).T
    return 100 * alarms.cumsum() / len(photos), 100 * hits.cumsum() / total, scores


def recall_at(curve, alarms_per_100):
    alarms, recall, _ = curve
    return recall[alarms <= alarms_per_100].max(initial=0)


def draw_curves(curves):
    """An SVG with a panel for each set: recall, against false alarms on a log scale."""
    parts = []
    for panel, (name, detectors) in enumerate(curves.items()):
        left = 45 + 340 * panel

        def at(alarms, recall, left=left):
            return round(left + 150 * np.log10(2 * alarms), 1), round(530 - 5 * recall, 1)

        parts.append(
            f'<text x="{left}" y="18">{name}: recall by false alarms per 100 photos</text>'
        )
        for recall in range(50, 101, 10):
            x, y = at(0.5, recall)
            parts.append(f'<path d="M{x} {y}h300" stroke="#ddd"/>')
            parts.append(f'<text x="{x - 38}" y="{y + 4}">{recall}%</text>')
        parts += [f'<text x="{at(n, 0)[0] - 6}" y="298">{n}</text>' for n in (1, 3, 10, 30)]
        for row, (label, curve) in enumerate(detectors.items()):
            steps = [(n, recall_at(curve, n)) for n in np.geomspace(0.5, 50, 30)]
            points = " ".join("{},{}".format(*at(*step)) for step in steps if step[1] >= 50)
            colour = COLOURS[row]
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
            )
            if points and not panel:
                words = label.replace("`", "")
                parts.append(f'<text x="700" y="{40 + 20 * row}" fill="{colour}">{words}</text>')
    font = 'font-family="sans-serif" font-size="12"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 310" {font}>'
    return "\n".join([head, '<rect width="800" height="310" fill="white"/>', *parts, "</svg>\n"])


def _hits(x, y, width, face):
    face_x, face_y, size = face
    return np.hypot(x - face_x, y - face_y) <= 0.35 * size and 0.55 <= width / size <= 1.7
