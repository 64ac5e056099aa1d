"""The fleet's folder as one ZIP file: roster, log, keys and certificates."""

import stat
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from kioskd.errors import KioskdError
from kioskd.fleet.roster import ROSTER_NAME, Roster
from kioskd.store.database import new_private_file


def back_up(folder: Path, path: Path) -> None:
    if folder.resolve() in path.resolve().parents:
        raise KioskdError("bad_backup", f"Put the backup outside {folder}.")
    with Roster(folder) as roster, TemporaryDirectory(dir=folder) as scratch:
        files = [file for file in folder.rglob("*") if file.is_file()]
        roster.db.copy_to(snapshot := Path(scratch, ROSTER_NAME))
        with ZipFile(new_private_file(path), "w", strict_timestamps=False) as archive:
            archive.write(snapshot, ROSTER_NAME)
            for file in files:
                if not file.name.startswith(ROSTER_NAME):
                    archive.write(file, file.relative_to(folder))


def restore(path: Path, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        sentence = f"{folder} is in use. Move it aside, or name a new folder with --fleet."
        raise KioskdError("fleet_exists", sentence)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "fleet")
        draft.mkdir(mode=0o700)
        try:
            with ZipFile(path) as archive:
                archive.getinfo(ROSTER_NAME)
                for member in archive.infolist():
                    mode = stat.S_IMODE(member.external_attr >> 16) & 0o755 | 0o600
                    Path(archive.extract(member, draft)).chmod(mode)
        except (BadZipFile, KeyError) as error:
            raise KioskdError("bad_backup", f"{path} is not a sound backup of a fleet.") from error
        with Roster(draft) as roster:
            roster.db.check()
        draft.replace(folder)
