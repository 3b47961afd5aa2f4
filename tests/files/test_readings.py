"""What a file's reading records, and how it settles the next file."""

import json
from datetime import date

import pytest

from striate.data.reading import ColumnReading
from striate.errors import StriateError


def test_all_that_was_inferred_is_recorded(read_text):
    rows = " a;2.345,67 €;13/02/2024;7;NA;1\ne\u0301;5 €;01/02/2024; ;SE;-999\n?;-;;8;DE;2\n"
    source = read_text("label;price;day;count;land;score\n" + rows, missing_values=["-999"]).source
    stored = {name: reading.to_dict() for name, reading in source.readings.items()}
    for reading in stored.values():
        reading.pop("is_exact", None)
    assert stored == {
        "label": {"is_padded": True, "missing": ["?"], "spellings": {"é": ["e\u0301"]}},
        "price": {"kind": "number", "missing": ["-"], "decimal": ",", "unit": "€", "is_converted": True},
        "day": {"kind": "date", "date_formats": ["%d/%m/%Y"], "is_converted": True},
        "count": {"kind": "number", "is_padded": True, "missing": [""], "decimal": ","},
        "land": {"spellings": {"NA": ["NA"]}},
        "score": {"kind": "number", "missing": ["-999"], "decimal": ","},
    }
    for reading in source.readings.values():
        assert ColumnReading.from_dict(json.loads(json.dumps(reading.to_dict()))) == reading


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (["2.345,67", "1"], ["2.500", "1"], [2500, 1]),
        (["2.5", "1"], ["2,500", "1"], [2500, 1]),
        (["2,5", "1"], ["2.25", "1"], [2.25, 1]),
        (["7", "1"], ["007", "1"], [7, 1]),
        (["007", "1"], ["7", "1"], ["7", "1"]),
        (["02/13/2024"], ["01/02/2024"], [date(2024, 1, 2)]),
        (["02/13/2024"], ["13/01/2024"], [date(2024, 1, 13)]),
        (["NA", "SE", "DE"], ["NA", "other"], ["NA", "other"]),
        (["NA", "good"], ["NA", "SE", "DE"], [None, "SE", "DE"]),
    ],
)
def test_an_earlier_reading_settles_what_is_in_doubt(read_text, first, second, expected):
    def file(cells):
        return "x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells)

    earlier = {"x": read_text(file(first)).source.readings["x"].for_labels([])}
    assert read_text(file(second), earlier=earlier).columns["x"] == expected


def test_new_spellings_join_the_labels_of_a_rule(read_text):
    content = "x,y\nMonthly,1\n monthly ,1\nYearly,1\n,1\nNA,1\n"
    loose, exact = (ColumnReading(is_exact=is_exact).for_labels(["monthly"]) for is_exact in (False, True))
    assert read_text(content, earlier={"x": loose}).columns["x"] == ["monthly"] * 2 + ["Yearly", None, None]
    assert read_text(content, earlier={"x": exact}).columns["x"][:2] == ["Monthly", "monthly"]


def test_another_unit_is_refused(read_text):
    with pytest.raises(StriateError, match=r"'€5' in line 2.*numbers in '\$'"):
        read_text("x,y\n€5,1\n", earlier=read_text("x,y\n$5,1\n").source.readings)
