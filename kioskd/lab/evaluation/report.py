"""A study as one HTML file, which needs nothing from the network."""

import base64
import os
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from kioskd.arrays import Array
from kioskd.lab.evaluation.albums import Photo
from kioskd.lab.evaluation.baseline import SIDE_PX, PixelEigenfaces
from kioskd.lab.evaluation.charts import clearance_histogram, error_curves
from kioskd.lab.evaluation.comparisons import percent
from kioskd.lab.evaluation.conclusions import Conclusions
from kioskd.lab.evaluation.study import Study
from kioskd.lab.stage_sheet import as_grey
from kioskd.match.eigenfaces import Eigenfaces

PAIRS = 8
EIGENFACES = 9
LISTED = 20


def write_report(study: Study, conclusions: Conclusions, title: str, path: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {"percent": percent, "embedded": _embedded, "count": "{:,}".format}
    matchers = {"door": study.comparisons, **study.baselines}
    page = pages.get_template("report.html").render(
        title=title,
        study=study,
        matchers=matchers,
        curves=error_curves(study.trial, matchers),
        histogram=clearance_histogram(study.trial),
        pairs=_closest_pairs(study),
        conclusions=conclusions,
        spaces=_face_spaces(study),
        faceless=[photo for photo in study.photos if photo.vector is None],
        listed=LISTED,
    )
    # It holds faces, so only its owner may read it.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(page.encode(errors="replace"))


def _closest_pairs(study: Study) -> list[dict[str, Any]]:
    seen = [verdict for verdict in study.trial.verdicts if verdict.attempt.vector is not None]
    pairs = []
    for row, column in study.comparisons.closest_pairs(PAIRS):
        attempt, person = seen[row].attempt, study.comparisons.people[column]
        enrolled: Photo = next(photo for photo in study.albums[person] if photo.crop)
        pairs.append(
            {
                "photos": (study.albums[attempt.person][attempt.photo], enrolled),
                "accepted": seen[row].as_stranger is not None,
            }
        )
    return pairs


def _face_spaces(study: Study) -> dict[str, list[bytes]]:
    """Each is the mean face, then the first eigenfaces."""
    own = PixelEigenfaces(np.concatenate(list(study.pixels.enrolled.values())))
    spaces = {"own": np.vstack([own.mean, own.basis]).reshape(-1, SIDE_PX, SIDE_PX)}
    if isinstance(study.matcher, Eigenfaces):
        shipped = study.matcher.face_space
        spaces["shipped"] = np.concatenate([shipped.mean[None], shipped.basis])
    return {name: list(map(_jpeg, faces[: EIGENFACES + 1])) for name, faces in spaces.items()}


def _jpeg(values: Array) -> bytes:
    return cv2.imencode(".jpg", as_grey(values))[1].tobytes()


def _embedded(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
