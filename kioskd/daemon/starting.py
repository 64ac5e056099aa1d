"""Refusing to start, and saying why where an administrator will look."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kioskd.daemon.settings import Settings
from kioskd.errors import KioskdError
from kioskd.hardware import systemd
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.messages import Status
from kioskd.mqtt.settings import BrokerSettings
from kioskd.mqtt.topics import topic

BROKER_WAIT_S = 2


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


def _publish(broker: BrokerSettings, door: str, status: Status) -> None:
    connection, delivered = Connection(broker, [topic(door, "command")]), threading.Event()
    connection.on_acknowledged = lambda *_: delivered.set()
    connection.start()
    connection.publish_surely(topic(door, "status"), status.model_dump_json(), retain=True)
    delivered.wait(BROKER_WAIT_S)
    connection.stop()
