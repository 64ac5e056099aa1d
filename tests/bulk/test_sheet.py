from contextlib import suppress
from datetime import datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kioskd.access.people import new_person
from kioskd.errors import KioskdError
from kioskd.fleet.bulk.cells import Reading, details_in
from kioskd.fleet.bulk.sheet import OTHER_HEADINGS, read_sheet

CLEAN = 'id,name,valid_until\n007,"Ruiz, Zoë",2027-03-31\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **renamed):
        (tmp_path / "staff.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "staff.csv", renamed)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        pytest.param(CLEAN.replace("\n", "," * 16_381 + "\n"), id="every column of a sheet"),
        CLEAN.replace(", ", ",\n"),
        "sep=;\nEmployee No.;Full Name;End date\n007;Ruiz, Zoë;31.03.2027\n",
        "Staff list\n\nID\tName\tValid until\t\n\t\t\t\n 007 \tRuiz, Zoë\t3/31/27\t\n",
        'Desk,id,Forename,Surname,expires\n4,007,"Ruiz,",Zoë,31-Mar-2027\n',
    ],
)
def test_a_list_saved_by_windows_or_a_spreadsheet_reads_like_a_clean_one(read, saved):
    (row,) = read(saved).rows
    assert row.cells["id"] == "007"
    assert details_in(row.cells, Reading()) == {"name": "Ruiz, Zoë", "valid_until": "2027-03-31"}


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "no column is headed 'id'"),
        ("id\n", "utf-8", "lists nobody"),
        ("id,valid untill\n1,2027-01-01\n", "utf-8", "meant as valid_until"),
        ("id,Gender,ContractEnd\n1,,\n", "utf-8", "'ContractEnd' may limit.* as valid_until"),
        ("id,Account status\n1,\n", "utf-8", "meant as active"),
        ("id,expires,end date\n1,,\n", "utf-8", "two columns hold valid_until"),
        ('id,name\n1,"Ada\n2,Bo\n', "utf-8", "line 2 is not valid CSV"),
        ("id\n" + "1\n" * 100_001, "utf-8", "the limit is 100,000"),
        ("id\n1" + "," * 100_001, "utf-8", "100,000 characters"),
        ("id\n1" + "\n" * 1_100_000, "utf-8", "1,100,000 lines"),
    ],
    ids=lambda value: value[:20],
)
def test_a_list_that_cannot_be_trusted_is_refused_with_the_cause(read, text, encoding, cause):
    with pytest.raises(KioskdError, match=cause):
        read(text, encoding)


def test_columns_can_be_named_or_ignored(read):
    sheet = read("Nr,Desk,Ends\n1,4,soon\n", Nr="id", Ends="")
    assert sheet.rows[0].cells == {"id": "1"}
    assert sheet.ignored_headings == ["Desk", "Ends"]


@pytest.mark.parametrize("time", ["18:05", "18:05:00", "6:05 PM", "06:05:00 pm"])
def test_a_date_may_have_a_time(time):
    assert details_in({"valid_from": f"3/31/2027 {time}"}, Reading()) == {
        "valid_from": "2027-03-31T18:05:00"
    }


def test_a_date_is_never_guessed():
    cells = {"valid_until": "01/02/2027"}
    assert details_in(cells, Reading("dmy")) == {"valid_until": "2027-02-01"}
    assert details_in(cells, Reading("mdy")) == {"valid_until": "2027-01-02"}
    with pytest.raises(KioskdError, match="--dates"):
        details_in(cells, Reading())


@pytest.mark.parametrize(
    "cells",
    [
        {"valid_until": "46477"},
        {"card": "1,23457E+11"},
        {"card": "lost"},
        {"card": "12,345"},
        {"card": "4.412.347"},
        {"card": "lost 4412347"},
        {"id": "Total", "card": "8824694", "pin": "18070"},
    ],
)
def test_a_value_that_a_spreadsheet_has_mangled_is_refused(cells):
    with pytest.raises(KioskdError):
        details_in(cells, Reading("dmy"))


PIECES = [*',;|"\t\r\n\0 :/-+TZé', "1", "0001", "9999", "12", "31", "mar", "pm", "mon", "no"]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(st.sampled_from(sorted(OTHER_HEADINGS)), st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_fuzzed_list_is_read_or_refused_with_a_sentence(read, heading, pieces):
    with suppress(KioskdError):
        for row in read(f"id,{heading}\n7,{''.join(pieces)}").rows:
            person = new_person(row.cells["id"]).changed(**details_in(row.cells, Reading()))
            assert type(person).model_validate_json(person.model_dump_json()) == person


@pytest.mark.parametrize("heading", ["Last Working Day", "Term Date", "Departure Date", "Austritt"])
@pytest.mark.parametrize(
    "date", ["2021-03-31", "31.03.21", "3/31/2021", "31 März 2021", "20210331"]
)
def test_an_ignored_column_that_holds_dates_stops_the_import(read, heading, date):
    with pytest.raises(KioskdError, match=f"--column '{heading}=valid_until'"):
        read(f"id,{heading}\n1,\n2,{date}\n")


def test_an_ignored_column_that_marks_leavers_stops_the_import(read):
    with pytest.raises(KioskdError, match="says 'Terminated'"):
        read("id,Employment\n1,Staff\n2,Terminated\n")
    assert read("id,Department,Phone\n1,Blocks and tiles,020 7946 0000\n").rows


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Zoë Ruiz"]),
        ("cp1252", ["Renée Lefèvre", "Jürgen Müller", "José Muñoz"]),
        ("cp1252", ["Søren Åberg", "João Gonçalves"]),
        ("utf-16", ["Zoë Ruiz", "李明"]),
        ("utf-8", ["Veë Rînâ-Niçdôdî", "Renée Lefèvre"]),
        ("utf-8", ["Nguyễn Thị Hồng", "Đặng Hữu Phước", "缄敬澜愧", "สมชาย ใจดี", "Jón Þórðarson"]),
        ("cp1251", ["Иван Петров", "Ольга Смирнова"]),
        ("cp932", ["山田 太郎", "さとう はなこ"]),
        ("gbk", ["王小明", "李华", "张伟", "刘洋"]),
    ],
)
def test_a_list_in_any_of_excels_encodings_reads_like_a_clean_one(read, encoding, names):
    rows = "".join(f"{number};{name};Active\r\n" for number, name in enumerate(names))
    sheet = read(f"Employee ID;Full name;Status\r\n{rows}", encoding)
    assert [row.cells["name"] for row in sheet.rows] == names


def test_a_guessed_code_page_is_named_and_can_be_overruled(tmp_path):
    (path := tmp_path / "staff.csv").write_bytes("id,name\n1,Łukasz Wiśniewski\n".encode("cp1250"))
    assert read_sheet(path, {}).encoding
    assert read_sheet(path, {}, "cp1250").rows[0].cells["name"] == "Łukasz Wiśniewski"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_like_a_clean_list(tmp_path):
    staff = [["Staff list"], [], ["ID", "Name", "End date", "Card number", "Active"]]
    staff += [["007", "Ruiz, Zoë", datetime(2027, 3, 31), 4412347, True], [8, None, None, 1e17]]
    zoe, rounded = read_sheet(workbook(tmp_path / "a.xlsx", Notes=[["x"]], Staff=staff), {}).rows
    assert (zoe.line, zoe.cells["id"], zoe.cells["card"]) == (4, "007", "4412347")
    details = {"name": "Ruiz, Zoë", "valid_until": "2027-03-31", "suspended": False}
    assert details_in(zoe.cells, Reading()) == details
    with pytest.raises(KioskdError, match="rounded the card"):
        details_in(rounded.cells, Reading())


def test_a_workbook_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path):
    with pytest.raises(KioskdError, match="'Staff' and 'Leavers' both list people"):
        read_sheet(workbook(tmp_path / "a.xlsx", Staff=[["id"], [1]], Leavers=[["id"], [2]]), {})
    (tmp_path / "b.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:900])
    with pytest.raises(KioskdError, match=r"b\.xlsx"):
        read_sheet(tmp_path / "b.xlsx", {})


CELLS = st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.floats(-1e300, 1e300)
CELLS |= st.datetimes() | st.times() | st.sampled_from(PIECES[:4])


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(st.lists(CELLS, min_size=len(OTHER_HEADINGS), max_size=len(OTHER_HEADINGS)))
def test_a_fuzzed_workbook_is_read_or_refused_with_a_sentence(tmp_path, cells):
    with suppress(KioskdError):
        path = workbook(tmp_path / "a.xlsx", Staff=[list(OTHER_HEADINGS), cells])
        for row in read_sheet(path, {}).rows:
            assert all(isinstance(cell, str) for cell in row.cells.values())
            details_in(row.cells, Reading())
