"""`python -m bench.commands stills | identify | evaluate | screen`: what a person waits for.

Each command runs in a process of its own, with a warm compile cache. Times are medians of three.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from PIL import Image as Pillow
from playwright.sync_api import sync_playwright

from bench import fleet_rig as rig
from kioskd.access.people import Person
from kioskd.daemon.screen.messages import for_installer, for_visitor
from kioskd.daemon.screen.server import Screen
from kioskd.daemon.screen.state import ScreenState
from kioskd.detect.finder import FaceFinder
from kioskd.lab.simulation import visits
from kioskd.store.state import Store

FRAME = next(visits.visit(1))
# The page's clock at each picture's first paint.
NOTE_PAINTS = """() => {
    window.painted = [];
    document.getElementById("picture").onload = ({ target }) => {
        const width = target.naturalWidth;
        requestAnimationFrame(() => painted.push([width, Date.now()]));
    };
}"""


def seconds(*arguments):
    return median(rig.kioskd(*arguments) for _ in range(3))


def stills():
    cv2.imwrite("frame.jpg", FRAME)
    huge = Pillow.fromarray(cv2.resize(FRAME, (8000, 6000))[..., ::-1])
    huge.save("huge.jpg")
    huge.save("huge.heic", enc_params={"preset": "ultrafast"})
    visits.save_frames([FRAME] * 1000, Path("thousand"))
    figures = {"fleet init": rig.kioskd("fleet", "init", "--host", "localhost")}
    for command in (
        *("--version", "--help", "fleet add-door front", "detect frame.jpg", "detect thousand"),
        *("detect frame.jpg --method haar", "detect frame.jpg --method skin"),
        *("detect frame.jpg --draw out --stages", "detect huge.jpg", "detect huge.heic"),
    ):
        figures[command] = seconds(*command.split())
    return figures


def identify():
    cv2.imwrite("frame.jpg", FRAME)
    figures, enrolled = {}, 0
    for people in (10, 1000, 10_000):
        with Store(Path("door"), create=True) as store, store.db.transaction():
            for number in range(enrolled, people):
                store.people.put(Person(id=f"person {number}"), 1, rig.faces(number % 10))
        figures[people], enrolled = seconds("identify", "frame.jpg", "--state", "door"), people
    return figures


def evaluate():
    """Two photos a person. The faces repeat, which spoils the rates and changes no work."""
    albums = [visits.save_frames(visits.photos(n, 2), Path(f"faces/{n}")) for n in range(10)]
    figures, listed = {}, 0
    for people in (10, 1000, 10_000):
        for number in range(listed, people):
            shutil.copytree(
                albums[number % 10][0].parent, f"people/{number}", copy_function=os.link
            )
        took_s, listed = rig.kioskd("evaluate", "people", "--enroll", 1), people
        peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        figures[people] = {"s": took_s, "peak_mb": round(peak_kb * 1024 / 1e6)}
    return figures


def screen(fps=15, frames=150):
    """Each frame has a width of its own, by which the page's paints are matched to it."""
    view = ScreenState(FRAME, FaceFinder().find(FRAME))
    figures = {
        "visitor_ms": _median_ms(lambda: for_visitor(view)),
        "installer_ms": _median_ms(lambda: for_installer(view, 80)),
    }
    server, shown_ms = Screen(0, print), {}
    server.start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began_s = time.perf_counter()
        server.show(view)
        page.goto(server.url)
        page.locator("#picture").wait_for()
        figures["first_picture_ms"] = round(1000 * (time.perf_counter() - began_s))
        page.evaluate(NOTE_PAINTS)
        for width in range(FRAME.shape[1] - frames, FRAME.shape[1]):
            shown_ms[width] = 1000 * time.time()
            server.show(ScreenState(FRAME[:, :width]))
            time.sleep(1 / fps)
        painted = {width: ms for width, ms in page.evaluate("painted") if width in shown_ms}
    server.stop()
    delays_ms = np.percentile([ms - shown_ms[width] for width, ms in painted.items()], [50, 99])
    return figures | {
        "painted": f"{len(painted)} of {frames}",
        "delay_ms": delays_ms.round().tolist(),
    }


def _median_ms(work):
    times_ms = []
    for _ in range(51):
        began_s = time.perf_counter()
        work()
        times_ms.append(1000 * (time.perf_counter() - began_s))
    return round(median(times_ms), 1)


if __name__ == "__main__":
    measure = {each.__name__: each for each in (stills, identify, evaluate, screen)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(json.dumps(measure()))
