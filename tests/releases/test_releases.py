"""Every release opens what the earlier ones wrote, whatever has happened to the models."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kioskd.access.credentials import card_digests, pin_digest
from kioskd.cli.main import app
from kioskd.fleet.accounts import Accounts
from kioskd.fleet.roster import ROSTER_NAME, Roster
from kioskd.fleet.search import Search
from kioskd.store.state import Store
from tests.support.door import RunningDoor
from tests.support.site import BlockingDesk

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{ROSTER_NAME}"))
OLD_DOORS_DIFFERENCES = {"0.1.0": 4, "0.2.0": 1}
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def kioskd(state, *arguments):
    arguments = [*map(str, arguments), "--json", "--state", str(state)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def named(state, release):
    photos = [release / f"{name}.jpg" for name in ("ada", "bo", "gone")]
    return [line["faces"][0]["person"] for line in kioskd(state, "identify", *photos)]


@each_release
def test_its_state_folder_keeps_faces_rules_secrets_and_trail(release, tmp_path):
    state = shutil.copytree(release / "state", tmp_path / "state")
    with Store(state) as store:
        store.db.run("UPDATE templates SET model = 'since replaced'")
        typed = [pin_digest("9035", salt) for salt in store.credentials.pin_salts()]
        assert store.credentials.of_pin(typed) == store.credentials.of_card(
            *card_digests("4412347")
        )
        assert store.credentials.of_pin(typed).name == "Zoë Ada"
    assert named(state, release) == ["ada", "bo", None]
    _, bo = kioskd(state, "people")
    assert bo["group_schedule"] == ["mon-fri 18:00-02:00"]
    assert bo["valid_until"] == "2037-03-31T23:59:59"
    assert [e["kind"] for e in kioskd(state, "log", "--person", "gone")] == ["enrolled", "removed"]


def open_fleet(release, site):
    shutil.copytree(release, site.fleet, dirs_exist_ok=True)
    return Roster(site.fleet)


@each_release
def test_its_roster_agrees_with_its_door_and_fills_a_blank_one(release, site):
    with open_fleet(release, site) as roster:
        assert len(list(roster.log.newest(None, Search("gone")))) == 2
    old, blank = site.install("lobby"), site.install("lobby", board="spare")
    shutil.copytree(release / "state", old.state_dir)
    with Store(old.state_dir) as store:
        store.clock.trust()  # This machine's may be behind the one that made the release.
    with BlockingDesk(site.fleet) as desk:
        for settings, differences in (old, OLD_DOORS_DIFFERENCES[release.name]), (blank, 4):
            with RunningDoor(settings):
                assert desk.wait_online(["lobby"], 30)
                assert desk.survey()[0].differences == differences
                assert desk.sync().complete
                assert desk.survey()[0].in_sync
            assert desk.wait_online(["lobby"], 30, online=False)
            assert named(settings.state_dir, release) == ["ada", "bo", None]


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_its_fleet_keeps_door_rules_blocked_cards_holidays_and_accounts(release, site):
    with open_fleet(release, site) as roster, closing(Accounts(roster)) as accounts:
        assert roster.site.rules["lobby"].risk == 0.0005
        assert roster.site.routines["lobby"].first_in
        assert roster.site.cards and all(card.reported for card in roster.site.cards.values())
        assert accounts.require("Front desk").doors == ("lobby",)
    assert "Christmas Eve" in site.run("holidays").output
