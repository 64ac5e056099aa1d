"""Draws a person's head in a pose: eyelids and jaw first, then a turn in three dimensions."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.lab.simulation import canvas
from kioskd.lab.simulation.canvas import COLUMNS, EYE_DISTANCE_PX, ORIGIN_PX, X, Y
from kioskd.lab.simulation.person import GeneratedPerson

MOUTH_SHADE = np.array([0.5, 0.5, 0.6, 1], np.float32)
LIP_LINE = 1.08


class Pose(NamedTuple):
    yaw_deg: float = 0  # positive is towards the picture's right
    pitch_deg: float = 0  # positive is down
    eyes_shut: float = 0  # 0 to 1
    mouth_open: float = 0  # 0 to 1


def draw_head(person: GeneratedPerson, pose: Pose) -> Array:
    """BGR and opacity on the canvas, the colours already multiplied by the opacity."""
    paint = person.paint
    if pose.eyes_shut:
        paint = _lower_lids(paint, pose.eyes_shut)
    if pose.mouth_open:
        paint = _drop_jaw(paint, pose.mouth_open)
    columns, depth = _turn_rows(person.depth * EYE_DISTANCE_PX, pose.yaw_deg, ORIGIN_PX.real)
    rows = _turn_rows(depth.T, pose.pitch_deg, ORIGIN_PX.imag)[0].T
    unturned = cv2.merge([canvas.sampled(columns, cv2.merge([COLUMNS, rows])), rows])
    return canvas.sampled(paint, canvas.sampled(person.paint_pixels, unturned))


def _lower_lids(paint: Array, shut: float) -> Array:
    """Stretch the skin above each eye down over it."""
    arch = np.maximum(1 - ((np.abs(X) - 0.49) / 0.25) ** 2, 0)
    top, lashes, bottom = -0.17, 0.04 - 0.11 * arch, 0.04 + 0.065 * arch
    edge = lashes + shut * (bottom - lashes)
    on_lid = (top < Y) & (edge > Y)
    lift = on_lid * (edge - lashes) * (Y - top) / (edge - top)
    return canvas.sampled(paint, canvas.in_pixels(canvas.PLACES - 1j * lift))


def _drop_jaw(paint: Array, opening: float) -> Array:
    lips = np.sqrt(np.maximum(1 - (X / 0.38) ** 2, 0))
    towards_chin = np.clip((Y - LIP_LINE - 0.2) / 0.4, 0, 1)
    drop = 0.17 * opening * (lips + (0.7 * np.exp(-(X**2)) - lips) * towards_chin) * (Y > LIP_LINE)
    moved = canvas.sampled(
        paint, canvas.in_pixels(canvas.PLACES - 1j * np.minimum(drop, abs(Y - LIP_LINE)))
    )
    gap = np.clip((LIP_LINE + drop - Y) * EYE_DISTANCE_PX, 0, 1) * (drop > 0)
    return moved * (1 + (MOUTH_SHADE - 1) * gap[..., None].astype(np.float32))


def _turn_rows(depth_px: Array, angle_deg: float, axis_px: float) -> tuple[Array, Array]:
    """Turn each row of a relief. Returns the column that shows at each pixel, and its new depth."""
    sine, cosine = np.sin(np.radians(angle_deg)), np.cos(np.radians(angle_deg))
    rows, columns = np.mgrid[: depth_px.shape[0], : depth_px.shape[1]].astype(np.float32)
    lands = axis_px + (columns - axis_px) * cosine + depth_px * sine
    # A nearer part hides whatever it slides over.
    if sine > 0:
        lands = np.maximum.accumulate(lands, axis=1)
    else:
        lands = np.minimum.accumulate(lands[:, ::-1], axis=1)[:, ::-1]
    shown = np.array([np.interp(columns[0], row, columns[0]) for row in lands], np.float32)
    new_depth = depth_px * cosine - (columns - axis_px) * sine
    return shown, canvas.sampled(new_depth.astype(np.float32), cv2.merge([shown, rows]))
