"""One SQLite file: opened safely, migrated, and erased for real."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from pydantic_core import from_json

from kioskd.errors import KioskdError
from kioskd.store.files import new_private_file
from kioskd.store.notes import Note, Value

BUSY_TIMEOUT_S = 5
SCRUB_WAIT_S = 0.03  # For readers in other processes; short, since a visitor may be waiting.
WAL_FLAGS_AT = 18  # in a database's header
STORAGE_CODES = ("storage_failed", "damaged_database")


class Database:
    """`migrations[n]` takes the schema from version n to n + 1. Released ones never change."""

    def __init__(
        self, path: Path, migrations: Sequence[str], read_only: bool = False, backup: bool = False
    ) -> None:
        """A `backup` is only read: the work is done on a private copy."""
        self.path = path
        self._holds_erased_data = False
        self._notes: dict[str, tuple[object, str | None, Any]] = {}
        self._data_version: int | None = None  # Cannot change during a transaction.
        self.rollbacks = 0
        if not (read_only or backup or path.exists()):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with self._explained():
            self._sqlite = sqlite3.connect(
                f"{path.absolute().as_uri()}?{'immutable=1' if backup else 'mode=rw'}",
                uri=True,
                timeout=BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
            )
        if backup:
            self.use_private_copy()
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = FULL")  # Less could undo a removal at a power cut.
        self.run("PRAGMA secure_delete = ON")
        self.run("PRAGMA foreign_keys = ON")
        self._migrate(migrations)
        self.run(f"PRAGMA query_only = {read_only}")

    def run(self, sql: str, *values: object) -> list[Any]:
        try:  # A context manager would cost more than most queries do.
            return self._sqlite.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explanation(error) from error

    @property
    def revision(self) -> tuple[int, int, int]:
        """Differs after any write, by this connection or another."""
        if self._data_version is None or not self._sqlite.in_transaction:
            self._data_version = int(self.value("PRAGMA data_version"))
        return self._data_version, self._sqlite.total_changes, self.rollbacks

    @property
    def in_transaction(self) -> bool:
        return self._sqlite.in_transaction

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when the outermost one ends. An inner one can fail alone."""
        nested, self._data_version = self._sqlite.in_transaction, None
        self.run("SAVEPOINT inner" if nested else "BEGIN IMMEDIATE")
        try:
            yield
            self.run("RELEASE inner" if nested else "COMMIT")
        except BaseException:
            self.rollbacks += 1
            if self._sqlite.in_transaction:  # After a full disk, SQLite has rolled back already.
                for step in ("ROLLBACK TO inner", "RELEASE inner") if nested else ("ROLLBACK",):
                    self.run(step)
            raise
        if not nested:
            self.finish_scrubbing(SCRUB_WAIT_S)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several reads of one moment, whatever other processes write meanwhile."""
        self._data_version = None
        self.run("SAVEPOINT reading")
        try:
            yield
        finally:
            self.run("RELEASE reading")

    @contextmanager
    def flushed_at_end(self) -> Iterator[None]:
        """For a long run of transactions that can be repeated: a power cut may undo the last."""
        self.run("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.run("PRAGMA synchronous = FULL")
        self.run(f"PRAGMA user_version = {self.value('PRAGMA user_version')}")  # Any write will do.

    def scrub_after_commit(self) -> None:
        self._holds_erased_data = True

    def scrub(self) -> None:
        """Empty the write-ahead log, where deleted rows live on."""
        self._holds_erased_data = True
        self.finish_scrubbing(SCRUB_WAIT_S)

    def finish_scrubbing(self, wait_s: float = 0) -> None:
        """A reader in another process, such as a backup, can have held the last scrub up."""
        if self._holds_erased_data:
            self.run(f"PRAGMA busy_timeout = {wait_s * 1000:.0f}")
            with suppress(KioskdError):
                self._holds_erased_data = bool(self.value("PRAGMA wal_checkpoint(TRUNCATE)"))
            self.run(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")

    def is_held(self) -> bool:
        """Whether a write would now have to wait for another process's."""
        self.run("PRAGMA busy_timeout = 0")
        try:
            self._sqlite.execute("BEGIN IMMEDIATE").execute("ROLLBACK")
        except sqlite3.Error as error:
            return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        finally:
            self.run(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")
        return False

    def check(self) -> None:
        """Read every page. Flash cards damage files when the power fails."""
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise self._damaged("its pages are inconsistent")

    def read(self, note: Note[Value]) -> Value:
        """The same object for as long as it is unchanged. Some are large, and read very often."""
        revision = self.revision
        read_at, text, value = self._notes.get(note.key, (None, None, note.default))
        if read_at != revision:
            stored = self.value("SELECT value FROM notes WHERE key = ?", note.key)
            if stored != text:
                value = self.decoded(stored, note.json.validate_json) if stored else note.default
            self._notes[note.key] = revision, stored, value
        return value

    def write(self, note: Note[Value], value: Value) -> None:
        text = note.json.dump_json(value, exclude_defaults=True).decode()
        stored = self.value("SELECT value FROM notes WHERE key = ?", note.key)
        if text != stored and (stored or value != note.default):  # Spares the SD card.
            self.run("REPLACE INTO notes VALUES (?, ?)", note.key, text)

    def decoded(self, text: str, decode: Callable[[str], Any] = from_json) -> Any:
        """SQLite does not notice damage inside a value."""
        try:
            return decode(text)
        except (ValueError, TypeError):
            raise self._damaged("a row cannot be read") from None

    @contextmanager
    def snapshot(self, folder: Path) -> Iterator[IO[bytes]]:
        """A consistent copy, while others go on writing. It has no name, so no kill leaves it."""
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            with self._explained(), closing(sqlite3.connect(file.name)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA locking_mode = EXCLUSIVE")  # Or it would want a -shm file.
                Path(file.name).unlink()
                self._sqlite.backup(copy)
            file.seek(WAL_FLAGS_AT)
            file.write(b"\1\1")  # A file on its own, which can be read from a read-only disk.
            file.seek(0)
            yield file

    def copy_to(self, path: Path) -> None:
        with new_private_file(path) as file, self.snapshot(path.parent) as copy:
            shutil.copyfileobj(copy, file)

    def use_private_copy(self) -> None:
        """From now on, work on a private copy, which no file outlives even if this is killed."""
        copy = sqlite3.connect("", isolation_level=None)
        with self._explained():
            self._sqlite.backup(copy)
        self._sqlite.close()
        self._sqlite, self._notes = copy, {}
        self.run("PRAGMA secure_delete = ON")

    def close(self) -> None:
        self.finish_scrubbing(BUSY_TIMEOUT_S)
        self._sqlite.close()

    def _migrate(self, migrations: Sequence[str]) -> None:
        if self.value("PRAGMA user_version") == len(migrations):
            return
        with self.transaction():
            version = self.value("PRAGMA user_version")
            if version > len(migrations):
                sentence = f"{self.path} was written by a newer kioskd. Upgrade to open it."
                raise KioskdError("newer_database", sentence)
            for statement in ";".join(migrations[version:]).split(";"):
                self.run(statement)
            self.run(f"PRAGMA user_version = {len(migrations)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explanation(error) from error

    def _explanation(self, error: sqlite3.DatabaseError) -> KioskdError:
        if isinstance(error, sqlite3.OperationalError):
            return KioskdError("storage_failed", f"{self.path} cannot be used: {error}.")
        return self._damaged(error)

    def _damaged(self, why: object) -> KioskdError:
        sentence = f"{self.path} is damaged ({why}). Restore it from a backup."
        return KioskdError("damaged_database", sentence)
