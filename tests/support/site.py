"""A fleet with its broker and its doors' bundles, and a desk that tests can call directly."""

import inspect

import pytest
from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.fleet.settings import load_fleet_settings
from kioskd.lab import site as lab

ACTOR = "tester"


class Site(lab.Site):
    @property
    def desk_settings(self):
        return load_fleet_settings(self.fleet).mqtt

    def run(self, *arguments, fleet=None, **options):
        """Runs `kioskd fleet ...` in this process. A KioskdError is raised as it is."""
        arguments = ["fleet", *map(str, arguments), "--fleet", str(fleet or self.fleet)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)

    def home_assistant(self, door_settings):
        certificate = self.fleet / "home-assistant/client.crt"
        files = {"cert_file": certificate, "key_file": certificate.with_suffix(".key")}
        return door_settings.model_copy(update=files)

    def restart_broker(self):
        self.broker.stop()
        self.broker.start()


class BlockingDesk:
    """The desk's coroutines as plain calls, with the actor filled in."""

    def __init__(self, folder):
        self.service = lab.ScriptedDesk(folder)

    def __enter__(self):
        self.service.__enter__()
        return self

    def __exit__(self, *_):
        self.service.__exit__()

    def __getattr__(self, name):
        member = getattr(self.service, name)
        if not inspect.iscoroutinefunction(member):
            return member
        first = [ACTOR] if "actor" in inspect.signature(member).parameters else []
        return lambda *given, **named: self.service.run(member(*first, *given, **named))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    with site.broker:
        yield site
