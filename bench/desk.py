"""The console, and the desk service in it, under strain: `python -m bench.desk PART [NUMBER]`.

It is a process of its own, with a real broker, two doors without cameras, and 1,000 people.
"""

import json
import resource
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from urllib.parse import quote

from bench import fleet_rig as rig
from bench.door import memory_mb
from kioskd.fleet.roles import Role
from kioskd.fleet.roster import Roster
from kioskd.lab.console import add_accounts
from kioskd.store.state import Store
from tests.console.conftest import PASSWORD, Client
from tests.support.broker import Listener, wait_until
from tests.support.site import Site

DOORS = "lobby", "vault"
PAGES = "/", "/people", "/doors", "/log", "/trail", "/health", "/muster", "/alarms"


@contextmanager
def running_site(folder, people=1000):
    site = Site(folder)
    site.doors = [site.install(door) for door in DOORS]
    rig.hire(site, people, with_faces=False)
    rig.fill_doors(site, site.doors)
    add_accounts(site.fleet, PASSWORD, {"bench": Role.ADMINISTRATOR})
    with site.broker, rig.doors_without_cameras(site.doors):
        yield site


def close(client, number):
    """Suspends someone with an even number, and revokes the others."""
    return client.post(f"/person/{'revoke' if number % 2 else 'suspend'}", id=f"person {number}")


def is_closed(people, number):
    person = people.get(f"person {number}")
    return not person or (person.suspended and number % 2 == 0)


def wait_until_doors_agree(site, numbers):
    """Whatever the roster holds of those people, acknowledged or not."""
    with Roster(site.fleet) as roster:
        roster.db.check()
        wanted = [is_closed(roster.people, number) for number in numbers]
    for settings in site.doors:
        with Store(settings.state_dir, read_only=True) as store:
            wait_until(lambda: [is_closed(store.people, each) for each in numbers] == wanted, 60)


def crashes(site, kills=100):
    """Every acknowledged change holds and has its row in the trail, and the doors catch up."""
    rng, numbers, acknowledged = Random(0), count(), []
    for _ in range(kills):
        with rig.console(site) as (console, url):
            client = Client(url, "bench")
            acknowledged.append(next(numbers))
            assert close(client, acknowledged[-1]).status == 200
            threading.Timer(rng.uniform(0.02, 0.4), console.kill).start()
            with suppress(OSError, HTTPException, ValueError):
                for number in numbers:
                    acknowledged += [number] * (close(client, number).status == 200)
                    time.sleep(rng.uniform(0, 0.06))
    tried = range(next(numbers))
    with Roster(site.fleet) as roster:
        assert all(is_closed(roster.people, number) for number in acknowledged)
        for number in tried:
            actors = [row.actor for row in roster.trail.newest(person=f"person {number}")]
            assert len(actors) == 1 + is_closed(roster.people, number)
    with rig.console(site):
        wait_until_doors_agree(site, tried)
    return {"kills": kills, "acknowledged": len(acknowledged)}


def full_disk(site):
    """A change is refused with its cause, pages still open, and all resumes with no restart."""
    with rig.console(site) as (console, url):
        client = Client(url, "bench")
        assert close(client, 0).status == 200
        limits = resource.prlimit(console.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(console.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        refusal, pages = close(client, 1), {page: client.get(page).status for page in PAGES}
        resource.prlimit(console.pid, resource.RLIMIT_FSIZE, limits)
        afterwards = close(client, 3).status
        wait_until_doors_agree(site, range(4))
    return {"refusal": refusal.json["code"], "pages": pages, "afterwards": afterwards}


def flood(site, seconds=8):
    """The time that a signed-in person waits for a page, while others flood the desk."""
    with (
        rig.console(site) as (console, url),
        Listener(site.doors[0].mqtt, ["kioskd/lobby/command"]) as door,
    ):
        client, names = Client(url, "bench"), count()

        def junk():
            for leaf in ("reply", "audit") * 5:
                door.connection.publish(f"kioskd/lobby/{leaf}", '{"id": "x", "code": "ok"}')
            time.sleep(0.01)

        loads = {
            "quiet": lambda: time.sleep(0.1),
            "1,000 forged messages a second": junk,
            "requests with no session": lambda: Client(url).get("/people"),
            "wrong passwords": lambda: Client(url).post("/sign-in", name=next(names), password="x"),
        }
        figures = {name: _page_ms(client, load, seconds) for name, load in loads.items()}
        return figures | {"peak_mb": memory_mb(console.pid, "VmHWM")}


def _page_ms(client, load, seconds):
    until_s, times_ms = time.monotonic() + seconds, []

    def repeat():
        while time.monotonic() < until_s:
            load()

    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(repeat)
        while not flooding.done():
            began_s = time.perf_counter()
            assert client.get("/people").status == 200
            times_ms.append(1000 * (time.perf_counter() - began_s))
            time.sleep(0.05)
        flooding.result()
    return {"median_ms": round(median(times_ms)), "worst_ms": round(max(times_ms))}


def soak(site, changes=2000):
    """Each change is followed by every page."""
    figures, answers = [], Counter()
    with rig.console(site) as (console, url):
        client = Client(url, "bench")
        for number in range(changes):
            person = f"person {number % 20}"
            seen = client.seen(f"/person?id={quote(person)}")
            path = "/person/resume" if number // 20 % 2 else "/person/suspend"
            answers.update([client.post(path, id=person, seen=seen).status])
            answers.update(client.get(page).status for page in PAGES)
            if (number + 1) % (changes // 5) == 0:
                descriptors = len(list(Path(f"/proc/{console.pid}/fd").iterdir()))
                held = {"memory_mb": memory_mb(console.pid, "VmRSS"), "descriptors": descriptors}
                figures.append({"answers": dict(answers), **held})
    return figures


PARTS = {each.__name__: each for each in (crashes, full_disk, flood, soak)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, running_site(Path(name)) as running:
        print(json.dumps(PARTS[sys.argv[1]](running, *map(int, sys.argv[2:])), indent=1))
