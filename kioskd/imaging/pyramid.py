"""A grey picture at every halving of its size, so that any scale is cheap and free of aliasing."""

import cv2
import numpy as np

from kioskd.arrays import Array, Grey, Image
from kioskd.imaging.kernel import kernel

SMALLEST_OCTAVE_PX = 16
LONGEST_STEP_PX = 1.5  # Bilinear sampling with longer steps starts to skip pixels.


class Pyramid:
    def __init__(self, image: Image | Grey) -> None:
        self.height, self.width = image.shape[:2]
        area = self.height * self.width
        # One buffer and a table of (start, height, width) is a form that kernels can take.
        self.pixels = np.empty(area * 4 // 3 + 1, np.uint8)
        grey = self.pixels[:area].reshape(self.height, self.width)
        if image.ndim == 3:
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY, dst=grey)
        else:
            grey[:] = image
        self.layout = _add_octaves(self.pixels, self.height, self.width)

    def shrunk(self, factor: float) -> Grey:
        """The picture, `factor` times smaller."""
        return shrink(self.pixels, self.layout, factor, 0)

    def patch(self, centre: complex, step: complex, size_px: int) -> Array:
        return sample_patch(self.pixels, self.layout, centre, step, size_px)


@kernel
def _add_octaves(pixels: Array, height: int, width: int) -> Array:
    layout = np.empty((32, 3), np.int64)
    count = start = 0
    while True:
        layout[count] = start, height, width
        count += 1
        if min(height, width) < 2 * SMALLEST_OCTAVE_PX:
            return layout[:count]
        larger = pixels[start : start + height * width].reshape(height, width)
        start, height, width = start + height * width, height // 2, width // 2
        for y in range(height):
            upper, lower, row = larger[2 * y], larger[2 * y + 1], pixels[start + y * width :]
            for x in range(width):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                row[x] = np.uint16(total + 2) >> 2


@kernel
def shrink(pixels: Array, layout: Array, factor: float, padding: int) -> Grey:
    """The picture, `factor` times smaller, with its border repeated `padding` times."""
    height, width = round(layout[0, 1] / factor), round(layout[0, 2] / factor)
    octave = 0
    while factor >= 2 and octave + 1 < len(layout):
        octave, factor = octave + 1, factor / 2
    start, source_height, source_width = layout[octave]
    lefts, rights = _taps(width, padding, factor, source_width)
    tops, downs = _taps(height, padding, factor, source_height)
    level = np.empty((len(tops), len(lefts)), np.uint8)
    blended, pairs = np.zeros(source_width + 1, np.uint16), np.empty_like(lefts)
    for y in range(len(tops)):
        upper = pixels[start + tops[y] * source_width :]
        lower = upper[source_width if downs[y] else 0 :]
        down, up, row = np.uint16(downs[y]), np.uint16(256 - downs[y]), level[y]
        for x in range(source_width):
            blended[x] = upper[x] * up + lower[x] * down
        for x in range(len(lefts)):
            left = np.uint64(lefts[x])
            pairs[x] = blended[left] | blended[left + np.uint64(1)] << 16
        for x in range(len(lefts)):
            total = (pairs[x] & 0xFFFF) * (256 - rights[x]) + (pairs[x] >> 16) * rights[x]
            row[x] = np.uint32(total + (1 << 15)) >> 16
    return level


@kernel
def _taps(length: int, padding: int, factor: float, source_length: int) -> tuple[Array, Array]:
    """For each place along one side, the source's pixel before it and the next's share of 256."""
    firsts = np.empty(length + 2 * padding, np.uint32)
    shares = np.empty_like(firsts)
    for index in range(len(firsts)):
        place = min(max((index - padding + 0.5) * factor - 0.5, 0), source_length - 1)
        firsts[index], shares[index] = divmod(int(place * 256), 256)
    return firsts, shares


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
    # Three flat loops: the first and last vectorise, and the loads between them cannot.
    area, first_x, first_y = size * size, np.float32(corner.real), np.float32(corner.imag)
    side, half, corners = np.float32(size), np.float32(0.5), np.empty(area, np.uint32)
    patch, downs = np.empty(area, np.float32), np.empty(area, np.float32)
    for at in range(area):
        place = np.float32(np.int32(at))
        row = np.floor((place + half) / side)
        column = place - row * side
        x = min(last_x, max(zero, first_x + step_x * column - step_y * row))
        y = min(last_y, max(zero, first_y + step_y * column + step_x * row))
        left, top = np.int32(x), np.int32(y)
        corners[at] = top * np.int32(width) + left
        patch[at], downs[at] = x - np.float32(left), y - np.float32(top)
    below = source[width:]
    for at in range(area):
        corners[at] = _pair(source, corners[at]) | _pair(below, corners[at]) << 16
    for at in range(area):
        four, right = corners[at], patch[at]
        upper, lower = _byte(four, 0), _byte(four, 2)
        upper += right * (_byte(four, 1) - upper)
        lower += right * (_byte(four, 3) - lower)
        patch[at] = upper + downs[at] * (lower - upper)
    return patch.reshape(size, size)


@kernel
def _pair(pixels: Array, at: np.uint32) -> np.uint16:
    """A pixel and the next, in what compiles to one load."""
    return np.uint16(pixels[at] | pixels[np.uint64(at) + np.uint64(1)] << 8)


@kernel
def _byte(word: np.uint32, index: int) -> np.float32:
    return np.float32(np.int32(word >> 8 * index & 255))
