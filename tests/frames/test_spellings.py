"""One label in several spellings, whichever way the table comes in."""

import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pytest

import striate

CITIES = ["Paris", "Paris", "PARIS", "paris ", "Ｐａｒｉｓ", "Rome", "Rome", "Rome", "ROME", "Oslo"]
ANSWERS = ["Yes", "Yes", "yes", "YES", "Yes", "No", "No", "no", "No", "No"]
FRAME = pd.DataFrame({"city": CITIES * 20, "code": ["aB", "Ab", "AB", "ab"] * 50, "y": ANSWERS * 20})


@pytest.fixture(params=["csv", "parquet", "pandas", "categories", "polars", "dask"])
def data(request, tmp_path):
    FRAME.to_csv(tmp_path / "csv", index=False)
    FRAME.to_parquet(tmp_path / "parquet")
    frames = {
        "pandas": FRAME,
        "categories": FRAME.astype("category"),
        "polars": pl.from_pandas(FRAME),
        "dask": dd.from_pandas(FRAME, npartitions=3),
    }
    return frames.get(request.param, tmp_path / request.param)


def test_words_are_joined_and_codes_are_not(data):
    table = striate.read_table(data)
    assert [column.levels for column in table.columns] == [
        ("Oslo", "Paris", "Rome"),
        ("AB", "Ab", "aB", "ab"),
        ("No", "Yes"),
    ]
    assert table.to_arrow()["city"].to_pylist()[:10] == ["Paris"] * 5 + ["Rome"] * 4 + ["Oslo"]
    assert any("Joined spellings of one label in 'city', 'y'" in note for note in table.notes)
    assert striate.read_table(data, where="city = 'Paris'").rows == 100
    assert len(striate.read_table(data, types={"y": "nominal"}).columns[2].levels) == 5


def test_a_rule_selects_every_spelling(data):
    best = striate.find(data, "y")[0]
    assert (best.size, best.rule.columns) == (100, ["city"])
    assert best.rule.mask(FRAME).sum() == 100
    assert duckdb.from_df(FRAME).filter(best.sql).shape[0] == 100


def test_a_rare_spelling_among_many_labels():
    towns = [f"Town {first}{second}" for first in "abcdefghijklmnopqrst" for second in "abcdefghijklmnopqrst"]
    table = striate.read_table(pd.DataFrame({"town": [*towns * 3, "TOWN TT"]}))
    assert table.to_arrow()["town"].to_pylist()[-1] == "Town tt"


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["AA", "Aa", "aa"], 3),
        (["mW", "MW", "kW"], 3),
        (["A", "a", "B", "b"], 4),
        (["xKq", "XkQ", "xkq"], 3),
        (["Y", "y", "N", "n"], 2),
        (["McDonald", "MCDONALD", "Mcdonald", "KFC"], 2),
        (["New  York", "new york", "Straße", "STRASSE"], 2),
    ],
)
def test_what_counts_as_one_label(cells, count):
    assert len(striate.read_table(pd.DataFrame({"x": cells * 3})).columns[0].levels) == count


def test_text_among_numbers_is_missing_as_in_a_file():
    cells = [*map(str, range(20)), "#DIV/0!", "missing", "..", "–", "\\N", ": c"]
    column = striate.read_table(pd.DataFrame({"x": cells})).columns[0]
    assert (column.kind, column.has_missing, column.extremes) == ("numeric", True, (0, 19))


@pytest.mark.parametrize("as_file", [False, True])
def test_new_rows_with_other_spellings_are_measured_alike(tmp_path, as_file):
    new = FRAME.assign(city=FRAME.city.str.upper(), y=FRAME.y.str.lower())
    new.to_csv(tmp_path / "new.csv", index=False)
    applied = striate.apply(striate.find(FRAME, "y"), tmp_path / "new.csv" if as_file else new)
    rows = applied.to_frame("pandas")
    assert list(rows.city) == list(new.city)
    assert list(rows.subgroup_1) == list(new.y == "yes")
    assert "100.0%" in repr(applied.check)
