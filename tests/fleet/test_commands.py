import csv
import io
import json
import zipfile

import pytest

from kioskd.access import enrolment
from kioskd.errors import KioskdError
from kioskd.store.retention import unused_people
from kioskd.store.state import LOCAL
from tests.fleet.conftest import ending
from tests.support.door import ADA, BO, enrol, frames_of


def test_enrol_once_revoke_once_and_prove_it(building):
    run, lobby = building.site.run, building.start("lobby")
    building.start("lab")
    enrolled = run("enroll", "ada", building.album(ADA), "--consent", "form 118")
    assert ending(enrolled) == (0, "2 of 2 doors confirmed")
    assert lobby.visit(ADA)["decision"] == "grant"
    crop = building.roster.people.crops("ada")[0]
    building.stop("lab")
    revoked = run("revoke", "ada")
    assert ending(revoked) == (1, "1 of 2 doors confirmed")
    assert "lab: offline" in revoked.stdout
    assert lobby.visit(ADA)["decision"] == "deny"
    building.start("lab")
    table = [line.split() for line in run("status").stdout.splitlines()[1:]]
    assert [(row[0], row[3]) for row in table] == [("lab", "no"), ("lobby", "yes")]
    assert ending(run("revoke", "ada")) == (0, "2 of 2 doors confirmed")
    files = building.site.folder.rglob("*.db*")
    assert not any(crop[1000:1032] in path.read_bytes() for path in files)


def test_a_misspelt_name_or_door_is_never_confirmed(building):
    building.site.install("lobby")
    building.hire("ada")
    for arguments in (
        ["revoke", "adda"],
        ["people", "--door", "lobby"],
        ["lockdown", "--door", "loby"],
        ["update", "ada", "--door", "loby"],
        ["update", "ada", "--group", "staf"],
    ):
        with pytest.raises(KioskdError, match=arguments[-1]):
            building.site.run(*arguments)


def test_a_revocation_is_kept_though_the_broker_is_down(building):
    building.site.install("lobby")
    building.hire("ada")
    building.site.broker.stop()
    revoked = building.site.run("revoke", "ada")
    assert ending(revoked) == (1, "0 of 1 doors confirmed")
    assert "cannot be reached" in revoked.stdout
    assert len(building.roster.people) == 0


def test_someone_enrolled_at_one_door_can_be_given_the_others(building, monkeypatch):
    monkeypatch.setattr(enrolment, "TURN_PATIENCE_S", 0.1)
    run, lobby = building.site.run, building.start("lobby")
    building.start("lab")
    enrol(lobby.settings.state_dir, "local", BO, groups=["door:lab"])
    assert ending(run("adopt", "local", "--from", "lobby")) == (0, "2 of 2 doors confirmed")
    lobby.camera.show(frames_of(ADA, seconds=3))
    assert run("enroll", "ada", "--camera", "lobby", "--door", "lab").exit_code == 0
    assert (building.held("lobby"), building.held("lab")) == ({"local"}, {"local", "ada"})
    assert building.doors["lab"].visit(ADA)["person"] == "ada"
    assert run("update", "ada", "--door", "lobby").exit_code == 0
    assert (building.held("lobby"), building.held("lab")) == ({"local", "ada"}, {"local"})


def test_the_log_and_a_persons_data_export_as_text(building, tmp_path):
    run, names = building.site.run, ["=1+1", "007", "Zoë, [b]"]
    building.start("lobby")
    building.hire(*names, number=ADA)
    run("sync")
    rows = csv.DictReader(io.StringIO(run("log", "--csv").stdout_bytes.decode("utf-8-sig")))
    assert {row["person"] for row in rows} == {"", "'=1+1", "'007", "Zoë, [b]"}
    (event,) = map(json.loads, run("log", "--json", "--person", "007").stdout.splitlines())
    assert (event["door"], event["kind"], event["by"]) == ("lobby", "enrolled", "admin-1")
    run("export", "007", tmp_path / "007.zip")
    with zipfile.ZipFile(tmp_path / "007.zip") as archive:
        (exported,) = json.loads(archive.read("events.json"))
        assert exported | {"name": None, "local_time": event["local_time"]} == event
        assert archive.read("face-1.jpg") == building.roster.people.crops("007")[0]


def test_unused_people_expire_only_once_every_door_has_been_heard(building):
    settings = building.site.fleet / "fleet.toml"
    settings.write_text(f"forget_after_days = 2\n{settings.read_text()}")
    building.site.install("lobby")
    building.hire("ada")
    for day in (1, 2):
        unused_people(building.roster.db, day * 86_400, 2)
    building.site.run("sync")
    assert len(building.roster.people) == 1
    building.start("lobby")
    assert "Revoked ada" in building.site.run("sync").stderr


def test_someone_whom_only_a_door_knows_can_be_revoked(building):
    enrol(building.start("lobby").settings.state_dir, "local")
    assert ending(building.site.run("revoke", "local")) == (0, "1 of 1 doors confirmed")
    assert building.held("lobby") == set()


def test_enrolling_again_without_photos_undoes_a_removal_at_a_door(building):
    run = building.site.run
    building.start("lobby")
    run("enroll", "ada", building.album(ADA))
    with building.store("lobby") as store:
        store.remove("ada", LOCAL)
    assert "removed at the door" in run("update", "ada", "--name", "Ada").stdout
    assert run("enroll", "ada").exit_code == 0
    assert building.desk.people_at("lobby")[0]["samples"] == 5
