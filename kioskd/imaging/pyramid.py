"""A grey picture at every halving of its size, so that any scale is cheap and free of aliasing."""

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image
from kioskd.imaging.kernel import kernel

SMALLEST_OCTAVE_PX = 16
LONGEST_STEP_PX = 1.5  # Bilinear sampling with longer steps starts to skip pixels.


class Pyramid:
    def __init__(self, image: Image | Grey) -> None:
        self.height, self.width = height, width = image.shape[:2]
        layout = [(0, height, width)]
        while min(height, width) >= 2 * SMALLEST_OCTAVE_PX:
            start = layout[-1][0] + height * width
            height, width = height // 2, width // 2
            layout.append((start, height, width))
        # One buffer and a table of (start, height, width) is a form that kernels can take.
        self.layout = np.array(layout)
        self.pixels = np.empty(layout[-1][0] + height * width, np.uint8)
        self.octaves = [self.pixels[at : at + h * w].reshape(h, w) for at, h, w in layout]
        if image.ndim == 3:
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY, dst=self.octaves[0])
        else:
            self.octaves[0][:] = image
        for larger, smaller in zip(self.octaves, self.octaves[1:], strict=False):
            height, width = smaller.shape
            even = larger[: 2 * height, : 2 * width]
            cv2.resize(even, (width, height), dst=smaller, interpolation=cv2.INTER_AREA)

    def shrunk(self, factor: float) -> Grey:
        """The picture, `factor` times smaller."""
        octave = min(max(int(factor).bit_length() - 1, 0), len(self.octaves) - 1)
        rest = 2**octave / factor
        return cv2.resize(self.octaves[octave], None, fx=rest, fy=rest)

    def patch(self, centre: complex, step: complex, size_px: int) -> Array:
        return sample_patch(self.pixels, self.layout, centre, step, size_px)


@kernel
def sample_patch(pixels: Array, layout: Array, centre: complex, step: complex, size: int) -> Array:
    """A square about `centre`, as float32. `step` is one pixel rightwards in it, as x + iy.

    Beyond the picture, its border repeats.
    """
    octave = 0
    while abs(step) > LONGEST_STEP_PX and octave + 1 < len(layout):
        octave += 1
        step /= 2
        centre = (centre - (0.5 + 0.5j)) / 2
    corner = centre - step * (1 + 1j) * (size - 1) / 2
    source = pixels[layout[octave, 0] :]
    height, width = layout[octave, 1], layout[octave, 2]
    last_x, last_y = np.float32(width - 1.01), np.float32(height - 1.01)
    step_x, step_y, zero = np.float32(step.real), np.float32(step.imag), np.float32(0)
    patch = np.empty((size, size), np.float32)
    starts = np.empty(size, np.uint32)
    rights, downs = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(size):
        first = corner + step * 1j * row
        first_x, first_y = np.float32(first.real), np.float32(first.imag)
        # Addresses have a loop of their own because it vectorises, and the loads do not.
        for column in range(size):
            x = min(last_x, max(zero, first_x + step_x * np.float32(np.int32(column))))
            y = min(last_y, max(zero, first_y + step_y * np.float32(np.int32(column))))
            left, top = np.int32(x), np.int32(y)
            starts[column] = top * np.int32(width) + left
            rights[column], downs[column] = x - np.float32(left), y - np.float32(top)
        for column in range(size):
            upper_at = starts[column]
            lower_at = upper_at + np.uint32(width)
            upper, lower = np.float32(source[upper_at]), np.float32(source[lower_at])
            upper += rights[column] * (np.float32(source[upper_at + np.uint32(1)]) - upper)
            lower += rights[column] * (np.float32(source[lower_at + np.uint32(1)]) - lower)
            patch[row, column] = upper + downs[column] * (lower - upper)
    return patch
