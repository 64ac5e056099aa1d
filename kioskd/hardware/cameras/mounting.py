"""From the picture as a camera stores it to the doorway as it is: square pixels, and upright."""

import cv2

from kioskd.arrays import Image
from kioskd.hardware.cameras.settings import SourceSettings
from kioskd.hardware.cameras.source import Source, Wrapper
from kioskd.imaging.orientation import stretched, turned


def as_mounted(image: Image, settings: SourceSettings) -> Image:
    image = turned(stretched(image, settings.pixel_aspect or 1), settings.rotation)
    return cv2.flip(image, 1) if settings.mirrored else image


def tagged_aspect(video: cv2.VideoCapture) -> float:
    """A pixel's width over its height, as the stream states it, after its own rotation."""
    across, down = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
    if min(across, down) <= 0 or max(across / down, down / across) > 4:
        return 1
    is_turned = video.get(cv2.CAP_PROP_ORIENTATION_AUTO) and (
        video.get(cv2.CAP_PROP_ORIENTATION_META) % 180
    )
    return down / across if is_turned else across / down


class Mounted(Wrapper):
    def __init__(self, camera: Source, settings: SourceSettings) -> None:
        super().__init__(camera)
        self._settings = settings

    def read(self) -> Image | None:
        image = self._camera.read()
        return None if image is None else as_mounted(image, self._settings)
