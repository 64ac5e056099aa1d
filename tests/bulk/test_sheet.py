from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kioskd.access.people import new_person
from kioskd.errors import KioskdError
from kioskd.fleet.bulk.cells import details_in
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
    assert details_in(row.cells, None) == {"name": "Ruiz, Zoë", "valid_until": "2027-03-31"}


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "cp1252", "Save it as 'CSV UTF-8'"),
        (CLEAN, "utf-16", "Save it as 'CSV UTF-8'"),
        ("", "utf-8", "no column is headed 'id'"),
        ("id\n", "utf-8", "lists nobody"),
        ("id,valid untill\n1,2027-01-01\n", "utf-8", "meant as valid_until"),
        ("id,Gender,ContractEnd\n1,,\n", "utf-8", "'ContractEnd' meant as valid_until"),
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
    assert details_in({"valid_from": f"3/31/2027 {time}"}, None) == {
        "valid_from": "2027-03-31T18:05:00"
    }


def test_a_date_is_never_guessed():
    cells = {"valid_until": "01/02/2027"}
    assert details_in(cells, "dmy") == {"valid_until": "2027-02-01"}
    assert details_in(cells, "mdy") == {"valid_until": "2027-01-02"}
    with pytest.raises(KioskdError, match="--dates"):
        details_in(cells, None)


@pytest.mark.parametrize(
    "cells",
    [
        {"valid_until": "46477"},
        {"card": "1,23457E+11"},
        {"card": "NA"},
        {"card": "lost 4412347"},
        {"id": "Total", "card": "8824694", "pin": "18070"},
    ],
)
def test_a_value_that_a_spreadsheet_has_mangled_is_refused(cells):
    with pytest.raises(KioskdError):
        details_in(cells, "dmy")


PIECES = [*',;|"\t\r\n\0 :/-+TZé', "1", "0001", "9999", "12", "31", "mar", "pm", "mon", "no"]


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=HealthCheck)
@given(st.sampled_from(sorted(OTHER_HEADINGS)), st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_fuzzed_list_is_read_or_refused_with_a_sentence(read, heading, pieces):
    with suppress(KioskdError):
        for row in read(f"id,{heading}\n7,{''.join(pieces)}").rows:
            person = new_person(row.cells["id"]).changed(**details_in(row.cells, None))
            assert type(person).model_validate_json(person.model_dump_json()) == person
