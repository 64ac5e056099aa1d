"""Notices a camera that still sends frames but shows nothing: black, or frozen."""

import time

from kioskd.arrays import Array, Image
from kioskd.hardware.cameras.source import STALL_S, Source, Wrapper, camera_fault

BLACK_BELOW = 16


def is_black(image: Image) -> bool:
    return bool(_sample(image).max() < BLACK_BELOW)


def _sample(image: Image) -> Array:
    """Enough pixels to tell, at almost no cost to an idle door."""
    return image[::16, ::16, 1]


class Unfrozen(Wrapper):
    """Fails, so that the camera is reopened, when its picture repeats. Real sensors are noisy."""

    def __init__(self, camera: Source, frozen_after_s: float = STALL_S) -> None:
        super().__init__(camera)
        self._frozen_after_s = frozen_after_s
        self._picture = b""
        self._changed_s = 0.0

    def read(self) -> Image | None:
        image = self._camera.read()
        if image is None or is_black(image):
            self._picture = b""
        elif (picture := _sample(image).tobytes()) != self._picture:
            self._picture, self._changed_s = picture, time.monotonic()
        elif time.monotonic() - self._changed_s >= self._frozen_after_s:
            raise camera_fault("The camera's picture is frozen.")
        return image
