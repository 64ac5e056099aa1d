"""Checks passwords: slowly, off the loop, and no more often than a person would try."""

import asyncio
import secrets
import time
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from kioskd.errors import KioskdError
from kioskd.fleet.accounts import Accounts
from kioskd.fleet.roles import Account
from kioskd.store.names import searchable

MIN_CHARS, MAX_CHARS = 12, 1000
MIN_DISTINCT_CHARS = 5
WINDOW_S = 15 * 60
# Failures allowed in a window. The lowest is for one name at one address, so that a guesser at
# another desk does not lock its owner out.
BY_NAME_AT_ADDRESS, BY_NAME, BY_ADDRESS = 5, 25, 50
AT_ONCE = 2  # Each takes 64 MB.
HASHER = PasswordHasher()  # Argon2id, with RFC 9106's second profile
Tried = tuple[str | None, str | None]  # A name and an address. None is any.


class Passwords:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._failures: dict[Tried, list[float]] = {}
        self._hashing = asyncio.Semaphore(AT_ONCE)

    async def hash(self, password: str) -> str:
        if not MIN_CHARS <= len(password) <= MAX_CHARS or len(set(password)) < MIN_DISTINCT_CHARS:
            sentence = (
                f"A password has {MIN_CHARS} to {MAX_CHARS:,} characters, and is not one or two "
                "of them repeated. A few unrelated words make a good one."
            )
            raise KioskdError("bad_password", sentence)
        async with self._hashing:
            return await asyncio.to_thread(HASHER.hash, password)

    async def check(self, name: str, password: str, address: str, code: str | None) -> Account:
        """With a `code` of None, the second step is not asked of someone already signed in."""
        key, tried_s = searchable(name[:MAX_CHARS]), time.monotonic()
        limits: dict[Tried, int] = {
            (key, address): BY_NAME_AT_ADDRESS,
            (key, None): BY_NAME,
            (None, address): BY_ADDRESS,
        }
        self._refuse_past(limits, tried_s)
        for who in limits:  # Counted first, or a thousand tries could all start at once.
            self._failures.setdefault(who, []).append(tried_s)
        stored = self._accounts.password_hash(key)
        async with self._hashing:
            right = await asyncio.to_thread(_matches, stored, password[: MAX_CHARS + 1])
        # It may have been reset meanwhile.
        right = right and stored == self._accounts.password_hash(key)
        if not (right and (code is None or self._accounts.use_code(key, code))):
            what = "password is" if code is None else "name, password or code is"
            raise KioskdError("bad_sign_in", f"The {what} wrong.")
        for who in limits:
            self._failures[who] = [at_s for at_s in self._failures.get(who, ()) if at_s != tried_s]
        self._failures.pop((key, address))
        return self._accounts.require(key)

    def _refuse_past(self, limits: dict[Tried, int], now_s: float) -> None:
        self._failures = {
            who: recent
            for who, times in self._failures.items()
            if (recent := [at_s for at_s in times if now_s - at_s < WINDOW_S])
        }
        for who, limit in limits.items():
            if len(times := self._failures.get(who, [])) >= limit:
                minutes = int((times[-limit] + WINDOW_S - now_s) // 60) + 1
                raise KioskdError("too_many_tries", f"Too many tries. Wait {minutes} min.")


def _matches(stored: str | None, password: str) -> bool:
    """It takes as long for a name that has no account."""
    try:
        return HASHER.verify(stored or _nobodys(), password)
    except VerificationError:
        return False


@cache
def _nobodys() -> str:
    return HASHER.hash(secrets.token_hex())
