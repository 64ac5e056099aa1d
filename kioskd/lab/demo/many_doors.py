"""The demo's script for a fleet: a revocation reaches a door that was off at the time."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence

from kioskd.errors import KioskdError
from kioskd.fleet.groups import new_member
from kioskd.fleet.proof import Proof
from kioskd.lab.demo.cast import ENROLLED
from kioskd.lab.demo.site import START_TIMEOUT_S, Site, private_site
from kioskd.lab.simulation.visits import empty_doorway, photos, save_frames
from kioskd.store.enrolling import enrol
from kioskd.store.templates import Templates


def show_fleet(door_count: int) -> None:
    names = [f"door-{number}" for number in range(1, door_count + 1)]
    absent = names[-1]
    with private_site(names) as site:
        desk, doors = site.desk, Doors(site)
        try:
            # Before the doors start, so that they all find the kernels compiled.
            print("Adding two people who do not exist to the roster.")
            for name, number in ENROLLED.items():
                files = save_frames(photos(number), site.folder / name)
                faces = enrol(Templates(desk.roster.people), name, files).faces
                desk.roster.put(new_member(name), faces)
            print(f"Starting {door_count} doors, each a `kioskd run` of its own.")
            doors.start(names)
            print("Enrolling them at every door:")
            _report(desk.sync(), missing=[])

            print(f"Stopping {absent}, and revoking Ada:")
            doors.stop([absent])
            desk.wait_online([absent], START_TIMEOUT_S, online=False)
            desk.roster.revoke("ada")
            _report(desk.deliver("ada"), missing=[absent])

            print(f"Starting {absent} again, and syncing:")
            doors.start([absent])
            proof = desk.sync()
            print(f"  {absent} now holds:", *(person["id"] for person in desk.people_at(absent)))
            _report(proof, missing=[])
        finally:
            doors.stop(names)


class Doors:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        save_frames(empty_doorway(), site.folder / "lobby")

    def start(self, names: Sequence[str]) -> None:
        for name in names:
            self._processes[name] = self._spawn(name)
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while not self._site.desk.wait_online(names, 0.5):
            for name in names:
                if self._processes[name].poll() is not None or time.monotonic() > deadline_s:
                    log = (self._site.folder / name / "log").read_text()
                    raise KioskdError("demo_failed", f"{name} did not start: {log[-500:]}")

    def stop(self, names: Sequence[str]) -> None:
        stopping = [self._processes.pop(name) for name in names if name in self._processes]
        for process in stopping:
            process.terminate()
        for process in stopping:
            process.wait()

    def _spawn(self, name: str) -> subprocess.Popen[bytes]:
        bundled = self._site.settings_file(name)
        settings = bundled.with_name("simulated.toml")
        settings.write_text(
            bundled.read_text().replace("[camera]", '[camera]\nsource = "../lobby"')
        )
        with bundled.with_name("log").open("w") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "kioskd", "run", "--config", settings],
                env=os.environ | {"STATE_DIRECTORY": str(bundled.with_name("state"))},
                stdout=log,
                stderr=log,
            )


def _report(proof: Proof[None], missing: list[str]) -> None:
    for door, why in proof.failed.items():
        print(f"  {door}: {why}")
    print(f"  {proof}")
    if list(proof.failed) != missing:
        raise KioskdError("demo_failed", "Every door that is running should have confirmed.")
