"""Short versions of bench/desk.py's runs."""

import pytest

from bench import desk


@pytest.fixture
def site(tmp_path):
    with desk.running_site(tmp_path, people=60) as site:
        yield site


def test_kills_lose_no_acknowledged_change_and_the_doors_catch_up(site):
    assert desk.crashes(site, kills=2)["acknowledged"] >= 1


def test_a_full_disk_refuses_changes_leaves_pages_open_and_needs_no_restart(site):
    found = desk.full_disk(site)
    assert (found["refusal"], found["afterwards"]) == ("storage_failed", 200)
    assert set(found["pages"].values()) == {200}
