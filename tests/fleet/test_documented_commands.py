import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from kioskd.cli.main import app
from tests.support.door import ADA, BO


def commands_on(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    return [line for line in lines if not line.startswith("sudo ")]


def run(command):
    result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{command}\n{result.output}"
    return result.stdout


def with_photos(building, monkeypatch, **people):
    building.start("lobby")
    monkeypatch.chdir(building.site.folder)
    Path("photos").mkdir()
    for name, number in people.items():
        building.album(number).rename(f"photos/{name}")


def test_every_command_on_the_fleet_page_runs(building, monkeypatch):
    with_photos(building, monkeypatch, ada=ADA)
    assert "removed" in [run(command) for command in commands_on("fleet.md")][-1]


def test_the_walk_through_ends_with_the_site_that_it_describes(building, monkeypatch):
    with_photos(building, monkeypatch, **{"1001": ADA, "1002": BO})
    add_door, *rest = commands_on("walkthrough.md")
    run(add_door.replace("raspberrypi.local", "localhost"))
    building.start("pharmacy")
    for command in rest:
        run(command)
    assert (building.held("lobby"), building.held("pharmacy")) == ({"1001", "engineer"}, {"1001"})
