import json
import subprocess
import sys
import unicodedata
import zipfile

import pytest
from typer.testing import CliRunner

from kioskd.access.people import new_person
from kioskd.cli.main import app
from kioskd.errors import KioskdError
from kioskd.store.people import Faces
from kioskd.store.state import LOCAL, Store
from kioskd.store.templates import Templates
from tests.door.conftest import hurried  # noqa: F401
from tests.support.door import ADA, BO, RunningDoor, door_settings, faces_of, photos_of


@pytest.fixture
def kioskd(tmp_path):
    def run(*arguments, typed=None):
        arguments = [*map(str, arguments), "--state", str(tmp_path / "state")]
        return CliRunner().invoke(app, arguments, typed, catch_exceptions=False)

    return run


def album(folder, photos):
    folder.mkdir(parents=True)
    for index, photo in enumerate(photos):
        (folder / f"{index}.jpg").write_bytes(photo)
    return sorted(folder.iterdir())


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_local_changes_reach_a_running_door(kioskd, tmp_path):
    with RunningDoor(door_settings(tmp_path / "state")) as door:
        kioskd("enroll", "ada", *album(tmp_path / "ada", photos_of(ADA)))
        assert door.visit(ADA)["decision"] == "grant"
        kioskd("people", "update", "ada", "--valid-until", "2025-01-01")
        assert door.visit(ADA)["reason"] == "expired"
        kioskd("people", "remove", "ada")
        assert door.visit(ADA)["person"] is None
    events = lines(kioskd("log", "--json", "--person", "ada", "--last", 3))
    assert [event["kind"] for event in events] == ["updated", "access", "removed"]


@pytest.mark.parametrize("name", ["[bold]Zoë[/] 李", "../../x", "a'); DROP TABLE people;--", "007"])
def test_any_name_round_trips(kioskd, tmp_path, name):
    pasted = unicodedata.normalize("NFD", name).replace(" ", "\N{NO-BREAK SPACE}")
    kioskd("enroll", pasted, *album(tmp_path / "a", photos_of(ADA)[:1]))
    assert [person["id"] for person in lines(kioskd("people", "--json"))] == [name]
    assert name in kioskd("people").stdout and name in kioskd("log").stdout
    kioskd("people", "remove", name)
    assert lines(kioskd("people", "--json")) == []


def test_import_reports_each_refusal_flags_look_alikes_and_can_run_again(kioskd, tmp_path):
    staff = tmp_path / "staff"
    albums = {"ada": photos_of(ADA)[:3], "ada twin": photos_of(ADA)[3:], "bo": photos_of(BO)[:2]}
    for name, photos in (albums | {"broken": [b"junk"], "empty": [], "__MACOSX": [b""]}).items():
        album(staff / name, photos)
    (staff / "ada/.DS_Store").write_bytes(b"junk")
    result = kioskd("import", staff)
    assert "3 of 5 people enrolled" in result.stdout
    assert result.exit_code == 1
    for news in ("Refused broken", "Refused empty", "ada twin: Looks like 'ada'"):
        assert news in result.stderr
    kioskd("people", "remove", "bo")
    assert "Refused bo" in kioskd("import", staff).stderr
    assert [person["samples"] for person in lines(kioskd("people", "--json"))] == [3, 2]


def test_samples_are_added_and_rules_kept_unless_replaced(kioskd, tmp_path):
    photos = album(tmp_path / "ada", photos_of(ADA))
    kioskd("enroll", "ada", *photos[:2], "--suspend", "--schedule", "mon 08:00-09:00")
    assert "3 samples" in kioskd("enroll", "ada", photos[2]).stdout
    kioskd("enroll", "ada", *photos[3:], "--replace", "--clear", "schedule")
    (ada,) = lines(kioskd("people", "--json"))
    assert (ada["samples"], ada["suspended"], ada["schedule"]) == (2, True, [])


def test_someone_who_declines_a_face_gets_a_card_and_a_pin(kioskd, tmp_path):
    with pytest.raises(KioskdError, match="--card and --pin"):
        kioskd("enroll", "cy", "--card", "8817263")
    kioskd("enroll", "cy", "--card", "8817263", "--pin", typed="550918\n")
    kioskd("export", "cy", tmp_path / "cy.zip")
    with zipfile.ZipFile(tmp_path / "cy.zip") as archive:
        assert json.loads(archive.read("person.json"))["pin"] is True
    stored = (tmp_path / "state/kioskd.db").read_bytes()
    assert b"8817263" not in stored and b"550918" not in stored
    kioskd("people", "update", "cy", "--card", "")
    assert lines(kioskd("people", "--json"))[0]["card"] is False


def test_a_forgotten_name_does_not_enrol_someone_as_their_first_photo(kioskd, tmp_path):
    with pytest.raises(KioskdError, match="Name the person"):
        kioskd("enroll", *album(tmp_path / "ada", photos_of(ADA)))


def test_a_folder_of_too_many_photos_is_sampled_from_end_to_end(kioskd, tmp_path):
    first, last = photos_of(ADA)[:2]
    album(tmp_path / "ada", [first] * 400 + [last] * 100)
    result = kioskd("enroll", "ada", tmp_path / "ada")
    assert "all but 50 of 500 photos" in result.stderr and "2 samples" in result.stdout


def test_a_backup_restores_and_never_overwrites_a_file(kioskd, tmp_path):
    kioskd("enroll", "ada", *album(tmp_path / "ada", photos_of(ADA)[:1]))
    kioskd("backup", tmp_path / "door.db")
    with pytest.raises(KioskdError, match="already exists"):
        kioskd("backup", tmp_path / "door.db")
    (tmp_path / "state").rename(tmp_path / "lost")
    assert "Restored 1 people" in kioskd("restore", tmp_path / "door.db").stdout


def test_changing_the_matcher_rebuilds_templates_from_the_crops(kioskd, tmp_path, shared):
    kioskd("enroll", "ada", *album(tmp_path / "ada", photos_of(ADA)[:2]))
    with Store(tmp_path / "state") as store:
        neural = Templates(store.people, str(shared / "models/mobilefacenet.onnx"))
        assert neural.vectors("ada").shape == (2, 128)
        assert store.db.value("SELECT model FROM templates") == neural.matcher.model_id
        assert Templates(store.people).matcher.model_id == neural.matcher.model_id
        seen = album(tmp_path / "seen", photos_of(ADA)[4:])[0]
        for matcher in (None, "eigenfaces"):
            Templates(store.people, matcher)
            assert lines(kioskd("identify", seen, "--json"))[0]["faces"][0]["person"] == "ada"


def test_one_unusable_crop_costs_one_sample_and_a_removal_beats_a_rebuild(tmp_path):
    crops = [b"junk", *faces_of(ADA).crops]
    with Store(tmp_path, create=True) as store:
        for name in ("ada", "bo"):
            store.put(new_person(name), Faces(crops), LOCAL)
        store.put(new_person("cy"), Faces(crops[:1]), LOCAL)
        removals = iter([lambda: None, lambda: store.remove("ada", LOCAL), lambda: None])
        templates = Templates(store.people, on_rebuilt=lambda: next(removals)())
        templates.refresh()
        assert templates.gallery.people == ["bo"]
        assert store.db.run("SELECT person, samples FROM templates") == [("bo", 5)]


def test_real_twins_are_flagged_as_look_alikes(kioskd, shared):
    result = kioskd("import", shared / "data/test/people/muct-twins")
    assert "Looks like" in result.stderr


def test_commands_that_need_no_vision_load_none():
    modules = "kioskd.cli.main, kioskd.fleet.watch, kioskd.fleet.backup, kioskd.store.backup"
    probe = f"import sys, {modules}; print({{'numpy', 'cv2', 'numba'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
