"""`python -m bench.fleet fill [PEOPLE] | doors [DOORS PEOPLE] | commands PEOPLE | events`.

The desk, the broker and every door share this one machine. People have five crops each, from
50 generated faces, except in `doors` beyond 1,000 people, where the copies would fill the disk.
"""

import json
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from bench import fleet_rig as rig
from kioskd.access.events import Decision
from kioskd.access.people import faces_digest
from kioskd.daemon.settings import RecognitionSettings
from kioskd.errors import KioskdError
from kioskd.fleet.desk import Desk
from kioskd.fleet.roster import Roster
from kioskd.hardware.pins import PinSettings
from kioskd.mqtt import commands as mqtt
from kioskd.store import audit
from kioskd.store.state import Store
from tests.support import door as one
from tests.support.site import Site


def seconds(work, *arguments):
    began_s = time.perf_counter()
    proof = work(*arguments)
    assert getattr(proof, "complete", True), proof.failed
    return round(time.perf_counter() - began_s, 3)


def fill(site, people=1000):
    """The whole daemon, blank, filled by `kioskd fleet sync` while visitors keep coming."""
    rig.hire(site, people)
    off = RecognitionSettings(liveness="off")
    settings = site.install("lobby").model_copy(update={"recognition": off})
    with one.RunningDoor(settings, one.FedCamera(fps=15)) as door:
        door.camera.show(one.frames_of(one.ADA) + one.frames_of(one.BO))
        delays_ms, see = [], door.daemon._see

        def timed(frame):
            see(frame)
            delays_ms.append(1000 * (time.monotonic() - frame.taken_s))

        def frame_ms(work):
            delays_ms.clear()
            took_s, seen = work(), sorted(delays_ms)
            figures = {"median": median(seen), "p99": seen[len(seen) * 99 // 100], "max": seen[-1]}
            return {"s": took_s, "frames": len(seen)} | {k: round(v) for k, v in figures.items()}

        door.daemon._see = timed
        return {
            "crops_kb": sum(map(len, rig.faces(0).crops)) // 1000,
            "sync": frame_ms(partial(rig.kioskd, "fleet", "sync", "--fleet", site.fleet)),
            "quiet": frame_ms(partial(seconds, time.sleep, 4)),
        }


def doors(site, count=40, people=1000):
    rig.hire(site, people, with_faces=people <= 1000)
    first = filled_door(site)
    others = [site.install(f"door-{number}") for number in range(1, count)]
    for settings in others:
        rig.clone_state(first.state_dir, settings)
    with rig.doors_without_cameras([first, *others]), Desk(site.fleet) as desk:
        assert desk.wait_online(desk.roster.doors(), 300)
        figures = {"idle_sync_s": [seconds(desk.sync) for _ in range(3)]}
        figures["commands_a_door"] = desk.link.commands_sent / count / 3

        def revoke(number):
            return desk.revoke(f"person {number}")

        began_s = time.process_time()
        figures["revoke_s"] = [seconds(revoke, number) for number in range(5)]
        figures["revoke_desk_cpu_s"] = round((time.process_time() - began_s) / 5, 3)
        fleet = partial(rig.kioskd, "fleet")
        figures["revoke_command_s"] = [
            fleet("revoke", f"person {number}", "--fleet", site.fleet) for number in range(5, 10)
        ]
        return figures | {"status_command_s": fleet("status", "--fleet", site.fleet)}


def filled_door(site):
    settings = site.install("lobby")
    with rig.doors_without_cameras([settings]), Desk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60) and desk.sync().complete
    with Store(settings.state_dir) as store:
        store.db.set_note("sent_seq", store.audit.last_seq)
    return settings


def commands(site, people):
    """Every command of the door's and the desk's, and each MQTT command's round trip."""
    rig.hire(site, people)
    pins = PinSettings(factory="mock", relay=17)
    off = RecognitionSettings(liveness="off")
    settings = site.install("lobby").model_copy(update={"pins": pins, "recognition": off})
    with Roster(site.fleet) as roster, Store(settings.state_dir, create=True) as store:
        rig.copy_people(roster, store)
    with one.RunningDoor(settings, one.FedCamera(fps=15)) as door, Desk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        figures = {}
        for name, *arguments in desk_commands(site.folder, people):
            figures[f"fleet {name}"] = rig.kioskd("fleet", name, *arguments, "--fleet", site.fleet)
        figures["fleet restore"] = rig.kioskd(
            "fleet", "restore", site.folder / "2.zip", "--fleet", site.folder / "restored"
        )
        for name, *arguments in door_commands(site.folder):
            figures[name] = rig.kioskd(*name.split(), *arguments, "--state", settings.state_dir)
        for command in mqtt_commands(desk):
            if command.command == "verify":
                door.camera.show(one.frames_of(one.STRANGER, seconds=3))
            figures[f"mqtt {command.command}"] = seconds(answer, desk, command)
    return figures


def answer(desk, command):
    """Among thousands of copies of a few faces, `verify` may well say no."""
    try:
        desk.ask("lobby", command)
    except KioskdError as error:
        if error.code != "denied":
            raise


def desk_commands(folder, people):
    """The list that is imported names everyone, and adds 20 people. The group holds everyone."""
    album, staff = folder / "album/ada", folder / "staff.csv"
    album.mkdir(parents=True)
    for index, photo in enumerate(one.photos_of(one.ADA)):
        (album / f"{index}.jpg").write_bytes(photo)
    rows = [f"person {number},Name {number},ada\n" for number in range(people + 20)]
    staff.write_text("id,name,photo\n" + "".join(rows))
    return [
        *(["enroll", "ada", album], ["update", "ada", "--suspend"], ["people"], ["status"]),
        *(["sync"], ["log"], ["adopt", "ada", "--from", "lobby"], ["import", staff, album.parent]),
        *(["export", "ada", folder / "1.zip"], ["revoke", "ada"], ["groups"], ["unlock", "lobby"]),
        *(["set-group", "staff", "--all-doors"], ["remove-group", "staff"], ["rotate-key"]),
        *(["lockdown", "--lift"], ["trust-clock"], ["backup", folder / "2.zip"]),
    ]


def door_commands(folder):
    shutil.copytree(folder / "album/ada", folder / "new/di")
    return [
        *(["enroll", "bo", folder / "album/ada"], ["import", folder / "new"]),
        *(["people"], ["people update", "bo", "--suspend"], ["log"], ["trust-clock"]),
        *(["export", "bo", folder / "3.zip"], ["people remove", "bo"]),
        *(["backup", folder / "4.db"], ["restore", folder / "4.db"]),
    ]


def mqtt_commands(desk):
    crops = rig.faces(0).crops
    record = mqtt.Record(
        person=rig.member("new"), version=1, faces=faces_digest(crops), crops=crops
    )
    return [
        mqtt.Enroll(person="cy", version=1, photos=one.photos_of(one.STRANGER)),
        mqtt.Update(person="cy", version=2, name="Cy"),
        *(mqtt.Export(person="cy"), mqtt.List(), mqtt.Audit(), mqtt.Sync(put=[record])),
        *(mqtt.Compare(buckets=dict.fromkeys(range(256), "")), mqtt.CheckIn(), mqtt.Unlock()),
        *(mqtt.Lockdown(on=False), mqtt.TrustClock(time_s=time.time())),
        mqtt.SetKeys(trusted=desk.link.keyring.trusted),
        *(mqtt.Verify(person="cy"), mqtt.Remove(person="cy", version=3)),
    ]


def events(site, count=1_000_000):
    """A door keeps fewer than this; the bound is lifted here."""
    audit.KEPT_EVENTS, settings = count, site.install("lobby")
    with Store(settings.state_dir, create=True) as store, Roster(site.fleet) as roster:
        with store.db.transaction():
            for number in range(count):
                store.audit.record(Decision("match", f"person {number % 1000}"))
        store.db.set_note("sent_seq", count)
        while page := store.audit.after((position := roster.log.position("lobby")).seq, 50_000):
            roster.log.add("lobby", position, page)
        figures = {"door_mb": store.db.path.stat().st_size // 10**6}
    with rig.doors_without_cameras([settings]), Desk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        for options in ([], ["--person", "person 7"], ["--json"], ["--csv"]):
            name = " ".join(["log", *options[:1]])
            figures[name] = rig.kioskd("log", *options, "--state", settings.state_dir)
            figures[f"fleet {name}"] = rig.kioskd("fleet", "log", *options, "--fleet", site.fleet)
        figures["fleet status"] = rig.kioskd("fleet", "status", "--fleet", site.fleet)
        desk.roster.db.run("DELETE FROM events WHERE number > ?", count - 100_000)
        figures["collect 100,000"] = seconds(desk.collect)
    return figures


if __name__ == "__main__":
    measure = {each.__name__: each for each in (fill, doors, commands, events)}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as name:
        site = Site(Path(name))
        with site.broker:
            print(json.dumps(measure(site, *map(int, sys.argv[2:]))))
