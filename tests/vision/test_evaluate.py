"""`kioskd evaluate`, with its report read in Chromium."""

import json
import re
import shlex
import shutil
import stat
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kioskd.errors import KioskdError
from kioskd.lab.simulation import visits
from tests.support.browser import browser, page

__all__ = ["browser", "page"]

MARKUP = '<img src=x onerror="document.title=1">&amp;{{ 7 }}'


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "people"
    for name, number, count in [("ada", 1, 7), (MARKUP, 6, 7), ("Zoë", 3, 6), ("guest", 8, 2)]:
        visits.save_frames(visits.photos(number, count), folder / name)
    visits.save_frames(visits.empty_doorway(0.1), folder / "ada/more")[0].rename(
        folder / "ada/9.jpg"
    )
    (folder / "ada/0.jpg").write_text("not a photo")
    (folder / "ada/Thumbs.db").touch()
    return folder


def test_the_figures_count_what_the_protocol_says(kioskd, people):
    Path("g.csv").write_text("\ufeffStaff no;Team\r\nADA;Day\r\nZoë;day\r\nguest;Night\r\n")
    columns = "--column", "Staff no=id", "--column", "Team=group"
    result = kioskd("evaluate", people, "--json", "--groups", "g.csv", *columns)
    figures = json.loads(result.stdout)

    def counts(share):
        return share["hits"], share["total"]

    assert (figures["people"], figures["enrolled"]) == (4, 3)
    assert counts(figures["own_accepted"]) == counts(figures["rank_1"]) == (5, 6)
    assert figures["strangers_accepted"]["total"] == 7
    assert figures["stranger_comparisons"] == 5 * 2 + 2 * 3
    assert figures["baselines"]["euclidean"]["rank_1"]["hits"] >= 4
    assert list(figures["groups"]) == ["Day", "Night"]
    assert counts(figures["groups"]["Day"]["own_accepted"]) == (3, 4)
    assert "0.jpg is not a picture" in result.stderr
    assert "1 of 4 people have no group" in result.stderr


def test_the_report_stands_alone_and_names_stay_text(kioskd, people, page):
    Path("g.csv").write_text("id,group\nada,<b>Day</b>\n")
    kioskd("evaluate", people, "--groups", "g.csv", "--out", "r.html")
    assert stat.S_IMODE(Path("r.html").stat().st_mode) == 0o600
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(Path("r.html").absolute().as_uri())
    expect(page.locator("#pairs")).to_contain_text(MARKUP)
    expect(page.locator("#groups")).to_contain_text("<b>Day</b>")
    expect(page.locator("#unused")).to_contain_text("ada/9.jpg")
    expect(page.locator("polyline")).to_have_count(3)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 40)")
    assert [url for url in urls if not url.startswith("data:")] == [page.url]


def test_the_verdict_comes_first_and_owns_up_to_thin_evidence(kioskd, people):
    safe, usable, evidence, *rest = kioskd("evaluate", people).stdout.splitlines()
    assert "Not proven. 0 of 7" in safe and "Partly" in usable and "It takes 3,000" in evidence
    assert "Add more people" in "".join(rest)


def test_a_stranger_who_gets_in_is_unsafe_and_a_poor_enrolment_is_named(kioskd, tmp_path):
    dim = [photo // 4 for photo in visits.photos(3)]
    albums = {"ada": visits.photos(1, 6), "twin": visits.photos(1, 6, seed=1)}
    for name, album in (albums | {"cy": [*dim, *visits.photos(8, 1)]}).items():
        visits.save_frames(album, tmp_path / "site" / name)
    figures = json.loads(kioskd("evaluate", "site", "--json").stdout)
    assert [each["word"] for each in figures["verdict"]] == ["No", "No", "No"]
    assert "cy" in figures["strugglers"] and "closest pairs" in figures["advice"][0]
    assert "The enrolment photos are dim" in Path("kioskd-report.html").read_text()


def test_the_report_reads_on_a_phone(kioskd, people, page):
    Path("g.csv").write_text("id,group\nada,Day\n")
    kioskd("evaluate", people, "--groups", "g.csv")
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(Path("kioskd-report.html").absolute().as_uri())
    expect(page.locator("#verdict .tile").last).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (
        min(each.bounding_box()["height"] for each in page.get_by_text("100%", exact=True).all())
        > 12
    )


def test_a_folder_that_cannot_be_evaluated_says_why(kioskd, people):
    Path("g.csv").write_text("id,team\nada,Day\n")
    for name in "ab":
        visits.save_frames(visits.empty_doorway(0.5), Path("nobody", name))
    for arguments, why in [
        ([people / "Zoë"], "one folder of photos for each person"),
        ([people, "--enroll", 9], "Try --enroll 4"),
        ([people, "--groups", "g.csv"], "HEADING=group"),
        ([people, "--matcher", "absent.onnx"], "absent.onnx"),
        (["nobody"], "Faces were found in 0 of"),
    ]:
        with pytest.raises(KioskdError, match=why):
            kioskd("evaluate", *arguments)
    assert not list(Path().glob("*.html"))


def test_on_real_photos_the_matcher_is_far_ahead_of_the_papers(kioskd, shared):
    figures = json.loads(kioskd("evaluate", shared / "data/test/people/orl", "--json").stdout)
    papers = max(each["accepted_at_1e-4"]["rate"] for each in figures["baselines"].values())
    assert figures["accepted_at_1e-4"]["rate"] > papers + 0.2 > 0.3


def test_the_examples_on_the_commands_page_run(kioskd, people):
    text = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    for name in ("ada", "Zoë"):
        shutil.copytree(people / name, f"people/{name}", ignore=shutil.ignore_patterns("[09].*"))
    shutil.copy(people / "ada/00006.jpg", "visitor.jpg")
    Path("groups.csv").write_text(re.search(r"```csv\n(.*?)```", text, re.DOTALL)[1])
    for command in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        result = kioskd(*shlex.split(command, comments=True)[1:])
        assert result.exit_code == 0, f"{command}\n{result.output}"
    assert Path("kioskd-report.html").exists()
