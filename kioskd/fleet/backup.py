"""The fleet's folder as one ZIP file, perhaps under a passphrase: roster, log, keys, certificates.

No face is ever in a file with a name, but for the finished backup and the finished roster. The
console's accounts are left out: a restore would bring back those that were removed since.
"""

import os
import shutil
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from argon2.low_level import Type, hash_secret_raw
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import AEADCipherContext, Cipher, algorithms, modes

from kioskd.errors import KioskdError
from kioskd.fleet.accounts import ACCOUNTS_NAME
from kioskd.fleet.roster import RESTORED_MARK, ROSTER_NAME, Roster
from kioskd.store.files import new_private_file

# An encrypted backup is this line, a salt, a nonce, the ZIP file under AES-256-GCM, and the tag.
ENCRYPTED = b"kioskd encrypted backup 1\n"
SALT_BYTES, NONCE_BYTES, TAG_BYTES = 16, 12, 16
PASSES, MEMORY_KIB = 3, 128 * 1024  # Argon2id
MIN_PASSPHRASE_CHARS = 12
CHUNK_BYTES = 1 << 20
DATABASES = (ROSTER_NAME, ACCOUNTS_NAME)  # With their journals, never copied as plain files


def back_up(folder: Path, path: Path, passphrase: str | None = None) -> None:
    if folder.resolve() in path.resolve().parents:
        raise KioskdError("bad_backup", f"Put the backup outside {folder}.")
    if passphrase is not None and len(passphrase) < MIN_PASSPHRASE_CHARS:
        sentence = f"A passphrase has at least {MIN_PASSPHRASE_CHARS} characters."
        raise KioskdError("bad_passphrase", sentence)
    with Roster(folder) as roster, new_private_file(path) as file:
        if passphrase is None:
            _write_archive(roster, file)
            return
        with TemporaryFile(dir=folder) as plain:
            _write_archive(roster, plain)
            salt, nonce = os.urandom(SALT_BYTES), os.urandom(NONCE_BYTES)
            encryptor = _cipher(passphrase, salt, modes.GCM(nonce)).encryptor()
            file.write(ENCRYPTED + salt + nonce)
            _pipe(plain, 0, plain.tell(), encryptor, file)
            file.write(encryptor.tag)


def restore(path: Path, folder: Path, ask_passphrase: Callable[[], str]) -> None:
    cut_short = (folder / RESTORED_MARK).exists() and not (folder / ROSTER_NAME).exists()
    if folder.exists() and any(folder.iterdir()) and not cut_short:
        sentence = f"{folder} is in use. Move it aside, or name a new folder with --fleet."
        raise KioskdError("fleet_exists", sentence)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        with _decrypted(path, folder, ask_passphrase) as file, ZipFile(file) as archive:
            _unpack(archive, folder)
        with Roster(folder) as roster:
            roster.db.check()
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, BadZipFile | KeyError | EOFError | zlib.error):
            raise KioskdError("bad_backup", f"{path} is not a sound backup of a fleet.") from error
        raise


def _write_archive(roster: Roster, file: IO[bytes]) -> None:
    with ZipFile(file, "w", strict_timestamps=False) as archive:
        with (
            roster.db.snapshot(roster.folder) as snapshot,
            archive.open(ZipInfo(ROSTER_NAME), "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(snapshot, member, CHUNK_BYTES)
        for path in sorted(roster.folder.rglob("*")):
            if path.is_file() and not path.name.startswith(DATABASES):
                archive.write(path, path.relative_to(roster.folder))


def _unpack(archive: ZipFile, folder: Path) -> None:
    roster = archive.getinfo(ROSTER_NAME)
    (folder / RESTORED_MARK).touch()
    for member in archive.infolist():
        if not Path(member.filename).name.startswith(DATABASES):
            mode = stat.S_IMODE(member.external_attr >> 16) & 0o755 | 0o600
            Path(archive.extract(member, folder)).chmod(mode)
    with new_private_file(folder / ROSTER_NAME) as file, archive.open(roster) as content:
        shutil.copyfileobj(content, file, CHUNK_BYTES)


@contextmanager
def _decrypted(path: Path, scratch: Path, ask_passphrase: Callable[[], str]) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if file.read(len(ENCRYPTED)) != ENCRYPTED:
            yield file
            return
        salt, nonce, start = file.read(SALT_BYTES), file.read(NONCE_BYTES), file.tell()
        end = file.seek(-TAG_BYTES, os.SEEK_END)
        with TemporaryFile(dir=scratch) as plain:
            try:
                cipher = _cipher(ask_passphrase(), salt, modes.GCM(nonce, file.read()))
                _pipe(file, start, end, cipher.decryptor(), plain)
            except (InvalidTag, ValueError):
                sentence = f"The passphrase is wrong, or {path} is damaged."
                raise KioskdError("bad_passphrase", sentence) from None
            yield plain


def _cipher(passphrase: str, salt: bytes, mode: modes.GCM) -> Cipher[modes.GCM]:
    key = hash_secret_raw(passphrase.encode(), salt, PASSES, MEMORY_KIB, 1, 32, Type.ID)
    return Cipher(algorithms.AES(key), mode)


def _pipe(
    source: IO[bytes], start: int, end: int, cipher: AEADCipherContext, out: IO[bytes]
) -> None:
    source.seek(start)
    for at in range(start, end, CHUNK_BYTES):
        out.write(cipher.update(source.read(min(CHUNK_BYTES, end - at))))
    out.write(cipher.finalize())
