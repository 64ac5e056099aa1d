"""A view as the page receives it. Only the installer's page gets measurements, and never scores."""

import base64
import math
from typing import Any

import cv2

from kioskd.access.quality import MIN_BRIGHTNESS, MIN_SHARPNESS
from kioskd.arrays import Image
from kioskd.daemon.doctor.aim import BURNT_OUT, advise
from kioskd.daemon.screen.state import ScreenState
from kioskd.imaging.quality import brightness, sharpness

PICTURE_WIDTH_PX = 800
JPEG_QUALITY = 80


def for_visitor(view: ScreenState) -> dict[str, Any]:
    return {
        "picture": None if view.image is None else _data_url(view.image),
        "present": bool(view.faces),
        "prompt": view.prompt,
        "progress": view.progress,
        "pin_pad": view.pin_pad,
        "covered": view.covered,
        "wait": duration(view.wait_s),
        "colour": view.colour and "#" + bytes(view.colour).hex(),
    }


def for_installer(view: ScreenState, min_face_px: int) -> dict[str, Any]:
    if view.image is None:
        return {"picture": None, "faces": [], "covered": view.covered}
    height, width = view.image.shape[:2]
    faces = [
        {
            "box": [round(float(side)) for side in face.box],
            "eyes": face.eyes.tolist(),
            "brightness": float(brightness(view.image, face.box)),
            "sharpness": float(sharpness(view.image, face.box)),
            "advice": " ".join(advise(view.image, face, min_face_px) or ()) or None,
        }
        for face in view.faces
    ]
    return {
        "picture": _data_url(view.image),
        "size": [width, height],
        "brightness": float(view.image.mean()),
        "faces": faces,
        "least": {"width": min_face_px, "exposure": MIN_BRIGHTNESS, "sharpness": MIN_SHARPNESS},
        "burnt_out": BURNT_OUT,
    }


def duration(wait_s: float) -> str | None:
    """As a clock shows it, which needs no translating."""
    return "{}:{:02}".format(*divmod(math.ceil(wait_s), 60)) if wait_s else None


def _data_url(image: Image) -> str:
    scale = PICTURE_WIDTH_PX / image.shape[1]
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale)
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
