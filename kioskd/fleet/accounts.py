"""The console's accounts, with their sessions and one-time links.

They have a file of their own that no backup holds, so no restore can bring back an account that was
removed, an old password or a session. Tokens are kept as digests.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from typing import Any

import pyotp

from kioskd.access.people import clean_name
from kioskd.errors import KioskdError
from kioskd.fleet.roles import Account, Role
from kioskd.fleet.roster import Roster
from kioskd.fleet.trail import Differences, differences
from kioskd.store.database import Database
from kioskd.store.names import searchable
from kioskd.store.notes import Note

ACCOUNTS_NAME = "accounts.db"
SESSION_S = 12 * 3600  # A long shift
IDLE_S = 30 * 60  # With no page of the console in view
SEEN_EVERY_S = 60
LINK_S = 24 * 3600
MAX_NAME_CHARS = 64
ADDRESS = Note("address", str, "")  # Where the console last listened

MIGRATIONS = [
    """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE accounts (
    key TEXT PRIMARY KEY,               -- The name without case or accents
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    doors TEXT NOT NULL,                -- A JSON list, or null for every door
    password TEXT,                      -- Argon2id
    totp TEXT,
    totp_step INTEGER NOT NULL DEFAULT 0    -- The last one used
);
CREATE TABLE sessions (
    token TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    began_s REAL NOT NULL,
    seen_s REAL NOT NULL
);
CREATE TABLE links (
    token TEXT PRIMARY KEY,
    account TEXT REFERENCES accounts ON DELETE CASCADE,     -- NULL makes the first administrator
    made_s REAL NOT NULL
)
"""
]
_COLUMNS = "name, role, doors, password IS NOT NULL, totp IS NOT NULL"


class Accounts:
    """Each change is written in the roster's trail."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self.db = Database(roster.folder / ACCOUNTS_NAME, MIGRATIONS)

    def close(self) -> None:
        self.db.close()

    def all(self) -> list[Account]:
        return list(map(_account, self.db.run(f"SELECT {_COLUMNS} FROM accounts ORDER BY key")))

    def get(self, name: str) -> Account | None:
        rows = self.db.run(f"SELECT {_COLUMNS} FROM accounts WHERE key = ?", searchable(name))
        return _account(rows[0]) if rows else None

    def require(self, name: str) -> Account:
        if account := self.get(name):
            return account
        raise KioskdError("unknown_account", f"No account is called {name[:80]!r}.")

    @property
    def has_administrator(self) -> bool:
        return any(each.role == Role.ADMINISTRATOR and each.has_password for each in self.all())

    def add(self, actor: str, name: str, role: Role, doors: Sequence[str] | None = None) -> Account:
        name = _checked_name(name)
        with self.db.transaction():
            if self.get(name):
                raise KioskdError("account_exists", f"There is already an account for {name}.")
            sql = "INSERT INTO accounts (key, name, role, doors) VALUES (?, ?, ?, ?)"
            self.db.run(sql, searchable(name), name, role, self._doors(role, doors))
            account = self.require(name)
            self._record(actor, name, differences({}, _stated(account)))
        return account

    def change(self, actor: str, name: str, role: Role, doors: Sequence[str] | None) -> None:
        with self.db.transaction():
            before, sql = (
                self.require(name),
                "UPDATE accounts SET role = ?, doors = ? WHERE key = ?",
            )
            self.db.run(sql, role, self._doors(role, doors), searchable(name))
            self._keep_an_administrator()
            after = self.require(name)
            self._record(actor, before.name, differences(_stated(before), _stated(after)))

    def remove(self, actor: str, name: str) -> None:
        with self.db.transaction():
            account = self.require(name)
            self.db.run("DELETE FROM accounts WHERE key = ?", searchable(name))
            self._keep_an_administrator()
            self._record(actor, account.name, {"role": (account.role, None)})

    def lock_everyone_out(self, actor: str) -> None:
        """Whoever has a copy of the file can guess its passwords, and has its TOTP secrets."""
        with self.db.transaction():
            self.db.run("DELETE FROM links")
            for account in self.all():
                self._end_sign_in(actor, account)

    # One-time links

    def first_link(self) -> str:
        if self.has_administrator:
            sentence = "There is an administrator already. Give a name, to reset or add an account."
            raise KioskdError("account_exists", sentence)
        return self._new_link(None)

    def link_for(self, actor: str, name: str) -> str:
        """Their password, second step, sessions and earlier links stop working at once."""
        with self.db.transaction():
            self._end_sign_in(actor, self.require(name))
            return self._new_link(searchable(name))

    def invited(self, token: str) -> Account | None:
        """Whose link it is. None if it makes the first administrator."""
        sql, now_s = "SELECT account FROM links WHERE token = ? AND made_s > ?", time.time()
        for (key,) in self.db.run(sql, _digest(token), now_s - LINK_S):
            if key or not self.has_administrator:
                return self.require(key) if key else None
        raise KioskdError(
            "unknown_link", "This link has been used, or has expired. Ask for another."
        )

    def accept(self, token: str, name: str, password_hash: str) -> Account:
        """`name` counts only for the first administrator."""
        with self.db.transaction():
            account = self.invited(token)
            if not account:
                self.db.run(
                    "DELETE FROM accounts WHERE key = ? AND password IS NULL", searchable(name)
                )
                account = self.add(_checked_name(name), name, Role.ADMINISTRATOR)
            self.set_password(account.name, password_hash)
            if account.role == Role.ADMINISTRATOR:
                self.db.run("DELETE FROM links WHERE account IS NULL")
        return account

    # Passwords and second steps

    def password_hash(self, name: str) -> str | None:
        return self.db.value("SELECT password FROM accounts WHERE key = ?", searchable(name))

    def set_password(self, name: str, password_hash: str) -> None:
        """It ends their sessions."""
        with self.db.transaction():
            sql = "UPDATE accounts SET password = ? WHERE key = ?"
            self.db.run(sql, password_hash, searchable(name))
            self._forget_tokens(name)
            self._record(name, name, {"password": (None, "set")})

    def set_totp(self, name: str, secret: str | None, code: str = "") -> None:
        """A secret is taken only with a code that was made from it."""
        with self.db.transaction():
            sql = "UPDATE accounts SET totp = ?, totp_step = 0 WHERE key = ?"
            self.db.run(sql, secret, searchable(name))
            if not self.use_code(name, code):
                raise KioskdError("bad_code", "That is not the code that the app shows now.")
            self._record(name, name, {"two-step sign-in": (not secret, bool(secret))})

    def use_code(self, name: str, code: str) -> bool:
        """Whether it is right, or none is needed. Each code works once."""
        sql, key = "SELECT totp, totp_step FROM accounts WHERE key = ?", searchable(name)
        secret, last_step = self.db.run(sql, key)[0]
        if not secret:
            return True
        totp, typed = pyotp.TOTP(secret), "".join(code.split()).encode()
        now = int(time.time()) // totp.interval
        for step in range(max(now - 1, last_step + 1), now + 2):
            if secrets.compare_digest(totp.generate_otp(step).encode(), typed):
                self.db.run("UPDATE accounts SET totp_step = ? WHERE key = ?", step, key)
                return True
        return False

    # Sessions

    def begin_session(self, name: str) -> str:
        token, now_s = secrets.token_urlsafe(), time.time()
        with self.db.transaction():
            self.db.run("DELETE FROM sessions WHERE began_s < ?", now_s - SESSION_S)
            sql = "INSERT INTO sessions VALUES (?1, ?2, ?3, ?3)"
            self.db.run(sql, _digest(token), searchable(name), now_s)
        return token

    def signed_in(self, token: str) -> Account | None:
        """Read afresh each time, so a removal or a change of role holds from the next request."""
        sql = f"""SELECT {_COLUMNS}, began_s, seen_s FROM sessions JOIN accounts ON account = key
            WHERE token = ?"""
        now_s, digest = time.time(), _digest(token)
        for *row, began_s, seen_s in self.db.run(sql, digest):
            if -SEEN_EVERY_S < now_s - began_s < SESSION_S and now_s - seen_s < IDLE_S:
                if now_s - seen_s > SEEN_EVERY_S:
                    self.db.run("UPDATE sessions SET seen_s = ? WHERE token = ?", now_s, digest)
                return _account(row)
        return None

    def end_session(self, token: str) -> None:
        self.db.run("DELETE FROM sessions WHERE token = ?", _digest(token))

    def _end_sign_in(self, actor: str, account: Account) -> None:
        sql = "UPDATE accounts SET password = NULL, totp = NULL WHERE key = ?"
        self.db.run(sql, searchable(account.name))
        self._forget_tokens(account.name)
        if account.has_password:
            self._record(actor, account.name, {"password": ("set", None)})

    def _forget_tokens(self, name: str) -> None:
        for table in ("sessions", "links"):
            self.db.run(f"DELETE FROM {table} WHERE account = ?", searchable(name))

    def _new_link(self, key: str | None) -> str:
        token = secrets.token_urlsafe()
        self.db.run("INSERT INTO links VALUES (?, ?, ?)", _digest(token), key, time.time())
        return token

    def _doors(self, role: Role, doors: Sequence[str] | None) -> str:
        if role != Role.RECEPTION or doors is None:
            return "null"
        self._roster.site.require_doors(doors)
        return json.dumps(sorted(set(doors)))

    def _keep_an_administrator(self) -> None:
        if not self.has_administrator:
            raise KioskdError("last_administrator", "That would leave no administrator.")

    def _record(self, actor: str, name: str, changes: Differences) -> None:
        self._roster.trail.record(actor, "account", name, changes)


def _account(row: Sequence[Any]) -> Account:
    name, role, listed, has_password, has_totp = row
    doors = None if (names := json.loads(listed)) is None else tuple(names)
    return Account(name, Role(role), doors, bool(has_password), bool(has_totp))


def _stated(account: Account) -> dict[str, Any]:
    return {"role": account.role, "doors": "all" if account.doors is None else account.doors}


def _checked_name(typed: str) -> str:
    try:
        name = clean_name(typed)
    except ValueError as error:
        raise KioskdError("bad_account", f"A name {error}.") from error
    # In the trail, a name in brackets is the program's own doing.
    if len(name) > MAX_NAME_CHARS or not name[0].isalnum():
        sentence = f"A name has at most {MAX_NAME_CHARS} characters, a letter or a digit first."
        raise KioskdError("bad_account", sentence)
    return name


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
