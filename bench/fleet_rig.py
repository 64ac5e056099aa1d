"""A site for the fleet's benchmarks: TLS, ACLs, a full roster, and doors without cameras."""

import multiprocessing
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.link import Remote
from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.roster import Roster
from kioskd.fleet.site_rules import ALL_DOORS
from kioskd.fleet.wanted import Wanted
from kioskd.match.matcher import load_matcher
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from kioskd.store.state import Store
from tests.support.door import faces_of

DISTINCT_FACES = 50  # Generating more would take longer than the benchmarks.
DOORS_A_PROCESS = 100  # paho uses select(), which stops at 1,024 descriptors.


def member(number, with_face):
    details = {"name": f"Name {number}", "consent": "form 1", "groups": [ALL_DOORS, "staff"]}
    return PersonChange(f"person {number}", details, faces=faces(number) if with_face else Faces())


def faces(number):
    return faces_of(100 + number % DISTINCT_FACES)


def hire(site, people, with_faces=True):
    with Roster(site.fleet) as roster, roster.db.transaction():
        editor = Editor(roster, "bench")
        editor.set_group(GroupChange("staff", all_doors=True))
        for number in range(people):
            editor.change_person(member(number, with_faces))


def fill_doors(site, all_settings):
    """What a sync would leave, in less time."""
    with Roster(site.fleet) as roster:
        wanted, people = Wanted(roster), list(roster.people)
        for settings in all_settings:
            with Store(settings.state_dir, create=True) as store, store.db.transaction():
                for person in people:
                    want = wanted.of(settings.door, person.id)
                    store.people.put(person, want.version, roster.people.faces(person.id))
                    store.people.set_label(person.id, want.label)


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


@contextmanager
def console(site):
    """Its process, and its address."""
    command = [sys.executable, "-m", "kioskd", "console", "--port", "0", "--fleet", site.fleet]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            url = next(line for line in process.stdout if b"http://" in line).split()[-1].decode()
            threading.Thread(target=process.stdout.readlines, daemon=True).start()
            yield process, url
        finally:
            process.terminate()
            process.wait()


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
    controls = SimpleNamespace(enrol_from_camera=None, follow_state=lambda: None, shut=lambda: None)
    woken, store = threading.Event(), Store(settings.state_dir, create=True)
    policy = Policy(store, settings)
    remote = Remote(settings.mqtt, settings.door, store, templates, controls, policy, woken.set)
    remote.start()
    while True:
        woken.clear()
        remote.poll()
        woken.wait(5)
