import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from striate.errors import StriateError


@pytest.fixture
def workbook(tmp_path):
    def write(merged=(), epoch=None, **sheets):
        book = openpyxl.Workbook()
        book.epoch = epoch or book.epoch
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        for area in merged:
            sheet.merge_cells(area)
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
    assert result.columns == columns | {"zip": ["02134", "90210"]}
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
    with pytest.raises(StriateError, match="Check that it is whole"):
        read_text(path.read_bytes()[:500], "cut.xlsx")


def patched(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def test_a_stored_number_keeps_its_value_among_typed_ones(read, workbook):
    path = workbook(data=[["x", "y"], [1.234, 1], ["12,5", 2], ["1.000,25", 3]])
    assert read(path).columns["x"] == [1.234, 12.5, 1000.25]


def test_merged_cells_give_their_value_to_all_that_they_cover(read, workbook):
    rows = [
        ["Sales by region"],
        ["region", "home", None, "abroad", None],
        [None, "low", "high", "low", "high"],
        ["North", 1, 2, 3, 4],
        [None, 5, None, 7, 8],
        ["South", 9, 10, 11, 12],
        ["Source: us"],
    ]
    merged = ["A1:E1", "A2:A3", "B2:C2", "D2:E2", "A4:A5", "B5:C5", "A7:E8"]
    result = read(workbook(merged, data=rows))
    assert result.columns == {
        "region": ["North", "North", "South"],
        "home - low": [1, 5, 9],
        "home - high": [2, 5, 10],
        "abroad - low": [3, 7, 11],
        "abroad - high": [4, 8, 12],
    }
    assert "2 merged cells" in result.notes


def test_merged_cells_of_an_open_document(read, tmp_path):
    def row(first, number, span=""):
        text = (
            f'<table:table-cell office:value-type="string" {span}><text:p>{first}</text:p></table:table-cell>'
        )
        second = f'<table:table-cell office:value-type="float" office:value="{number}"/>'
        return (
            f"<table:table-row>{text if first else '<table:covered-table-cell/>'}{second}</table:table-row>"
        )

    rows = (
        row("a", 1, 'table:number-rows-spanned="2" table:number-columns-spanned="0"')
        + row("", 2)
        + row("b", 3)
    )
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="s">{rows}</table:table>'
            "</office:document-content>",
        )
    assert read(tmp_path / "t.ods", header=False).columns["column_1"] == ["a", "a", "b"]


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_times_and_durations(read, workbook, epoch):
    columns = {
        "worked": [timedelta(hours=20), timedelta(hours=125, seconds=1.5), timedelta(minutes=-90)],
        "short": [timedelta(hours=1), timedelta(0), None],
        "start": [time(0), time(23, 59, 59), time(8, 30)],
        "day": [date(2020, 1, 2), date(1999, 12, 31), None],
    }
    assert (
        read(workbook(epoch=epoch, data=[list(columns), *zip(*columns.values(), strict=True)])).columns
        == columns
    )


def test_formulas_without_a_result_are_named(read, workbook):
    rows = [["a", "twice"], [1, 2], [2, "=A3*2"], [3, "=A4*2"]]
    for saved, expected in (b"<v />", None), (b"<v>0</v>", None), (b"<v>4</v>", 4):
        result = read(patched(workbook(cover=[["Read me"]], data=rows), b"<v />", saved))
        assert result.columns["twice"] == [2, expected, expected]
        assert ("2 formulas without a saved result as missing, from cell B3" in result.notes) != bool(
            expected
        )


def test_a_new_kind_of_error_is_missing(read, workbook):
    path = patched(workbook(data=[["a", "b"], [1, "#N/A"], [2, 3]]), b"#N/A", b"#SPILL!")
    assert read(path).columns["b"] == [None, 3]


@pytest.mark.parametrize("cell", ["XFD1048576", "AZ900000"])
def test_a_stray_cell_far_away_is_named(read, tmp_path, cell):
    book = openpyxl.Workbook()
    for number in range(100):
        book.active.append([number, 1])
    book.active[cell] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(StriateError, match=f"as far as {cell},"):
        read(tmp_path / "t.xlsx")
