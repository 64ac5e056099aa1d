"""Local SMQT: the Successive Mean Quantization Transform, one level over 3×3 samples."""

import numpy as np

from kioskd.arrays import Array, Grey
from kioskd.imaging.kernel import kernel

CODE_COUNT = 512


@kernel
def smqt_codes(grey: Grey, radius: int) -> Array:
    """One bit for each of nine samples, set where it exceeds their mean: blind to gain and bias.

    Samples lie `radius` apart, and the result is that much smaller on each side. Bit 8 is the
    centre's; bits 0 to 7 run clockwise from the top left.
    """
    height, width = grey.shape
    # One long loop vectorises best. What it makes of the rows' ends is cut off afterwards.
    top, codes = grey.ravel(), np.empty((height - 2 * radius) * width, np.uint16)
    middle, bottom = top[radius * width :], top[2 * radius * width :]
    north, east, south = top[radius:], middle[2 * radius :], bottom[radius:]
    north_east, south_east, centre = top[2 * radius :], bottom[2 * radius :], middle[radius:]
    for x in range(len(codes) - 2 * radius):
        a, b, c, d = top[x], north[x], north_east[x], east[x]
        e, f, g, h, i = south_east[x], south[x], bottom[x], middle[x], centre[x]
        # Narrow types keep sixteen pixels in a vector register.
        mean = np.uint16(np.uint16(a + b + c + d + e + f + g + h + i) // np.uint16(9))
        codes[x] = (
            (a > mean)
            | (b > mean) << 1
            | (c > mean) << 2
            | (d > mean) << 3
            | (e > mean) << 4
            | (f > mean) << 5
            | (g > mean) << 6
            | (h > mean) << 7
            | (i > mean) << 8
        )
    inner = np.empty((height - 2 * radius, width - 2 * radius), np.uint16)
    for y in range(len(inner)):
        row = codes[y * width :]
        for x in range(width - 2 * radius):
            inner[y, x] = row[x]
    return inner
