"""How fast this board recognises a face, with the door's own settings."""

import platform
import statistics
import time
from collections.abc import Callable, Iterator

from threadpoolctl import threadpool_limits

from kioskd.arrays import Image
from kioskd.daemon.doctor.finding import Finding, failed, passed
from kioskd.detect.finder import FaceFinder
from kioskd.match.matcher import Matcher

RUNS = 21
SLOWEST_MS = 200  # Below 5 frames a second, blinks fall between frames.


def check_speed(finder: FaceFinder, matcher: Matcher, portrait: Image) -> Iterator[Finding]:
    with threadpool_limits(1):
        face = FaceFinder().find(portrait)[0]
        find_ms = _median_ms(lambda: finder.find(portrait))
        match_ms = _median_ms(lambda: matcher.embed(portrait, face))
    height, width = portrait.shape[:2]
    sentence = (
        f"{find_ms:.1f} ms to find a face in {width}×{height} and {match_ms:.1f} ms to describe it "
        f"({platform.machine()}, median of {RUNS})."
    )
    if find_ms + match_ms > SLOWEST_MS:
        fix = "Check the board's cooling and power supply, or use the default detector and matcher."
        yield failed("speed", sentence, fix)
    else:
        yield passed("speed", sentence)


def _median_ms(work: Callable[[], object]) -> float:
    times_ms = []
    for _ in range(RUNS):
        began_s = time.perf_counter()
        work()
        times_ms.append((time.perf_counter() - began_s) * 1000)
    return statistics.median(times_ms)
