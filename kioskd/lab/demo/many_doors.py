"""The demo's script for a fleet: a day at a clinic, then a revocation while a door is off."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack

from kioskd.errors import KioskdError
from kioskd.fleet.confirmations import Confirmations
from kioskd.lab.demo.clinic import open_pharmacy, play_a_day
from kioskd.lab.demo.stage import ENROLLED
from kioskd.lab.simulation.visits import empty_doorway, photos, save_frames
from kioskd.lab.site import ACTOR, START_TIMEOUT_S, ScriptedDesk, Site, private_site
from kioskd.store.changes import PersonChange


def show_fleet(door_count: int) -> None:
    names = [f"door-{number}" for number in range(2, door_count + 1)]
    absent = names[-1]
    with private_site(names) as (site, desk), ExitStack() as stack:
        doors = DemoDoors(site, desk)
        try:
            # Before the doors start, so that they all find the kernels compiled.
            print("Adding two people who do not exist to the roster.")
            for name, number in ENROLLED.items():
                files = save_frames(photos(number), site.folder / name)
                faces = desk.run(desk.faces.from_photos(name, files, replace=False)).faces
                desk.run(desk.change_person(ACTOR, PersonChange(name, faces=faces)))
            print(f"Starting the pharmacy's door, and {len(names)} more as `kioskd run`.")
            pharmacy = stack.enter_context(open_pharmacy(site, desk))
            doors.start(names)
            print("Enrolling them at every door:")
            _report(desk.run(desk.sync(ACTOR)), missing=[])

            play_a_day(desk, pharmacy, entrance=names[0])

            print(f"Stopping {absent}, and revoking Ada:")
            doors.stop([absent])
            desk.run(desk.wait_online([absent], START_TIMEOUT_S, online=False))
            desk.run(desk.revoke(ACTOR, "ada"))
            _report(desk.run(desk.sync(ACTOR)), missing=[absent])

            print(f"Starting {absent} again, and syncing:")
            doors.start([absent])
            proof = desk.run(desk.sync(ACTOR))
            print(
                f"  {absent} now holds:",
                *(person["id"] for person in desk.run(desk.people_at(absent))),
            )
            _report(proof, missing=[])
        finally:
            doors.stop(names)


class DemoDoors:
    def __init__(self, site: Site, desk: ScriptedDesk) -> None:
        self._site, self._desk = site, desk
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        save_frames(empty_doorway(), site.folder / "lobby")

    def start(self, names: Sequence[str]) -> None:
        for name in names:
            self._processes[name] = self._spawn(name)
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while not self._desk.run(self._desk.wait_online(names, 0.5)):
            for name in names:
                if self._processes[name].poll() is not None or time.monotonic() > deadline_s:
                    log = self._site.settings_file(name).with_name("log").read_text()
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
            bundled.read_text().replace("[camera]", '[camera]\nsource = "../../lobby"')
        )
        with bundled.with_name("log").open("w") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "kioskd", "run", "--config", settings],
                env=os.environ | {"STATE_DIRECTORY": str(bundled.with_name("state"))},
                stdout=log,
                stderr=log,
            )


def _report(proof: Confirmations, missing: list[str]) -> None:
    for door, why in proof.failed.items():
        print(f"  {door}: {why}")
    print(f"  {proof}")
    if list(proof.failed) != missing:
        raise KioskdError("demo_failed", "Every door that is running should have confirmed.")
