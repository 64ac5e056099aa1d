"""A fleet in a temporary folder, provisioned as a real one is: TLS, ACLs and signed commands."""

import socket
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kioskd.fleet.desk import Desk
from kioskd.fleet.provisioning.broker import INSTALLED_AT
from kioskd.fleet.provisioning.site import ADMIN_PORT_OFFSET, add_door, create_fleet
from kioskd.fleet.settings import load_fleet_settings
from kioskd.lab.broker import HOST, Broker, free_port

# On a door's first start its kernels are compiled, which takes minutes on a small board.
START_TIMEOUT_S = 600


class Site(NamedTuple):
    folder: Path
    desk: Desk

    def settings_file(self, door: str) -> Path:
        return self.folder / door / "kioskd.toml"


@contextmanager
def private_site(doors: Sequence[str]) -> Iterator[Site]:
    with TemporaryDirectory(prefix="kioskd-demo-") as temporary:
        folder = Path(temporary)
        fleet = folder / "fleet"
        create_fleet(fleet, [HOST], free_door_port())
        for door in doors:
            unpack_bundle(add_door(fleet, door), folder)
        with loopback_broker(fleet, folder), Desk(fleet) as desk:
            print(f"Started a private broker on {HOST}, with TLS and an ACL for each door.")
            yield Site(folder, desk)


def loopback_broker(fleet: Path, folder: Path) -> Broker:
    """The fleet's own Mosquitto configuration, run in place and closed to other machines."""
    config = (fleet / "broker/mosquitto.conf").read_text()
    config = config.replace(INSTALLED_AT, str(fleet / "broker"))
    _, admin_port = load_fleet_settings(fleet).mqtt.address
    for port in (admin_port - ADMIN_PORT_OFFSET, admin_port):
        config = config.replace(f"listener {port}", f"listener {port} {HOST}")
    return Broker(folder, config, admin_port)


def free_door_port() -> int:
    """The desk's port, which follows it, is free too."""
    while True:
        port = free_port()
        with suppress(OSError, OverflowError):
            socket.create_server((HOST, port + ADMIN_PORT_OFFSET)).close()
            return port


def unpack_bundle(bundle: Path, folder: Path) -> None:
    with tarfile.open(bundle) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(content.read())
