import stat

import pytest

from kioskd.access.events import DoorEvent
from kioskd.access.people import new_person
from kioskd.errors import KioskdError
from kioskd.store import audit, state
from kioskd.store.database import Database
from kioskd.store.people import Faces
from kioskd.store.state import LOCAL, Store


def test_migrations_run_once_in_order_and_a_newer_schema_is_refused(tmp_path):
    first, second = "CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"
    for migrations in ([first], [first, second], [first, second]):
        Database(tmp_path / "a?b#c.db", migrations).close()
    assert Database(tmp_path / "a?b#c.db", [first, second]).value("SELECT a FROM t") == 2
    with pytest.raises(KioskdError, match="newer kioskd"):
        Database(tmp_path / "a?b#c.db", [first])


def test_a_failed_migration_leaves_the_old_schema(tmp_path):
    first = "CREATE TABLE t (a)"
    Database(tmp_path / "db", [first]).close()
    with pytest.raises(KioskdError):
        Database(tmp_path / "db", [first, "DROP TABLE t; SELECT nonsense"])
    assert Database(tmp_path / "db", [first]).run("SELECT * FROM t") == []


def test_only_its_owner_can_read_a_new_state_folder(store):
    store.audit.record(DoorEvent("started"))
    paths = [store.db.path.parent, *store.db.path.parent.iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_a_full_disk_is_explained_loses_nothing_and_passes(store):
    store.put(new_person("ada"), None, LOCAL)
    store.db.run(f"PRAGMA max_page_count = {store.db.value('PRAGMA page_count')}")
    with pytest.raises(KioskdError, match="disk is full"):
        store.put(new_person("bo"), Faces([bytes(50_000)]), LOCAL)
    store.db.run("PRAGMA max_page_count = 100000")
    store.put(new_person("cy"), None, LOCAL)
    assert [(e["seq"], e["person"]) for e in store.audit.newest(None)] == [(1, "ada"), (2, "cy")]


def test_a_damaged_file_is_named_with_the_fix(tmp_path):
    (tmp_path / "kioskd.db").write_bytes(b"not a database" * 1000)
    with pytest.raises(KioskdError, match="Restore it from a backup"):
        Store(tmp_path)


def test_storage_does_not_grow_without_bound(store, monkeypatch):
    monkeypatch.setattr(audit, "KEPT_EVENTS", 100)
    monkeypatch.setattr(state, "KEPT_REPLIES", 100)
    pages = []
    for start in range(0, 3000, 1000):
        with store.db.transaction():
            for number in range(start, start + 1000):
                store.audit.record(DoorEvent("exit_button"))
                store.commands.remember(f"{number:06}", "reply", expires_s=number, now_s=number)
        pages.append(store.db.value("PRAGMA page_count"))
    assert pages[-1] <= pages[0] + 2
    assert [event["seq"] for event in store.audit.newest(None)] == list(range(2901, 3001))


def test_a_commands_id_is_kept_for_as_long_as_it_could_be_replayed(store, monkeypatch):
    monkeypatch.setattr(state, "KEPT_REPLIES", 1)
    for command_id, expires_s in (("lasting", 100), ("brief", 1), ("a", 1), ("b", 1)):
        store.commands.remember(command_id, "reply", expires_s, now_s=50)
    assert store.commands.reply_to("lasting")
    assert not store.commands.reply_to("brief")
