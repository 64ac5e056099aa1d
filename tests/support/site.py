"""A fleet made by `kioskd fleet init`, with its broker and its doors' bundles."""

import socket
import tarfile

import pytest
from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.daemon.settings import load_settings
from kioskd.fleet.provisioning.broker import INSTALLED_AT
from kioskd.fleet.settings import load_fleet_settings
from kioskd.lab.broker import HOST, Broker, free_port


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.fleet = folder / "fleet"
        port = _two_free_ports()
        self.run("init", "--host", HOST, "--host", "localhost", "--port", port)
        self.desk_settings = load_fleet_settings(self.fleet).mqtt
        config = (self.fleet / "broker/mosquitto.conf").read_text()
        config = config.replace(INSTALLED_AT, str(self.fleet / "broker"))
        for each in (port, port + 1):
            config = config.replace(f"listener {each}", f"listener {each} {HOST}")
        self.broker = Broker(folder, config, port + 1)

    def run(self, *arguments):
        """Runs `kioskd fleet ...` in this process. A KioskdError is raised as it is."""
        arguments = ["fleet", *map(str, arguments), "--fleet", str(self.fleet)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    def install(self, door, board=None):
        """The settings in a new bundle for the door."""
        self.run("add-door", door)
        board = self.folder / (board or door)
        with tarfile.open(self.fleet / f"doors/{door}.tar.gz") as bundle:
            for member in bundle:
                (board / member.name).parent.mkdir(parents=True, exist_ok=True)
                (board / member.name).write_bytes(bundle.extractfile(member).read())
        settings = load_settings(board / door / "kioskd.toml")
        return settings.model_copy(update={"state_dir": board / "state"})

    def home_assistant(self, door_settings):
        certificate = self.fleet / "home-assistant/client.crt"
        files = {"cert_file": certificate, "key_file": certificate.with_suffix(".key")}
        return door_settings.model_copy(update=files)

    def restart_broker(self):
        self.broker.stop()
        self.broker.start()


def _two_free_ports():
    while True:
        port = free_port()
        with socket.socket() as neighbour:
            try:
                neighbour.bind((HOST, port + 1))
            except (OSError, OverflowError):
                continue
        return port


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    with site.broker:
        yield site
