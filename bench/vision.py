"""The figures for finding and matching faces: `python -m bench.vision [PART[.MEASURE]...]`."""

import sys

import cv2
from threadpoolctl import threadpool_limits

from bench import detection, matching, speed, steps

PARTS = {"speed": speed, "detection": detection, "matching": matching, "steps": steps}

if __name__ == "__main__":
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for name in sys.argv[1:] or PARTS:
        part, _, measure = name.partition(".")
        getattr(PARTS[part], measure or "main")()
