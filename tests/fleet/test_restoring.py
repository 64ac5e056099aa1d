"""A backup, a second desk or a recovery reopens nothing, and loses nothing that a door knows."""

import multiprocessing
import os
import resource
import shutil
import signal
import zipfile

import pytest

from kioskd.errors import KioskdError
from kioskd.fleet import backup
from kioskd.fleet.edits import Editor
from kioskd.fleet.roster import Roster
from kioskd.lab.site import loopback_broker
from kioskd.mqtt.commands import Unlock
from kioskd.mqtt.keys import SigningKey
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from tests.fleet.conftest import ending
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, RunningDoor
from tests.support.site import BlockingDesk

CONFIRMED = 0, "2 of 2 doors confirmed"


@pytest.fixture
def restored(building, tmp_path):
    """Two doors, three people and a backup. Call it for a function that runs a restored desk."""
    for door in ("lobby", "lab"):
        building.start(door)
    building.site.run("set-group", "staff", "--all-doors")
    building.hire("ada", "bo", "cy", groups=["staff"], number=ADA)
    building.site.run("add-key", "till", "--role", "operator", "--out", tmp_path / "till.key")
    building.site.run("backup", tmp_path / "fleet.zip")

    def restore():
        building.site.run("restore", tmp_path / "fleet.zip", fleet=tmp_path / "second")
        return lambda *arguments, **more: building.site.run(
            *arguments, fleet=tmp_path / "second", **more
        )

    return restore


def test_a_restored_desk_learns_every_closing_before_it_fills_a_blank_board(
    building, restored, tmp_path
):
    run = building.site.run
    run("revoke", "ada")
    run("update", "bo", "--suspend")
    run("enroll", "di", building.album(BO), "--group", "staff")
    run("set-group", "staff", "--schedule", "sun 03:00-03:01")
    run("set-door", "lab", "--risk", "0.0001")
    run("drop-key", "till")
    run("lockdown", "--door", "lab")
    building.replace_board("lab")
    second = restored()
    synced = second("sync")
    assert ending(synced) == CONFIRMED and "person ada: enrolled yes → no" in synced.stderr
    assert ending(second("set-group", "staff", "--all-doors")) == CONFIRMED
    with building.store("lab") as lab, Roster(tmp_path / "second") as roster:
        assert {person.id: person.suspended for person in lab.people} == {
            "bo": True,
            "cy": False,
            "di": False,
        }
        assert lab.people.get("cy").group_schedule == ("sun 03:00-03:01",)
        assert (lab.state.lockdown, lab.state.rules.risk, list(lab.state.keys.keys)) == (
            True,
            0.0001,
            ["admin-1"],
        )
        assert roster.people.crops("di") == building.roster.people.crops("di")
        assert not roster.people.crops("ada")


def test_a_restored_desk_only_closes_until_each_door_has_answered_or_is_named(building, restored):
    building.stop("lobby")
    building.site.run("revoke", "ada")
    building.stop("lab")
    building.start("lobby", board="spare")
    second = restored()
    assert "heard from lab, lobby" in second("sync").stdout and building.held("lobby") == set()
    second("lockdown")
    assert building.refusal("lobby", "bo") == "lockdown"
    second("lockdown", "--lift")
    assert building.refusal("lobby", "bo") == "lockdown"
    building.start("lab")
    assert ending(second("sync")) == CONFIRMED and building.held("lobby") == {"bo", "cy"}


def test_the_administrator_can_name_a_door_to_go_without(building, restored):
    building.stop("lab")
    building.replace_board("lobby")
    second = restored()
    second("sync", "--without", "lab")
    assert building.held("lobby") == set()
    assert ending(second("sync", "--without", "lobby")) == (1, "1 of 2 doors confirmed")
    assert len(building.held("lobby")) == 3


def test_two_desks_keep_each_others_changes_and_the_doors_name_each(building, restored):
    run, second = building.site.run, restored()
    second("sync")
    building.update("ada", name="Ada")  # Not delivered, so the two changes are made blind.
    second("update", "ada", "--suspend", env={"KIOSKD_ACTOR": "bob"})
    assert ending(run("sync")) == CONFIRMED
    with building.store("lobby") as store:
        assert (store.people.get("ada").name, store.people.get("ada").suspended) == ("Ada", True)
    assert "bob" in [event["actor"] for event in building.doors["lobby"].events("updated")]
    run("update", "ada", "--resume")
    assert ending(second("sync")) == ending(run("sync")) == CONFIRMED
    assert building.refusal("lobby", "ada") is None
    writes = len(building.doors["lobby"].events("updated"))
    second("sync"), run("sync")
    assert len(building.doors["lobby"].events("updated")) == writes


def test_a_restored_desk_keeps_a_stolen_door_shut_out(building, restored, tmp_path):
    building.stop("lab")
    building.site.run("revoke-door", "lab")
    second, old = restored(), (tmp_path / "second/doors/lab.crt")
    assert ending(second("sync")) == (0, "1 of 1 doors confirmed")
    certificate = old.read_bytes()
    second("add-door", "lab")
    assert old.read_bytes() != certificate


def test_a_key_for_another_system_is_in_neither_the_folder_nor_the_backup(
    restored, building, tmp_path
):
    secret = (tmp_path / "till.key").read_bytes().splitlines()[1]
    files = [tmp_path / "fleet.zip", *building.site.fleet.rglob("*.*")]
    assert not any(secret in path.read_bytes() for path in files)


def test_recovery_keeps_the_roster_and_ends_every_power_of_the_lost_desk(
    building, restored, tmp_path
):
    site, new = building.site, tmp_path / "new"
    site.run("revoke", "ada")
    site.run("enroll", "thief", building.album(BO), "--group", "staff")
    building.stop("lab")
    recovered = site.run("recover", tmp_path / "fleet.zip", fleet=new).stdout
    assert "lobby has dropped the old keys" in recovered and "lab STILL OBEYS" in recovered
    for key in (site.fleet / "keys/admin-1.key", tmp_path / "till.key"):
        with pytest.raises(KioskdError, match="kid does not name"):
            building.desk.run(building.desk.link.ask_with(SigningKey.load(key), "lobby", Unlock()))
    assert (new / "ca.key").read_bytes() != (site.fleet / "ca.key").read_bytes()

    building.stop("lobby")
    site.broker.stop()
    site.fleet, site.broker = new, loopback_broker(new, tmp_path, site.broker.port - 1)
    with (
        site.broker,
        RunningDoor(site.install("lobby")),
        RunningDoor(site.install("lab")),
        BlockingDesk(new) as desk,
    ):
        assert desk.wait_online(["lobby", "lab"], 30)
        assert "thief is not in the roster" in desk.sync().failed["lobby"]
        assert desk.sync(prune=True).complete
    assert building.held("lobby") == building.held("lab") == {"bo", "cy"}


def test_an_encrypted_backup_shows_nothing_and_needs_its_passphrase(building, tmp_path):
    run, file = building.site.run, tmp_path / "fleet.bak"
    building.hire("ada", number=ADA)
    run("backup", file, "--encrypt", input="correct horse battery\n")
    assert not zipfile.is_zipfile(file) and b"PRIVATE KEY" not in file.read_bytes()
    with pytest.raises(KioskdError, match="passphrase is wrong"):
        run("restore", file, fleet=tmp_path / "second", input="wrong\n")
    run(
        "restore",
        file,
        fleet=tmp_path / "second",
        env={"KIOSKD_PASSPHRASE": "correct horse battery"},
    )
    assert "ada" in run("people", fleet=tmp_path / "second").stdout


def dying(work, how):
    if how == "full disk":
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
    else:
        copy = shutil.copyfileobj

        def killed(source, target, *size):
            copy(source, target, *size)
            if size:  # The roster, and not a certificate.
                target.flush()
                os.kill(os.getpid(), signal.SIGKILL)

        shutil.copyfileobj = lambda source, target, *size: killed(
            source, target, *[s for s in size if s == backup.CHUNK_BYTES]
        )
    work()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_a_backup_or_restore_that_dies_leaves_no_face_behind(site, tmp_path, how):
    with Roster(site.fleet) as roster:
        Editor(roster, "tester").change_person(
            PersonChange("ada", faces=Faces([crop := os.urandom(59_000)]))
        )
    backup.back_up(site.fleet, tmp_path / "whole.zip")
    for work in (
        lambda: backup.back_up(site.fleet, tmp_path / "cut.zip"),
        lambda: backup.restore(tmp_path / "whole.zip", tmp_path / "second", input),
    ):
        process = multiprocessing.get_context("fork").Process(target=dying, args=(work, how))
        process.start()
        wait_until(lambda process=process: process.exitcode)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert {path.name for path in files if crop[:32] in path.read_bytes()} == {
        "roster.db",
        "whole.zip",
    }
    assert not (tmp_path / "cut.zip").exists() and not (tmp_path / "second/roster.db").exists()
    backup.restore(tmp_path / "whole.zip", tmp_path / "second", input)
