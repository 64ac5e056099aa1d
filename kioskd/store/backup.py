"""A door's backup, and a restore that never brings back someone removed since."""

import os
import secrets
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from kioskd.errors import KioskdError
from kioskd.store.audit import Change
from kioskd.store.state import DATABASE_NAME, LOCAL, Store


def restore(backup: Path, folder: Path, alone: AbstractContextManager[None]) -> str:
    """Returns a sentence that says what was done. `alone` keeps a daemon out of the folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        copy = Path(scratch, DATABASE_NAME)
        copy.touch(mode=0o600)
        copyfile(backup, copy)
        with _opened_backup(copy, backup) as saved:
            if _is_sound(folder):
                with Store(folder) as store:
                    return _merge(saved, store)
            _start_new_trail(saved)
            _salvage_removals(folder, saved)
            sentence = f"Restored {len(saved.people)} people."
        with alone:  # A daemon would go on deciding from the file that it has open.
            if (folder / DATABASE_NAME).exists():
                for path in folder.glob(f"{DATABASE_NAME}*"):
                    path.replace(folder / f"damaged-{path.name}")
                sentence += f" The damaged database is {folder}/damaged-{DATABASE_NAME}; delete it."
            for leftover in folder.glob(f"{DATABASE_NAME}-*"):
                leftover.unlink()
            with suppress(PermissionError):  # Run by root, for a door that is not.
                os.chown(copy, folder.stat().st_uid, folder.stat().st_gid)
            copy.replace(folder / DATABASE_NAME)
    return f"{sentence} Check that nobody removed since the backup is among them."


def _opened_backup(copy: Path, backup: Path) -> Store:
    try:
        # An empty file would open as a new database.
        saved = Store(copy.parent) if copy.stat().st_size else None
        if saved and saved.db.note("trail"):
            saved.db.check()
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


def _merge(saved: Store, store: Store) -> str:
    """Versions decide, as they do for commands, so it is safe beside a running door."""
    taken = kept = 0
    for person_id, then in saved.people.changed_since(0)[0].items():
        with store.db.transaction():
            now = store.people.holding(person_id)
            if then.version <= now.version:
                kept += then.present and then.version < now.version
            elif person := saved.people.get(person_id):
                store.put(person, saved.people.faces(person_id), LOCAL, then.version)
                taken += 1
            else:
                store.remove(person_id, LOCAL, then.version, withdrawn=not then.since)
    store.audit.record(Change("restored", LOCAL))
    return f"Restored {taken} people. {kept} changed or removed since the backup stay as they are."


def _salvage_removals(folder: Path, saved: Store) -> None:
    """Damage is usually to a few pages, which leaves the list of people readable."""
    with suppress(KioskdError), Store(folder, read_only=True) as damaged:
        for person_id, now in damaged.people.changed_since(0)[0].items():
            if not now.present and now.version >= saved.people.holding(person_id).version:
                saved.remove(person_id, LOCAL, now.version, withdrawn=not now.since)


def _start_new_trail(saved: Store) -> None:
    """The old trail ran on past the backup, and its numbers must not be used twice."""
    saved.audit.trail = secrets.token_hex(8)
    with saved.db.transaction():
        saved.db.set_note("trail", saved.audit.trail)
        saved.db.run("UPDATE events SET event = json_set(event, '$.trail', ?)", saved.audit.trail)
        saved.audit.record(Change("restored", LOCAL))
