"""`kioskd run` itself, with a provisioned Mosquitto (TLS, certificates, ACLs) and real faces."""

import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest

from kioskd.fleet.keyring import Keyring
from kioskd.lab.simulation import visits
from kioskd.mqtt.commands import Enroll
from tests.support.broker import Listener, wait_until
from tests.support.door import ADA, DOOR, Commander, frames_of, photos_of

FPS = 20
ENROLLED, STRANGERS = ("s01", "s02", "s03"), ("s04", "s05")


@pytest.fixture
def desk(site):
    with Listener(site.desk_settings, [f"kioskd/{DOOR}/+"]) as listener:
        yield Commander(Keyring(site.fleet).held()[0], listener)


@contextmanager
def running(site, desk, recording):
    """The camera is a folder that is not there yet, so it plays when the test puts it there."""
    settings = site.install(DOOR)
    config = settings.mqtt.ca_file.with_name("kioskd.toml")
    camera = f"[camera]\nsource = '{recording}'\nfps = {FPS}"
    text = config.read_text().replace("[camera]", camera)
    config.write_text(f"state_dir = 'state'\nrecognition.liveness = 'off'\n{text}")
    command = [sys.executable, "-m", "kioskd", "run", "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            desk.status()
            yield daemon
        finally:
            daemon.terminate()
            journal = daemon.communicate()[1]
    assert (daemon.returncode, "Traceback" in journal) == (0, False), journal
    desk.status(lambda status: not status["online"])


def test_people_enrolled_over_mqtt_are_granted_and_strangers_denied(site, desk, shared, tmp_path):
    def photos(person):
        return sorted((shared / "data/test/people/georgia-tech" / person).iterdir())

    frames = tmp_path / "frames"
    empty = visits.save_frames(visits.empty_doorway(1 / FPS, FPS), tmp_path / "empty") * 2 * FPS
    frames.mkdir()
    shown = [photo for person in STRANGERS + ENROLLED for photo in photos(person)[5:] * 2 + empty]
    for index, photo in enumerate(shown):
        (frames / f"{index}.jpg").symlink_to(photo)

    with running(site, desk, tmp_path / "camera"):
        for person in ENROLLED:
            attached = [photo.read_bytes() for photo in photos(person)[:5]]
            assert desk.ask(Enroll(person=person, version=1, photos=attached))["code"] == "ok"
        frames.rename(tmp_path / "camera")
        wait_until(lambda: ENROLLED[-1] in [event["person"] for event in desk.on("access")], 120)

    live = [(event["decision"], event["person"]) for event in desk.on("access")]
    assert live == [("deny", None)] * len(STRANGERS) + [("grant", person) for person in ENROLLED]


def test_a_full_disk_grants_nothing_and_the_door_recovers(site, desk, tmp_path):
    """The kernel refuses the process every write to a file, and then allows them again."""
    frames = visits.save_frames(frames_of(ADA), tmp_path / "frames")
    with running(site, desk, tmp_path / "camera") as daemon:
        assert desk.ask(Enroll(person="ada", version=1, photos=photos_of(ADA)))["code"] == "ok"
        limits = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        frames[0].parent.rename(tmp_path / "camera")
        desk.status(lambda s: "storage" in s["faults"] and "ended" in s["faults"].get("camera", ""))
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, limits)
        desk.status(lambda status: "storage" not in status["faults"])
    assert desk.on("access") == []
