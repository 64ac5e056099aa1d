"""Recall against false alarms, by the protocol in docs/figures.md."""

import csv
from collections import defaultdict

import cv2
import numpy as np

# Name: (smallest face searched for, smallest face counted), in pixels.
SETS = {"fddb": (40, 48), "cmu-mit": (20, 24)}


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
    scores, alarms, hits = np.array(sorted(outcomes, reverse=True)).T
    return 100 * alarms.cumsum() / len(photos), 100 * hits.cumsum() / total, scores


def recall_at(curve, alarms_per_100):
    alarms, recall, _ = curve
    return recall[alarms <= alarms_per_100].max(initial=0)


def _hits(x, y, width, face):
    face_x, face_y, size = face
    return np.hypot(x - face_x, y - face_y) <= 0.35 * size and 0.55 <= width / size <= 1.7
