"""The real console on a thread of its own, for the demo, tests and benchmarks."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event, Thread

from kioskd.console.server import Listening, open_console
from kioskd.fleet.accounts import Accounts
from kioskd.fleet.passwords import HASHER
from kioskd.fleet.roles import Role
from kioskd.fleet.roster import Roster
from kioskd.lab.broker import HOST
from kioskd.lab.site import ACTOR

ANY_PORT = Listening(HOST, 0)


def add_accounts(
    fleet: Path, password: str, roles: dict[str, Role], doors: Sequence[str] | None = None
) -> None:
    """`doors` are reception's."""
    password_hash = HASHER.hash(password)
    with Roster(fleet) as roster, closing(Accounts(roster)) as accounts:
        for name, role in roles.items():
            accounts.add(ACTOR, name, role, doors)
            accounts.set_password(name, password_hash)


@contextmanager
def running_console(
    fleet: Path, listening: Listening = ANY_PORT, say: Callable[[str], None] = lambda _: None
) -> Iterator[str]:
    """Gives its address."""
    started: Future[str] = Future()
    stop = Event()

    async def serve() -> None:
        try:
            async with open_console(fleet, listening, say) as (_, url):
                started.set_result(url)
                while not stop.is_set():
                    await asyncio.sleep(0.1)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = Thread(target=lambda: asyncio.run(serve()), name="console", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set()
        thread.join()
