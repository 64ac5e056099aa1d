import random
from contextlib import nullcontext

import pytest

from kioskd.access.credentials import digest_secrets, pin_digest
from kioskd.access.events import Decision
from kioskd.access.people import MAX_VERSION, new_person
from kioskd.daemon.process import only_daemon_in
from kioskd.errors import KioskdError
from kioskd.store.backup import restore
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from kioskd.store.retention import SECONDS_A_DAY, unused_people
from kioskd.store.state import LOCAL, Store


def ids(store):
    return [person.id for person in store.people]


def test_deleting_a_person_leaves_no_face_data_in_any_file(store):
    crop, vectors = random.randbytes(9000), random.randbytes(2000)
    store.put(new_person("ada").changed(name="Ada Lovelace"), Faces([crop], "m", [vectors]), LOCAL)
    store.put(new_person("bo"), Faces([b"bo's face"]), LOCAL)

    def on_disk():
        return b"".join(path.read_bytes() for path in store.db.path.parent.iterdir())

    pieces = [crop[:32], crop[4500:4532], crop[-32:], vectors[:32], b"Lovelace"]
    assert all(piece in on_disk() for piece in pieces)
    store.remove("ada", LOCAL)
    assert not any(piece in on_disk() for piece in pieces)
    assert store.people.crops("bo") == [b"bo's face"]


def test_a_removal_that_overtakes_its_enrolment_still_wins(store):
    store.remove("ada", LOCAL, version=2)
    with pytest.raises(KioskdError, match="removed at version 2"):
        store.change(PersonChange("ada", faces=Faces(), version=1), LOCAL)
    store.put(new_person("ada"), None, LOCAL, version=3)
    assert ids(store) == ["ada"]


def test_a_card_or_pin_that_two_people_hold_names_neither(store):
    secrets = digest_secrets({"card": "77", "pin": "1234"}, store.credentials.salt)
    ada, bo = (new_person(name).changed(**secrets) for name in ("ada", "bo"))
    store.put(ada, None, LOCAL)
    typed = [pin_digest("1234", salt) for salt in store.credentials.pin_salts()]
    assert store.credentials.of_pin(typed) == store.credentials.of_card(ada.card) == ada
    with pytest.raises(KioskdError, match="belongs to 'ada'"):
        store.credentials.refuse_taken(bo)
    store.put(bo, None, LOCAL)
    assert store.credentials.of_pin(typed) is store.credentials.of_card(ada.card) is None


def test_unused_people_expire_but_a_clock_jump_erases_nobody(store):
    for name in ("ada", "bo"):
        store.put(new_person(name), None, LOCAL)
    today_s = store.clock.wall()
    for day, remaining in ((0, 2), (3650, 2), (3650, 2), (1, 2), (2, 1)):
        store.clock.wall = lambda day=day: today_s + day * SECONDS_A_DAY
        store.forget_unused(limit_days=3)
        store.audit.record(Decision("match", "ada"))
        assert len(store.people) == remaining
    assert ids(store) == ["ada"]


def test_a_restore_does_not_revive_someone_removed_since(store, tmp_path):
    store.put(new_person("ada"), Faces([b"face"]), LOCAL)
    store.db.copy_to(tmp_path / "backup")
    store.remove("ada", LOCAL)
    store.put(new_person("bo"), None, LOCAL)
    restore(tmp_path / "backup", store.db.path.parent, nullcontext())
    assert ids(store) == ["bo"]


@pytest.mark.parametrize("target", ["missing", "damaged", "blank"])
def test_a_restore_brings_everyone_back_and_reuses_no_event_number(store, tmp_path, target):
    store.put(new_person("ada"), Faces([b"face"]), LOCAL)
    store.db.copy_to(tmp_path / "backup")
    folder = tmp_path / "new"
    if target != "missing":
        Store(folder, create=True).db.close()
    if target == "damaged":
        (folder / "kioskd.db").write_bytes(b"junk" * 5000)
    restore(tmp_path / "backup", folder, nullcontext())
    with Store(folder) as restored:
        assert restored.people.crops("ada") == [b"face"]
        assert store.audit.trail not in {event["trail"] for event in restored.audit.newest(None)}


@pytest.mark.parametrize("content", [b"", b"junk" * 5000])
def test_a_bad_backup_changes_nothing(store, tmp_path, content):
    store.put(new_person("ada"), None, LOCAL)
    (tmp_path / "backup").write_bytes(content)
    with pytest.raises(KioskdError, match="not a sound backup"):
        restore(tmp_path / "backup", store.db.path.parent, nullcontext())
    assert ids(store) == ["ada"]


def test_a_removal_wins_a_tie_so_that_no_version_is_beyond_it(store):
    store.put(new_person("ada"), None, LOCAL, MAX_VERSION)
    store.remove("ada", LOCAL, MAX_VERSION)
    assert ids(store) == []


def test_people_with_cards_may_share_a_pin_but_nobody_a_duress_pin(store):
    def person(name, **secrets):
        return new_person(name).changed(**digest_secrets(secrets, store.credentials.salt))

    store.put(person("ada", card="1", pin="1111", duress_pin="9999"), None, LOCAL)
    store.credentials.refuse_taken(person("bo", card="2", pin="1111"))
    for secrets in ({"pin": "1111"}, {"card": "2", "pin": "9999"}):
        with pytest.raises(KioskdError, match="choose another"):
            store.credentials.refuse_taken(person("bo", **secrets))


def test_someone_who_has_not_started_yet_is_not_unused(store):
    store.put(new_person("ada").changed(valid_from="2099-01-01"), None, LOCAL)
    for day in range(20_000, 20_005):
        assert unused_people(store.db, day * SECONDS_A_DAY, limit_days=1) == []


def test_a_slow_reader_delays_the_erasure_only_until_it_is_done(store):
    crop = random.randbytes(9000)
    store.put(new_person("ada"), Faces([crop]), LOCAL)
    with Store(store.db.path.parent, read_only=True) as reader:
        paused_log = reader.audit.newest(None)
        next(paused_log)
        reader.db.run("BEGIN")
        reader.people.crops("ada")
        store.remove("ada", LOCAL)
        reader.db.run("COMMIT")
        store.db.finish_scrubbing()
        assert not any(crop[:32] in path.read_bytes() for path in store.db.path.parent.iterdir())


def test_a_restore_over_a_damaged_database_keeps_its_removals_and_needs_the_door_stopped(
    store, tmp_path
):
    folder = store.db.path.parent
    for name in ("ada", "bo"):
        store.put(new_person(name), None, LOCAL)
    store.db.copy_to(tmp_path / "backup")
    store.remove("ada", LOCAL)
    page = store.db.value("SELECT rootpage FROM sqlite_master WHERE name = 'commands'")
    with store.db.path.open("r+b") as file:
        file.seek((page - 1) * store.db.value("PRAGMA page_size"))
        file.write(b"junk" * 100)
    with only_daemon_in(folder), pytest.raises(KioskdError, match="already running"):
        restore(tmp_path / "backup", folder, only_daemon_in(folder))
    assert "damaged" in restore(tmp_path / "backup", folder, only_daemon_in(folder))
    with Store(folder) as restored:
        assert ids(restored) == ["bo"]


def test_a_record_damaged_inside_a_sound_page_is_a_damaged_database(store):
    store.put(new_person("ada"), None, LOCAL)
    store.db.run("UPDATE people SET record = replace(record, 'id', 'ix')")
    with pytest.raises(KioskdError, match="Restore it from a backup"):
        store.people.get("ada")
