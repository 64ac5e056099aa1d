import shlex
import shutil
from pathlib import Path

import pytest

from kioskd.access.credentials import card_digest
from kioskd.fleet.roster import Roster
from kioskd.lab.simulation.visits import empty_doorway, photos, save_frames


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    ada = save_frames(photos(1, count=2), folder / "ada")
    (folder / "ada/Thumbs.db").write_text("not a photo")
    shutil.copy(ada[0], folder / "twin.jpg")
    save_frames(photos(2, count=1), folder / "x")[0].rename(folder / "BO.JPG")
    save_frames(empty_doorway(0.1), folder / "lobby")
    return folder


@pytest.fixture
def bring_in(site, album):
    def bring_in(text, *options):
        (site.folder / "staff.csv").write_text(text)
        return site.run("import", site.folder / "staff.csv", album, *options)

    return bring_in


def people(site):
    with Roster(site.fleet) as roster:
        return {person.id: person for person in roster.people}


STAFF = """\
id,name,card,pin,groups,photo
ada,Ada,0042.0,,all-doors,
bo,[bold]Bo,,,,
cy,Declined a photo,43,4711,all-doors,
twin,,,,,C:\\Photos\\twin.jpg
lobby,,,,,
di,,,,,../fleet/ca.key
ed,,42,9876,,
flo,,44,9876,no-such-group,
gus,,45,1111,,
gus,,46,2222,,
hal,Smith, Hal,47,3333,,x
"""


def test_good_rows_are_enrolled_and_each_refused_row_has_its_reason(site, bring_in):
    result = bring_in(STAFF, "--consent", "contract")
    remarks = {line.split()[1]: line for line in result.stdout.splitlines() if "Line" in line}
    reasons = {"5": "Looks like 'ada'", "6": "face", "7": "No photo", "8": "card", "9": "No group"}
    reasons |= {"10": "more than one line", "11": "more than one line", "12": "commas"}
    assert remarks.keys() - {"3"} == reasons.keys()  # Generated people can look alike.
    assert all(reason in remarks[line] for line, reason in reasons.items()), remarks
    assert "4 enrolled, 7 refused." in result.stdout
    assert result.exit_code == 1

    enrolled = people(site)
    assert enrolled.keys() == {"ada", "bo", "cy", "twin"}
    assert (enrolled["ada"].card, enrolled["ada"].consent) == (card_digest("42"), "contract")
    assert (enrolled["bo"].name, enrolled["bo"].groups) == ("[bold]Bo", ())


def test_a_dry_run_meets_the_same_refusals_and_changes_nothing(site, bring_in):
    staff = "id,card\nada,1\nbo,1\n"
    rehearsed = bring_in(staff, "--dry-run").stdout.splitlines()
    assert people(site) == {}
    assert "refused" in rehearsed[0]
    assert rehearsed[0] == bring_in(staff).stdout.splitlines()[0]


def test_an_old_list_neither_revives_the_revoked_nor_lifts_a_limit(site, bring_in):
    staff = "id,valid_until,suspended\nada,,\nbo,,\n"
    bring_in(staff)
    site.run("revoke", "ada")
    site.run("update", "bo", "--suspend", "--valid-until", "2027-01-01")
    before = people(site)
    assert "1 refused, 1 unchanged." in bring_in(staff).stdout
    assert people(site) == before


def test_a_new_list_updates_people_without_their_photos(site, bring_in):
    bring_in("id\nada\n")
    assert "1 updated." in bring_in("id,suspended,photo\nada,yes,gone.jpg\n").stdout
    with Roster(site.fleet) as roster:
        assert roster.people.get("ada").suspended
        assert len(roster.people.crops("ada")) == 2


def test_the_manuals_example_imports(site, album, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/staff-list.md").read_text()
    (site.folder / "staff.csv").write_text(manual.split("```csv\n")[1].split("```")[0])
    shutil.copytree(album / "ada", site.folder / "photos/1001")
    shutil.copy(album / "BO.JPG", site.folder / "photos/1002.jpg")
    monkeypatch.chdir(site.folder)
    for command in manual.split("```sh\n")[1].split("```")[0].splitlines():
        assert "3 enrolled." in site.run(*shlex.split(command)[2:]).stdout


def test_an_id_that_a_spreadsheet_has_respelt_is_not_a_new_person(site, bring_in):
    bring_in("id,photo\n007,ada\nbo,\n")
    site.run("revoke", "007")
    assert "2 refused." in bring_in("id,photo\n7,ada\nBo,\n").stdout
    assert people(site).keys() == {"bo"}


def test_a_row_cut_short_or_marked_as_a_leaver_opens_no_door(site, bring_in):
    bring_in("id,Status,groups\nada,Active\nbo,Terminated,all-doors\ntwin,On leave,all-doors\n")
    access = {name: (person.groups, person.suspended) for name, person in people(site).items()}
    assert access == {"ada": ((), False), "bo": (("all-doors",), True)}
