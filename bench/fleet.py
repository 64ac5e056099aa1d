"""`python -m bench.fleet fill N | doors DOORS N | commands N | visitors N | events`, for N people.

The desk, the broker and every door share this one machine. People have five crops each, from
50 generated faces, except in `doors` beyond 1,000 people, where the copies would fill the disk.
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from bench import fleet_rig as rig
from bench.fleet_commands import commands, events, visitors
from bench.fleet_rig import seconds
from tests.support import door as one
from tests.support.site import BlockingDesk, Site

REPEATS = 5


def fill(site, people=1000):
    """The whole daemon, blank, filled by `kioskd fleet sync` while visitors keep coming."""
    rig.hire(site, people)
    with one.RunningDoor(site.install("lobby"), one.FedCamera(fps=15)) as door:
        door.camera.show(one.frames_of(one.ADA) + one.frames_of(one.BO))
        delays_ms, see = [], door.daemon._see

        def timed(frame):
            see(frame)
            delays_ms.append(1000 * (time.monotonic() - frame.taken_s))

        def frame_ms(work):
            delays_ms.clear()
            took_s, seen = work(), sorted(delays_ms)
            figures = {"median": median(seen), "p99": seen[len(seen) * 99 // 100], "max": seen[-1]}
            rate = {"s": took_s, "fps": round(len(seen) / took_s, 1)}
            return rate | {name: round(ms, 1) for name, ms in figures.items()}

        door.daemon._see = timed
        return {
            "sync": frame_ms(partial(rig.kioskd, "fleet", "sync", "--fleet", site.fleet)),
            "afterwards": frame_ms(partial(seconds, time.sleep, 4)),
        }


def doors(site, count=40, people=1000):
    rig.hire(site, people, with_faces=people <= 1000)
    all_settings = [site.install(f"door-{number}") for number in range(count)]
    rig.fill_doors(site, all_settings)
    with rig.doors_without_cameras(all_settings), BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(desk.roster.doors(), 300)
        assert desk.sync().complete
        sent_before = desk.link.commands_sent

        def command(*arguments):
            return rig.kioskd("fleet", *arguments, "--fleet", site.fleet)

        def enrol(number):
            desk.change_person(rig.member(people + number, with_face=True))
            return desk.sync()

        def revoke(number):
            desk.revoke(f"person {number}")
            return desk.sync()

        figures = {"idle sync": repeated(lambda _: desk.sync())}
        figures["commands a door"] = (desk.link.commands_sent - sent_before) / count / REPEATS
        return figures | {
            "revoke": repeated(revoke),
            "enrol": repeated(enrol),
            "fleet revoke": repeated(
                lambda number: command("revoke", f"person {REPEATS + number}")
            ),
            "fleet status": command("status"),
        }


def repeated(work):
    began_s = time.process_time()
    took_s = [seconds(work, number) for number in range(REPEATS)]
    desk_cpu_s = round((time.process_time() - began_s) / REPEATS, 3)
    return {"median_s": median(took_s), "max_s": max(took_s), "desk_cpu_s": desk_cpu_s}


if __name__ == "__main__":
    measure = {each.__name__: each for each in (fill, doors, commands, visitors, events)}[
        sys.argv[1]
    ]
    with tempfile.TemporaryDirectory() as name:
        site = Site(Path(name))
        with site.broker:
            print(json.dumps(measure(site, *map(int, sys.argv[2:]))))
