"""A whole site on loopback, provisioned as a real one is, for the demo, tests and benchmarks."""

import asyncio
import socket
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from kioskd.daemon.settings import Settings, load_settings
from kioskd.fleet.desk import Desk
from kioskd.fleet.provisioning.broker import INSTALLED_AT
from kioskd.fleet.provisioning.site import ADMIN_PORT_OFFSET, add_door, create_fleet
from kioskd.fleet.roster import Roster
from kioskd.lab.broker import HOST, Broker, free_port

# On a door's first start its kernels are compiled, which takes minutes on a small board.
START_TIMEOUT_S = 600
ACTOR = "demo"


class Site:
    """The fleet's own Mosquitto configuration, run in place and closed to other machines."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.fleet = folder, folder / "fleet"
        door_port = free_door_port()
        create_fleet(self.fleet, [HOST, "localhost"], door_port)
        self.broker = loopback_broker(self.fleet, folder, door_port)

    def install(self, door: str, board: str | None = None) -> Settings:
        """The settings in a new bundle for the door, on a board that is blank at first."""
        with Roster(self.fleet) as roster:
            bundle = add_door(roster, ACTOR, door)
        unpack_bundle(bundle, place := self.folder / (board or door))
        settings = load_settings(place / door / "kioskd.toml")
        return settings.model_copy(update={"state_dir": place / "state"})

    def settings_file(self, door: str) -> Path:
        return self.folder / door / door / "kioskd.toml"


class ScriptedDesk(Desk):
    """For code with no event loop of its own: `desk.run(desk.sync(...))`."""

    def __enter__(self) -> Self:
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        self.run(self.__aenter__())
        self.run(self.connected())
        return self

    def __exit__(self, *_: object) -> None:
        self.run(self.__aexit__())
        self._runner.close()


@contextmanager
def private_site(doors: Sequence[str]) -> Iterator[tuple[Site, ScriptedDesk]]:
    with TemporaryDirectory(prefix="kioskd-demo-") as temporary:
        site = Site(Path(temporary))
        for door in doors:
            site.install(door)
        with site.broker, ScriptedDesk(site.fleet) as desk:
            print(f"Started a private broker on {HOST}, with TLS and an ACL for each door.")
            yield site, desk


def loopback_broker(fleet: Path, folder: Path, door_port: int) -> Broker:
    config = (fleet / "broker/mosquitto.conf").read_text()
    config = config.replace(INSTALLED_AT, str(fleet / "broker"))
    for port in (door_port, door_port + ADMIN_PORT_OFFSET):
        config = config.replace(f"listener {port}", f"listener {port} {HOST}")
    return Broker(folder, config, door_port + ADMIN_PORT_OFFSET)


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
