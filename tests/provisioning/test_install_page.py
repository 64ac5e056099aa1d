"""The examples in docs/install.md. tests/system runs the installers that it names."""

import re
import shlex
import tomllib
from pathlib import Path

from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.daemon.settings import Settings
from kioskd.hardware.pins import INPUTS, OUTPUTS
from tests.support.broker import wait_until
from tests.support.door import ADA, RunningDoor, door_settings, photos_of

PAGE = (Path(__file__).parents[2] / "docs/install.md").read_text()
HEADER_PIN_OF = {17: 11, 27: 13, 22: 15, 23: 16, 24: 18, 25: 22, 12: 32, 16: 36, 26: 37}


def test_every_fleet_command_on_the_page_runs(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    Path("ada.jpg").write_bytes(photos_of(ADA)[0])
    init, *commands = map(shlex.split, re.findall(r"kioskd fleet ([^`\n]+)", PAGE))
    assert CliRunner().invoke(app, ["fleet", *init, "--fleet", "another"]).exit_code == 0
    front = site.install("front")
    with RunningDoor(door_settings(front.state_dir, mqtt=dict(front.mqtt))):
        wait_until(lambda: site.run("sync").exit_code == 0)
        # Revocation goes last, since the other commands wait for this door.
        for command in sorted(commands, key=lambda words: words[0] == "revoke-door"):
            result = site.run(*command)
            assert result.exit_code == 0, f"{command}\n{result.output}"


def test_the_wiring_diagram_matches_its_settings():
    table = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    wired = Settings(**table).pins.wired
    assert wired.keys() == {*OUTPUTS, *INPUTS}
    drawn = {int(gpio): int(pin) for gpio, pin in re.findall(r"GPIO(\d+) \((\d+)\)", PAGE)}
    assert drawn == {gpio: HEADER_PIN_OF[gpio] for gpio in wired.values()}
