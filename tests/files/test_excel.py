from datetime import date, datetime, time

import openpyxl
import pytest

from striate.errors import StriateError


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_stored_values_come_back_exactly(read, workbook):
    columns = {
        "small": [1e-12, 0.1234567890123],
        "whole": [12345678901234, 2],
        "zip": ["02134", 90210],
        "day": [date(2024, 1, 2), date(2024, 1, 3)],
        "moment": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5)],
        "hour": [time(3, 4), time(5, 6)],
        "truth": [True, False],
    }
    result = read(workbook(data=[list(columns), *zip(*columns.values(), strict=True)], empty=[]))
    assert result.columns == columns | {"zip": ["02134", "90210"], "hour": ["03:04:00", "05:06:00"]}
    assert "sheet" not in result.notes


def test_typed_text_does_not_change_how_stored_numbers_are_read(read, workbook):
    path = workbook(data=[["stored", "typed", "grouped"], [1.234, "12,5", "1.234"], [5.678, "n/a", "5"]])
    expected = {"stored": [1.234, 5.678], "typed": [12.5, None], "grouped": [1234, 5]}
    assert read(path).columns == read(path, decimal=",").columns == expected


def test_a_report_with_a_cover_a_margin_and_totals(read, workbook):
    table = [["shop", "sales"], ["a", 1], [], ["b", "#DIV/0!"], ["c", 2], ["Total", 3], [], ["Source: us"]]
    path = workbook(cover=[["Read me"]], data=[[], ["Sales"], [], *([None, *row] for row in table)])
    result = read(path)
    assert result.columns == {"shop": ["a", "b", "c"], "sales": [1, None, 2]}
    for note in "sheet 'data'", "1 cell with an error", "above the table", "totals", "Source: us":
        assert note in result.notes


def test_choices_and_faults(read, read_text, workbook):
    path = workbook(one=[[], ["a", "b"], [1, 1], [2, 2], [3, "lots"]], two=[["x"], ["c"], [5]], none=[])
    assert read(path, sheet="two", skip_rows=1).columns == {"c": [5]}
    for options, message in [
        ({}, "'lots' in row 5"),
        ({"sheet": "twoo"}, "Did you mean 'two'"),
        ({"sheet": "none"}, "empty"),
        ({"skip_rows": 50}, "empty"),
    ]:
        with pytest.raises(StriateError, match=message):
            read(path, **options)
    with pytest.raises(StriateError, match="not a workbook"):
        read_text(path.read_bytes()[:500], "cut.xlsx")
