"""Where the research data lies, and how figures are timed and printed."""

import os
import time
from pathlib import Path

import numpy as np

SHARED = Path(os.environ.get("KIOSKD_SHARED", Path(__file__).parents[2] / "shared"))
TEST = SHARED / "data/test"
YUNET = SHARED / "models/yunet.onnx"
MOBILEFACENET = SHARED / "models/mobilefacenet.onnx"


def print_table(title, heads, rows):
    print(f"\n{title}\n")
    for row in [heads, ["---"] * len(heads), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def interleaved_ms(contenders, inputs, rounds=5):
    """Each contender's mean time over the inputs, in its median round. They take turns."""
    times = {name: [] for name in contenders}
    for _ in range(1 + rounds):  # The first warms up.
        for name, run in contenders.items():
            began = time.perf_counter()
            for each in inputs:
                run(each)
            times[name].append(1000 * (time.perf_counter() - began) / len(inputs))
    return {name: float(np.median(each[1:])) for name, each in times.items()}
