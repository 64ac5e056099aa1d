"""The time that each command takes, in a process of its own, and each MQTT command's round trip."""

import random
import shutil
import time
from datetime import date, timedelta

from bench import fleet_rig as rig
from bench.fleet_rig import seconds
from kioskd.access.events import Decision
from kioskd.access.people import faces_digest
from kioskd.daemon.settings import RecognitionSettings
from kioskd.errors import KioskdError
from kioskd.fleet.log import Position
from kioskd.fleet.roster import Roster
from kioskd.hardware.pins import PinSettings
from kioskd.lab.broker import HOST
from kioskd.lab.simulation.visits import save_frames
from kioskd.mqtt import commands as mqtt
from kioskd.mqtt.records import SentPerson
from kioskd.store.notes import SENT_SEQ
from kioskd.store.passages import Passage
from kioskd.store.state import Store
from tests.support import door as one
from tests.support.site import BlockingDesk

NEWCOMER = 60  # The people have the first 50 generated faces.
# Copies of the first event, a minute apart, for a thousand people in turn.
LATER_EVENTS = """
WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?),
later AS (
    SELECT n, 'person ' || (n % 1000) AS who,
        strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', n || ' minutes') AS at FROM numbers
), first AS MATERIALIZED (SELECT event FROM events)
INSERT INTO events SELECT {columns}, json_set(event, '$.seq', n, '$.person', who, '$.time', at)
FROM later, first"""


def commands(site, people):
    """Every command of the door's and the desk's, and each MQTT command's round trip."""
    rig.hire(site, people)
    pins = PinSettings(factory="mock", relay=17)
    off = RecognitionSettings(liveness="off")
    settings = site.install("lobby").model_copy(update={"pins": pins, "recognition": off})
    rig.fill_doors(site, [settings])
    with one.RunningDoor(settings, one.FedCamera(fps=15)) as door, BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        figures = {}
        for name, *arguments in desk_commands(site.folder, people):
            words = ["fleet", *name.split(), *arguments]
            figures[f"fleet {name}"] = rig.kioskd(*words, "--fleet", site.fleet)
        for name, *arguments in (["restore", site.folder / "2.zip"], ["init", "--host", HOST]):
            new = site.folder / name
            figures[f"fleet {name}"] = rig.kioskd("fleet", name, *arguments, "--fleet", new)
        for name, *arguments in door_commands(site.folder):
            figures[name] = rig.kioskd(*name.split(), *arguments, "--state", settings.state_dir)
        for command in mqtt_commands(desk):
            if command.command == "verify":  # `capture` follows, and finds them still there.
                door.camera.show(one.frames_of(one.STRANGER, seconds=3))
            figures[f"mqtt {command.command}"] = seconds(answer, desk, command)
        figures["console invite"] = rig.kioskd("console", "invite", "--fleet", site.fleet)
        figures["fleet recover"] = rig.kioskd("fleet", "recover", "--fleet", site.fleet)
    return figures


def visitors(site, people):
    """The commands that watch a face: one unlike the people's, at 15 frames a second."""
    rig.hire(site, people)
    off, frames = RecognitionSettings(liveness="off"), one.frames_of(NEWCOMER, seconds=3)
    settings = site.install("lobby").model_copy(update={"recognition": off})
    rig.fill_doors(site, [settings])
    figures = {}
    with one.RunningDoor(settings, one.FedCamera(fps=15)) as door, BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        door.camera.show(frames)
        for name, *arguments in (
            ["enroll", "eve", "--camera", "lobby", "--door", "lobby"],
            ["verify", "lobby", "eve"],
        ):
            figures[f"fleet {name}"] = rig.kioskd("fleet", name, *arguments, "--fleet", site.fleet)
    recording, config = (
        save_frames(frames, site.folder / "frames")[0].parent,
        site.folder / "a.toml",
    )
    figures["replay"] = rig.kioskd("replay", recording, "--fps", 15, "--state", settings.state_dir)
    save_frames(frames * 10, recording)  # `doctor` watches for longer.
    config.write_text(f"state_dir = '{settings.state_dir}'\ncamera.source = 'frames'")
    return figures | {"doctor": rig.kioskd("doctor", "--config", config)}


def answer(desk, command):
    """Among thousands of copies of a few faces, `verify` may well say no."""
    try:
        desk.ask("lobby", command)
    except KioskdError as error:
        if error.code != "denied":
            raise


def desk_commands(folder, people):
    """The list changes everyone, and adds 20 people. The group holds everyone."""
    album, staff = folder / "album/ada", folder / "staff.csv"
    album.mkdir(parents=True)
    for index, photo in enumerate(one.photos_of(one.ADA)):
        (album / f"{index}.jpg").write_bytes(photo)
    staff.write_text(staff_list(people + 20))
    return [
        *(
            ["enroll", "ada", album, "--group", "staff"],
            ["update", "ada", "--suspend"],
            ["people"],
            ["status"],
        ),
        *(
            ["people --door", "lobby"],
            ["sync"],
            ["log"],
            ["trail"],
            ["set-door", "lobby", "--risk", "0.0005"],
            ["adopt", "ada", "--from", "lobby"],
        ),
        *(["import", staff, album.parent], ["export", "ada", folder / "1.zip"], ["revoke", "ada"]),
        *(["groups"], ["set-group", "staff", "--all-doors"], ["remove-group", "staff"]),
        *(
            [
                "visitor",
                "guest",
                "--door",
                "lobby",
                "--valid-until",
                "+2h",
                "--qr",
                folder / "1.png",
            ],
        ),
        *(["unlearn", "guest"], ["erase", "guest"], ["block-card", "77"], ["unblock-card", "77"]),
        *(["holidays", "--add", "GB-ENG"], ["alarms"], ["muster"], ["bridge"]),
        *(["unlock", "lobby"], ["lockdown", "--lift"], ["trust-clock"], ["rotate-key"]),
        *(
            ["add-key", "till", "--role", "terminal", "--out", folder / "till.key"],
            ["drop-key", "till"],
        ),
        *(["add-door", "annex"], ["revoke-door", "annex"], ["backup", folder / "2.zip"]),
    ]


def staff_list(people):
    lines, chance = ["Employee ID;Full name;End date;Card number;Picture;Groups"], random.Random(0)
    for number, card in enumerate(chance.sample(range(1, 10**9), people)):
        end = date.today() + timedelta(chance.randrange(30, 3000))
        lines.append(f"person {number};Name {number};{end:%d %b %Y};{card};ada;staff,all-doors")
    return "\n".join(lines)


def door_commands(folder):
    shutil.copytree(folder / "album/ada", folder / "new/di")
    return [
        *(["enroll", "bo", folder / "album/ada"], ["import", folder / "new"]),
        *(["alarms"], ["people"], ["people update", "bo", "--suspend"], ["log"], ["trust-clock"]),
        *(["export", "bo", folder / "3.zip"], ["people remove", "bo"]),
        *(["backup", folder / "4.db"], ["restore", folder / "4.db"]),
    ]


def mqtt_commands(desk):
    crops = rig.faces(0).crops
    record = mqtt.Record(
        person=SentPerson(id="new"), version=1, faces=faces_digest(crops), crops=crops
    )
    return [
        mqtt.Enroll(person="cy", version=1, photos=one.photos_of(one.STRANGER)),
        mqtt.Update(person="cy", version=2, name="Cy"),
        *(mqtt.Export(person="cy"), mqtt.List(), mqtt.Audit(), mqtt.Sync(put=[record])),
        *(mqtt.Compare(buckets=dict.fromkeys(range(256), "")), mqtt.CheckIn(), mqtt.Unlock()),
        *(mqtt.Lockdown(on=False), mqtt.TrustClock(time_s=time.time())),
        mqtt.Recall(people=["person 1"], site=True),
        mqtt.Acknowledge(alarms=["0" * 12], by="bench"),
        mqtt.NotePassages(passages=[Passage("person 1", "building", True, time.time())]),
        mqtt.SetKeys(trusted=desk.roster.site.trusted),
        *(mqtt.Verify(person="cy"), mqtt.Capture(), mqtt.Remove(person="cy", version=3)),
    ]


def events(site, count=1_000_000):
    """A door keeps fewer than this; the bound is lifted here."""
    settings = site.install("lobby")
    rig.hire(site, 10)
    rig.fill_doors(site, [settings])
    with Store(settings.state_dir) as store, Roster(site.fleet) as roster:
        first = store.audit.record(Decision("match", "person 1"))
        roster.log.add("lobby", Position(), [first])
        store.db.run(LATER_EVENTS.format(columns="n, who"), count)
        roster.db.run(LATER_EVENTS.format(columns="n, 'lobby', n, at, who"), count)
        store.db.write(SENT_SEQ, count)
        figures = {"door_mb": store.db.path.stat().st_size // 10**6}
    with rig.doors_without_cameras([settings]), BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 60)
        for options in ([], ["--person", "person 7"], ["--json"], ["--csv"]):
            name = " ".join(["log", *options[:1]])
            figures[name] = rig.kioskd("log", *options, "--state", settings.state_dir)
            figures[f"fleet {name}"] = rig.kioskd("fleet", "log", *options, "--fleet", site.fleet)
        figures["fleet status"] = rig.kioskd("fleet", "status", "--fleet", site.fleet)
        export = ["person 7", site.folder / "1.zip", "--fleet", site.fleet]
        figures["fleet export"] = rig.kioskd("fleet", "export", *export)
        figures["backup"] = rig.kioskd(
            "backup", site.folder / "2.db", "--state", settings.state_dir
        )
        figures["mqtt audit"] = seconds(desk.ask, "lobby", mqtt.Audit(after=count // 2))
        desk.roster.db.run("DELETE FROM events WHERE number > ?", count - 100_000)
        figures["collect 100,000"] = seconds(desk.collect)
    return figures
