"""Faces drawn in the terminal, so that someone can vouch for them and no file is left behind."""

import shutil
import sys
from collections.abc import Sequence

import typer

MAX_COLUMNS, SHOWN_CROPS = 200, 3


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def vouched_for(question: str, *rows: Sequence[bytes]) -> bool:
    """Shows a few crops from each row."""
    import cv2
    import numpy as np

    from kioskd.match.crops import side_by_side

    sheet = side_by_side(
        *(row[:: max(len(row) // SHOWN_CROPS, 1)][:SHOWN_CROPS] for row in rows if row)
    )
    picture = np.asarray(cv2.imdecode(np.frombuffer(sheet, np.uint8), cv2.IMREAD_COLOR))
    columns = min(shutil.get_terminal_size().columns, MAX_COLUMNS)
    lines = round(columns * picture.shape[0] / picture.shape[1] / 2)
    pixels = cv2.resize(picture, (columns, 2 * lines), interpolation=cv2.INTER_AREA)[..., ::-1]
    for upper, lower in zip(pixels[::2].tolist(), pixels[1::2].tolist(), strict=True):
        cells = (
            "\x1b[38;2;{};{};{};48;2;{};{};{}m▀".format(*a, *b)
            for a, b in zip(upper, lower, strict=True)
        )
        print(*cells, "\x1b[0m", sep="", file=sys.stderr)
    return typer.confirm(question, default=False, err=True)
