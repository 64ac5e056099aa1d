"""Restoring a door's backup. It brings back nobody removed since, and lifts no lockdown."""

import os
import secrets
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from kioskd.errors import KioskdError
from kioskd.store.audit import Change
from kioskd.store.door_state import DOOR_STATE, TRUST
from kioskd.store.notes import AWAITS_DESK, TRAIL
from kioskd.store.state import DATABASE_NAME, LOCAL, Store

HELD = "It lets nobody in until a `kioskd fleet sync` has told it what was closed since."
UNCHECKED = "Check that nobody removed since the backup is among them."


def restore(
    backup: Path, folder: Path, alone: AbstractContextManager[None], without_desk: bool = False
) -> str:
    """Returns a sentence that says what was done. `alone` keeps a daemon out of the folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _opened_backup(backup) as saved:
        commanded = saved.db.value("SELECT 1 FROM commands") or saved.db.read(DOOR_STATE).site
        hold = bool(commanded) and not without_desk
        if _is_sound(folder):
            with Store(folder) as store:
                return _merge(saved, store, hold, without_desk)
        _start_new_trail(saved)
        _salvage_closings(folder, saved)
        saved.db.write(AWAITS_DESK, hold)
        sentence = f"Restored {len(saved.people)} people."
        with alone:  # A daemon would go on deciding from the file that it has open.
            if (folder / DATABASE_NAME).exists():
                for path in folder.glob(f"{DATABASE_NAME}*"):
                    path.replace(folder / f"damaged-{path.name}")
                sentence += f" The damaged database is {folder}/damaged-{DATABASE_NAME}; delete it."
            for leftover in folder.glob(f"{DATABASE_NAME}-*"):
                leftover.unlink()
            saved.db.copy_to(folder / DATABASE_NAME)
            with suppress(PermissionError):  # Run by root, for a door that is not.
                os.chown(folder / DATABASE_NAME, folder.stat().st_uid, folder.stat().st_gid)
    return f"{sentence} {HELD if hold else UNCHECKED}"


def _opened_backup(backup: Path) -> Store:
    try:
        if backup.stat().st_size:  # An empty file would open as a new database.
            saved = Store(backup, backup=True)
            saved.db.check()
            if saved.db.read(TRAIL):
                return saved
    except KioskdError as error:
        if error.code == "newer_database":
            raise
    raise KioskdError("bad_backup", f"{backup} is not a sound backup of a door. Nothing changed.")


def _is_sound(folder: Path) -> bool:
    try:
        with Store(folder) as store:
            store.db.check()
    except KioskdError as error:
        if error.code not in ("no_state", "damaged_database"):
            raise
        return False
    return True


def _merge(saved: Store, store: Store, hold: bool, without_desk: bool) -> str:
    """Versions decide, as they do for commands, so it is safe beside a running door."""
    with store.db.transaction():
        if store.db.read(DOOR_STATE).site:
            hold = store.db.read(AWAITS_DESK) and not without_desk
        elif not store.db.value("SELECT 1 FROM commands"):  # Blank, so the backup knows more.
            store.db.write(DOOR_STATE, saved.db.read(DOOR_STATE))
        trust, then_trusted = store.db.read(TRUST), saved.db.read(TRUST)
        retired = tuple(sorted({*trust.retired, *then_trusted.retired}))
        lists = filter(None, (trust.current, then_trusted.current))
        current = max(lists, key=lambda keys: keys.version, default=None)
        store.db.write(TRUST, trust.model_copy(update={"current": current, "retired": retired}))
        store.db.write(AWAITS_DESK, hold)
    taken = kept = 0
    for person_id, then in saved.people.changed_since(0)[0].items():
        with store.db.transaction():
            now = store.people.stamp(person_id)
            if then.version <= now.version or (now.label and not now.edited):
                kept += then.present and then.version != now.version
                continue
            if person := saved.people.get(person_id):
                store.put(person, saved.people.faces(person_id), LOCAL, then.version)
                taken += 1
            else:
                store.remove(person_id, LOCAL, then.version, withdrawn=not then.since)
            if then.label and not then.edited:
                store.people.set_label(person_id, then.label, saved.people.memo(person_id))
    store.audit.record(Change("restored", LOCAL))
    sentence = (
        f"Restored {taken} people. {kept} changed or removed since the backup stay as they are."
    )
    return f"{sentence} {HELD}" if hold else sentence


def _salvage_closings(folder: Path, saved: Store) -> None:
    """Damage is usually to a few pages, which leaves the list of people and the notes readable."""
    with suppress(KioskdError), Store(folder, read_only=True) as damaged:
        with suppress(KioskdError):
            if (trust := damaged.db.read(TRUST)).current:
                saved.db.write(TRUST, trust)
            if damaged.db.read(DOOR_STATE).lockdown:
                saved.order_lockdown(True, LOCAL)
        for person_id, now in damaged.people.changed_since(0)[0].items():
            if not now.present and now.version >= saved.people.stamp(person_id).version:
                saved.remove(person_id, LOCAL, now.version, withdrawn=not now.since)


def _start_new_trail(saved: Store) -> None:
    """The old trail ran on past the backup, and its numbers must not be used twice."""
    saved.audit.trail = secrets.token_hex(8)
    with saved.db.transaction():
        saved.db.write(TRAIL, saved.audit.trail)
        saved.db.run("UPDATE events SET event = json_set(event, '$.trail', ?)", saved.audit.trail)
        saved.audit.record(Change("restored", LOCAL))
