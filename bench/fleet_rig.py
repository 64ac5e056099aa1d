"""A site for the fleet's benchmarks: TLS, ACLs, a full roster, and doors without cameras."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from kioskd.fleet.groups import ALL_DOORS, Group

from kioskd.access.people import new_person
from kioskd.daemon.remote.link import Remote
from kioskd.fleet.roster import Roster
from kioskd.match.matcher import load_matcher
from kioskd.store.state import Store
from tests.support.door import faces_of

DISTINCT_FACES = 50  # Generating more would take longer than the benchmarks.
DOORS_A_PROCESS = 100  # paho uses select(), which stops at 1,024 descriptors.


def member(number):
    details = {"name": f"Name {number}", "consent": "form 1", "groups": [ALL_DOORS, "staff"]}
    return new_person(f"person {number}").changed(**details)


def faces(number):
    return faces_of(100 + number % DISTINCT_FACES)


def hire(site, people, with_faces=True):
    with Roster(site.fleet) as roster, roster.db.transaction():
        roster.set_group(Group(name="staff"))
        for number in range(people):
            roster.put(member(number), faces(number) if with_faces else None)


def copy_people(roster, store):
    """What a sync would leave, in less time."""
    with store.db.transaction():
        for person in roster.people:
            version = roster.people.holding(person.id).version
            store.people.put(person, version, roster.people.faces(person.id))


def seconds(work, *arguments):
    began_s = time.perf_counter()
    proof = work(*arguments)
    assert getattr(proof, "complete", True), proof.failed
    return round(time.perf_counter() - began_s, 3)


def kioskd(*arguments):
    """Seconds that the command takes in a process of its own, as a user would run it."""
    began_s = time.perf_counter()
    command = [sys.executable, "-m", "kioskd", *map(str, arguments)]
    ran = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if ran.returncode:
        raise RuntimeError(f"{arguments}: {ran.stderr}")
    return round(time.perf_counter() - began_s, 2)


def clone_state(source, settings):
    settings.state_dir.mkdir(parents=True)
    with Path(shutil.copy(source / "kioskd.db", settings.state_dir)).open() as copy:
        os.fsync(copy.fileno())  # Or the first command would wait for it.


@contextmanager
def doors_without_cameras(all_settings):
    """Each has its own store, connection and loop. They share a few processes."""
    spawn = multiprocessing.get_context("spawn")
    processes = [
        spawn.Process(target=_run_doors, args=(all_settings[start : start + DOORS_A_PROCESS],))
        for start in range(0, len(all_settings), DOORS_A_PROCESS)
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()


def _run_doors(all_settings):
    templates = SimpleNamespace(matcher=load_matcher())  # No camera, so no gallery.
    for settings in all_settings:
        threading.Thread(target=_run_door, args=(settings, templates)).start()
    threading.Event().wait()


def _run_door(settings, templates):
    woken, controls = threading.Event(), SimpleNamespace(enrol_from_camera=None)
    store = Store(settings.state_dir, create=True)
    remote = Remote(settings.mqtt, settings.door, store, templates, controls, woken.set)
    remote.start()
    while True:
        woken.clear()
        remote.poll()
        woken.wait(5)
