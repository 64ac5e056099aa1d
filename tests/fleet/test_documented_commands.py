import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from kioskd.cli.main import app
from tests.support.door import ADA


def test_every_command_on_the_fleet_page_runs(building, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/fleet.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    building.start("lobby")
    monkeypatch.chdir(building.site.folder)
    Path("photos").mkdir()
    building.album(ADA).rename("photos/ada")
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{command}\n{result.output}"
    assert "removed" in result.stdout
