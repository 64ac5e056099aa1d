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
    assert "card none → set" in rehearsed[0] and "refused" in rehearsed[1]
    assert rehearsed[:2] == bring_in(staff).stdout.splitlines()[:2]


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
    bring_in("id,Status,groups\nada,Active\nbo,Terminated,all-doors\ntwin,Seconded,all-doors\n")
    access = {name: (person.groups, person.suspended) for name, person in people(site).items()}
    assert access == {"ada": ((), False), "bo": (("all-doors",), True)}


LIST = """id,name,card,pin,groups,valid_until,status
46,Ada,146,4601,staff,2035-06-30,Active
48,Bo,148,4801,staff,,Active
53,Cy,153,5301,staff;pharmacy,,Active
"""


@pytest.fixture
def clinic(site, bring_in):
    for door in ("lobby", "pharmacy", "office"):
        site.install(door)
    for group, door in (("staff", "lobby"), ("pharmacy", "pharmacy"), ("admin", "office")):
        site.run("set-group", group, "--door", door)
    assert "3 enrolled." in bring_in(LIST).stdout
    return site


def test_last_months_list_undoes_nothing_that_was_closed_by_hand(clinic, bring_in):
    clinic.run("update", "46", "--suspend", "--valid-until", "2031-01-31", "--clear", "pin")
    clinic.run("update", "48", "--clear", "card")
    clinic.run("update", "53", "--group", "admin")
    before = people(clinic)
    for options in (["--dry-run"], []):
        output = bring_in(LIST, *options).stdout
        assert all(why in output for why in ("Still suspended", "block list", "Kept groups"))
        assert "3 unchanged." in output
    assert people(clinic) == before


@pytest.mark.parametrize("end", ["2020-01-01", "2020-06-30"])
def test_a_limit_stated_by_hand_holds_though_a_list_had_set_it_first(clinic, bring_in, end):
    bring_in("id,groups,valid_until\n53,staff,2020-01-01\n")
    clinic.run("update", "53", "--group", "staff", "--valid-until", end)
    bring_in('id,groups,valid_until\n53,"staff,pharmacy",2090-01-01\n')
    cy = people(clinic)["53"]
    assert (cy.groups, cy.valid_until.year) == (("staff",), 2020)


def test_a_list_may_widen_what_a_list_narrowed_and_narrow_what_a_hand_set(clinic, bring_in):
    clinic.run("update", "53", "--remove-group", "pharmacy", "--valid-until", "2034-01-01")
    later = LIST.replace("2035-06-30", "2036-06-30").replace("pharmacy,", "pharmacy,2033-01-01")
    assert "valid_until 2035-06-30T23:59:59 → 2036-06-30T23:59:59" in bring_in(later).stdout
    cy = people(clinic)["53"]
    assert (cy.groups, cy.valid_until.year) == (("staff",), 2033)


def test_a_card_that_a_list_has_replaced_does_not_come_back_with_an_older_list(clinic, bring_in):
    bring_in(LIST.replace(",148,", ",248,"))
    bring_in(LIST)
    assert people(clinic)["48"].card == card_digest("248")
    clinic.run("update", "48", "--clear", "card")
    assert "block list" in bring_in("id,card,pin,groups\nnew,0xF8,1111,staff\n").stdout


@pytest.mark.parametrize(
    "row",
    [
        "48,Bo,148,4801,Leavers,,Terminated",
        "48,Bo,148,4801,staff,,Resigned",
        "48,Bo,lost it,4801,staff,,Left",
        "48,Bo,148,4801,staff,01/02/2021,Active",
        "48,Bo,148,4801,no such group,,Active",
        "048,Bo,148,4801,staff,,Inactive",
        "48,Bo,148,4801,staff,,Active\n48,Bo,148,4801,staff,,On Leave",
        "48,Smith, Bo,148,4801,staff,,Terminated",
    ],
)
def test_a_row_that_is_refused_still_closes(clinic, bring_in, row):
    bring_in(f"{LIST.splitlines()[0]}\n{row}\n")
    bo = people(clinic)["48"]
    assert bo.suspended or not bo.groups or bo.valid_until.year == 2021


@pytest.mark.parametrize("cells", ["staff,,Garden variety", "staff,last June,Active"])
def test_the_last_line_names_a_possible_leaver_who_can_still_get_in(clinic, bring_in, cells):
    result = bring_in(f"{LIST.splitlines()[0]}\n48,Bo,148,4801,{cells}\n")
    assert result.stdout.splitlines()[-1].endswith("CAN STILL GET IN: 48")
    assert result.exit_code == 1


def test_an_unknown_status_word_can_be_explained(clinic, bring_in):
    bring_in("id,status\n48,Seconded\n", "--status", "seconded=suspended")
    assert people(clinic)["48"].suspended


def test_a_new_person_with_no_group_is_refused_where_groups_exist(clinic, bring_in):
    assert "needs a group or a door" in bring_in("id\nada\n").stdout
    assert "1 enrolled" in bring_in("id,Access group,Badge Number\nada,STAFF,N/A\n").stdout
    assert people(clinic)["ada"].groups == ("staff",)


@pytest.mark.parametrize("word", ["No", "FALSE", "declined", "Withdrawn 3 May", "not given"])
def test_no_face_is_enrolled_or_kept_without_consent(site, bring_in, word):
    assert "1 enrolled, 1 refused." in bring_in(f"id,consent\nada,{word}\nbo,form no. 7\n").stdout
    bring_in(f"id,consent,card,pin\nada,{word},1,1111\nbo,{word},,\n")
    bring_in("id,consent\nbo,form no. 7\n")
    with Roster(site.fleet) as roster:
        assert [person["samples"] for person in roster.people.summaries()] == [0, 0]
