from datetime import date

import pandas as pd
import pyreadstat
import pytest

import striate
from striate.errors import StriateError

FRAME = pd.DataFrame(
    {
        "mood": [3.0, 1, 2, 9, 1, 2],
        "age": [31.0, 99, 45, 52, 28, 60],
        "town": ["Zürich", "", "Bern", "Bern", "Chur", "Chur"],
        "day": [date(2024, 1, 31)] * 5 + [None],
    }
)
LABELS = {"mood": {1: "low", 2: "fair", 3: "high", 9: "no idea"}, "age": {99: "Refused"}}
COLUMNS = {
    "mood": ["high", "low", "fair", None, "low", "fair"],
    "age": [31, None, 45, 52, 28, 60],
    "town": ["Zürich", None, "Bern", "Bern", "Chur", "Chur"],
    "day": [date(2024, 1, 31)] * 5 + [None],
}


def test_spss(read, tmp_path):
    pyreadstat.write_sav(
        FRAME,
        path := tmp_path / "t.sav",
        variable_value_labels=LABELS,
        missing_ranges={"mood": [9]},
        variable_measure={"mood": "ordinal"},
    )
    result = read(path)
    assert result.columns == COLUMNS
    assert "codes in 'mood'" in result.notes
    assert "as missing in 'age'" in result.notes
    assert striate.read_table(path).columns[0].levels == ("low", "fair", "high")
    assert read(path, missing_values=[]).columns["age"][1] == 99
    assert read(path, missing_values=["low", "31"]).columns["mood"][:2] == ["high", None]


def test_stata(read, tmp_path):
    frame = FRAME.assign(mood=pd.Series([3, 1, 2, "a", 1, 2], dtype=object))
    path = tmp_path / "t.dta"
    pyreadstat.write_dta(frame, path, variable_value_labels=LABELS, missing_user_values={"mood": ["a"]})
    assert read(path).columns == COLUMNS
    pd.DataFrame({"g": pd.Categorical(["x", "y"])}).to_stata(path, version=114, write_index=False)
    assert read(path).columns == {"g": ["x", "y"]}


@pytest.mark.parametrize(
    ("period", "start"),
    [("tw", date(2020, 8, 12)), ("tm", date(2020, 8, 1)), ("tq", date(2020, 7, 1)), ("th", date(2020, 7, 1))],
)
def test_a_stata_period_is_the_day_on_which_it_starts(read, tmp_path, period, start):
    frame = pd.DataFrame({"at": pd.to_datetime(["2020-08-15", None, "1958-01-01"])})
    frame.to_stata(path := tmp_path / "t.dta", write_index=False, convert_dates={"at": period})
    assert read(path).columns == {"at": [start, None, date(1958, 1, 1)]}


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_por])
def test_transport_files(read, tmp_path, write):
    write(pd.DataFrame({"X": [1.5, None], "G": ["a", "b"]}), tmp_path / "t")
    assert read(tmp_path / "t").columns == {"X": [1.5, None], "G": ["a", "b"]}


def test_codes_that_share_a_label_stay_apart(read, tmp_path):
    labels = {"x": {1: "other", 2: "other"}}
    pyreadstat.write_sav(pd.DataFrame({"x": [1.0, 2]}), tmp_path / "t", variable_value_labels=labels)
    assert read(tmp_path / "t").columns == {"x": ["other (1)", "other (2)"]}


def test_a_file_that_was_cut_short(read, read_text, tmp_path):
    pyreadstat.write_sav(FRAME, tmp_path / "t.sav")
    with pytest.raises(StriateError, match="Check that it is whole"):
        read_text((tmp_path / "t.sav").read_bytes()[:-30], "cut.sav")
