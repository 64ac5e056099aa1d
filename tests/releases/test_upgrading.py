"""A site is upgraded desk first, then one door at a time. The old code is the real release."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.errors import KioskdError
from kioskd.fleet.roster import Roster
from kioskd.imaging.photos import read_photo
from kioskd.match.eigenfaces import Eigenfaces
from kioskd.match.gallery import Gallery
from kioskd.store.state import Store
from kioskd.store.templates import as_array, faces_from
from tests.support.broker import Listener
from tests.support.door import RunningDoor
from tests.support.site import BlockingDesk

HERE, RELEASED = Path(__file__).parent, "11d969f"


@pytest.fixture
def code(tmp_path):
    archive = subprocess.run(
        ["git", "archive", RELEASED, "kioskd"], cwd=HERE.parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the repository's history")
    (code := tmp_path / "released").mkdir()
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=code, check=True)
    return code


@pytest.fixture
def old_door(site, code):
    """The release's roster in the site's folder, and a context in which its door runs."""
    settings = site.install("lobby")
    shutil.copy(HERE / "0.1.0/roster.db", site.fleet)
    shutil.copytree(HERE / "0.1.0/state", settings.state_dir)

    @contextmanager
    def running():
        command = [
            sys.executable,
            HERE / "old_door.py",
            site.settings_file("lobby"),
            settings.state_dir,
        ]
        with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(code)}) as door:
            try:
                with BlockingDesk(site.fleet) as desk:
                    assert desk.wait_online(["lobby"], 60)
                    yield
                    door.kill()
                    assert desk.wait_online(["lobby"], 30, online=False)
            finally:
                door.kill()

    def read(sql):
        with closing(sqlite3.connect(settings.state_dir / "kioskd.db")) as db:
            return [value for (value,) in db.execute(sql)]

    running.settings, running.read = settings, read
    running.held = lambda: read("SELECT id FROM people WHERE record IS NOT NULL ORDER BY id")
    return running


def test_an_old_door_gets_every_closing_and_no_face_until_it_is_upgraded(site, old_door):
    with old_door(), Listener(site.desk_settings, ["kioskd/lobby/command"]) as broker:
        assert "upgrade kioskd there" in site.run("status").stdout
        assert "0 of 1" in site.run("sync").stdout and old_door.held() == ["ada", "bo"]
        site.run("enroll", "new", HERE / "0.1.0/gone.jpg", "--door", "lobby")
        site.run("revoke", "bo")
        assert old_door.held() == ["ada"]
        site.run("update", "ada", "--suspend")
        assert old_door.held() == []
        site.run("rotate-key")
        for lift, locked in (([], "true"), (["--lift"], "false"), ([], "true")):
            site.run("lockdown", *lift)
            assert old_door.read("SELECT value FROM notes WHERE key = 'lockdown'") == [locked]
        assert "removed" in site.run("log", "--person", "bo").stdout
        with pytest.raises(KioskdError, match="upgrade"):
            site.run("enroll", "cy", "--camera", "lobby", "--door", "lobby")
        assert max(len(body) for _, body, _ in broker.heard) < 6000
    with RunningDoor(old_door.settings) as door, BlockingDesk(site.fleet) as desk:
        assert desk.wait_online(["lobby"], 30) and desk.sync().complete
        assert old_door.held() == ["ada", "new"]
        assert door.on_loop(lambda: door.daemon.policy.refusal("new")) == "lockdown"


def test_a_lockdown_from_before_the_upgrade_outlasts_the_board(site, old_door):
    with closing(sqlite3.connect(old_door.settings.state_dir / "kioskd.db")) as db, db:
        db.execute("INSERT INTO notes VALUES ('lockdown', 'true')")
    with old_door():
        site.run("sync")
    with (
        RunningDoor(site.install("lobby", board="spare")) as door,
        BlockingDesk(site.fleet) as desk,
    ):
        assert desk.wait_online(["lobby"], 30) and desk.sync().complete
        assert door.on_loop(lambda: door.daemon.policy.refusal("ada")) == "lockdown"


def test_a_restored_desk_hears_from_an_old_door_who_was_revoked(site, old_door, tmp_path):
    with old_door():
        site.run("backup", tmp_path / "fleet.zip")
        site.run("revoke", "bo")
        site.run("restore", tmp_path / "fleet.zip", fleet=tmp_path / "second")
        site.run("sync", fleet=tmp_path / "second")
    with Roster(tmp_path / "second") as roster:
        assert {person.id: person.suspended for person in roster.people} == {
            "ada": False,
            "bo": True,
        }


def test_a_list_widens_no_limit_from_before_the_upgrade_unless_it_is_trusted(
    site, old_door, tmp_path
):
    (tmp_path / "staff.csv").write_text("id,valid_until,card\nbo,2040-01-01,\nada,,4412347\n")
    command = "import", tmp_path / "staff.csv", site.fleet / "keys"
    assert "2 unchanged" in site.run(*command).stdout
    assert "1 updated" in site.run(*command, "--trust-list").stdout


def test_its_models_still_load_and_tell_people_apart(code, tmp_path):
    finder, matcher = FaceFinder(models=code / "kioskd/models"), Eigenfaces(code / "kioskd/models")
    gallery = Gallery(matcher)
    with Store(shutil.copytree(HERE / "0.1.0/state", tmp_path / "state")) as store:
        vectors = faces_from(matcher, store.people.crops("ada")).vectors
    gallery.update({"ada": as_array(vectors)})
    photos = [read_photo(HERE / f"0.1.0/{name}.jpg") for name in ("ada", "gone")]
    named = [gallery.identify_all(photo, finder.find(photo))[0].person for photo in photos]
    assert named == ["ada", None]
