"""What has moved between two views, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.small_frame import SmallFrame

CORNERS, SPACING_PX = 80, 12  # so that their windows do not overlap
MIN_STRENGTH = 0.0008  # Fainter corners, such as a codec leaves on a bare wall, seem to wander.
WINDOW_PX = (11, 11)  # small, so that few straddle a head and what is behind it
MAX_MISFIT = 0.45  # of the window's contrast
MIN_SHIFT_PX = 0.2  # Noise moves a fixed corner by less.
MIN_CORNERS = 6  # three times as many as determine a shift, turn and zoom
MAX_STILL_SHARE = 0.15  # When the camera moves, nothing keeps still but by mistake.
MIN_COMMON_SHARE = 0.6  # The rest may be on people.
MAX_DISAGREEMENT_PX = 0.7  # what a lens's distortion leaves of a small turn


class Motion(NamedTuple):
    starts: Array
    ends: Array

    @property
    def moved(self) -> Array:
        return np.hypot(*(self.ends - self.starts).T) > MIN_SHIFT_PX

    def common_move(self) -> Array | None:
        """The shift and turn of everything at once, as when the camera itself moves."""
        if len(self.starts) < MIN_CORNERS or (~self.moved).mean() > MAX_STILL_SHARE:
            return None
        move, agreed = cv2.estimateAffinePartial2D(
            self.starts, self.ends, ransacReprojThreshold=MAX_DISAGREEMENT_PX
        )
        return move if agreed.sum() >= max(MIN_COMMON_SHARE * len(agreed), MIN_CORNERS) else None


def follow_corners(one: SmallFrame, other: SmallFrame, where: Array) -> Motion:
    """The corners of `one`, in those cells, that are found again in `other`."""
    half = cv2.pyrDown(one.relief)
    mask = cv2.resize(where.astype(np.uint8), half.shape[::-1], interpolation=cv2.INTER_NEAREST)
    corners, strengths = cv2.goodFeaturesToTrackWithQuality(
        half, CORNERS, 0.005, SPACING_PX / 2, mask
    )
    if corners is None or strengths.max() < MIN_STRENGTH:
        return Motion(*np.zeros((2, 0, 2), np.float32))
    starts = 2 * corners[strengths >= MIN_STRENGTH]
    ends, found, misfit = cv2.calcOpticalFlowPyrLK(
        one.relief, other.relief, starts, starts.copy(), winSize=WINDOW_PX, maxLevel=2
    )
    columns, rows = starts.astype(int).T
    contrast = cv2.blur(cv2.convertScaleAbs(one.relief, beta=-128), WINDOW_PX)[rows, columns]
    kept = (found[:, 0] > 0) & (misfit[:, 0] < MAX_MISFIT * contrast)
    return Motion(starts[kept], ends[kept])
