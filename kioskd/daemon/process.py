"""The daemon as a process: its one-at-a-time lock, its signals and a failed start."""

import fcntl
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from kioskd.daemon.memory import return_free_pages, unmap_compiler
from kioskd.daemon.settings import Settings
from kioskd.errors import KioskdError
from kioskd.hardware import systemd
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.envelope import signature_of
from kioskd.mqtt.keys import load_door_key
from kioskd.mqtt.messages import Status
from kioskd.mqtt.settings import DoorBrokerSettings
from kioskd.mqtt.topics import topic

log = logging.getLogger(__name__)

BROKER_WAIT_S = 2
RESTARTED = "KIOSKD_RESTARTED"  # so that a cache which keeps nothing causes no loop


class Stoppable(Protocol):
    def run(self) -> None: ...

    def stop(self) -> None: ...


def run_until_stopped(start: Callable[[], AbstractContextManager[Stoppable]]) -> None:
    """A process that compiled its kernels stays 110 MB larger than one that found them cached.

    So it starts again, under the same process id: systemd sees only a slow start.
    """
    from numba.core.event import install_timer  # `restore` takes the lock, and needs no numba.

    compiling_s: list[float] = []
    with ExitStack() as stack:
        with install_timer("numba:compile", compiling_s.append):
            daemon = stack.enter_context(start())
        if not compiling_s or RESTARTED in os.environ:
            for stop_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(stop_signal, lambda *_: daemon.stop())
            unmap_compiler()
            return_free_pages()
            daemon.run()
            return
    log.info("Compiled for this machine in %.0f s. Later starts are quick.", *compiling_s)
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {RESTARTED: "1"})


@contextmanager
def only_daemon_in(state_folder: Path) -> Iterator[None]:
    """The lock is on the folder itself, so that taking it needs no room on the disk."""
    try:
        state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(state_folder, os.O_RDONLY)
    except OSError as error:
        sentence = f"state_dir: {state_folder} cannot be used: {error.strerror}."
        raise KioskdError("storage_failed", sentence) from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sentence = f"Another kioskd is already running on {state_folder}."
        raise KioskdError("already_running", sentence) from None
    else:
        yield
    finally:
        os.close(lock)


@contextmanager
def telling_why_not(settings: Settings) -> Iterator[None]:
    """A door with a damaged database or model would otherwise look merely offline from the desk."""
    try:
        yield
    except KioskdError as error:
        systemd.notify(f"STATUS={error}")
        if settings.mqtt and error.code != "already_running":  # that one's status stands
            with suppress(KioskdError):  # the first error is the one to show
                _publish(
                    settings.mqtt, settings.door, Status(online=False, faults={"start": str(error)})
                )
        raise


def _publish(broker: DoorBrokerSettings, door: str, status: Status) -> None:
    connection, delivered = Connection(broker, [topic(door, "command")]), threading.Event()
    if broker.door_key_file and (key := load_door_key(broker.door_key_file)):
        connection.signature_of = partial(signature_of, key)
    connection.on_acknowledged = lambda *_: delivered.set()
    connection.start()
    connection.publish_surely(topic(door, "status"), status.model_dump_json(), retain=True)
    delivered.wait(BROKER_WAIT_S)
    connection.stop()
