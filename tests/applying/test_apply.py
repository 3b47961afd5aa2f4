import csv
import io
import json
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import striate
from striate.cli import run
from striate.data import source
from striate.data.files import delimited, text_columns


@pytest.fixture(scope="module")
def found():
    return striate.find(striate.demo_table(8000), "churned")


@pytest.fixture(scope="module")
def new():
    return striate.demo_table(3000, seed=1)


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="new.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture
def files(tmp_path, found, new):
    found.save(tmp_path / "rules.json")
    pyarrow.csv.write_csv(new, tmp_path / "new.csv")
    return str(tmp_path / "rules.json"), str(tmp_path / "new.csv")


@pytest.fixture(scope="module")
def step():
    """One subgroup: x >= 10."""
    return striate.find({"x": np.arange(20), "y": np.repeat(["no", "yes"], 10)}, "y", alpha=None)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def members(applied, name="subgroup_1"):
    return applied.to_frame("pyarrow")[name].to_pylist()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_membership_is_what_the_sql_selects(files, found, new, tmp_path, name):
    assert run(["apply", *files, "--output", str(tmp_path / name)]) == 0
    written = duckdb.sql(f"FROM '{tmp_path / name}'")
    assert written.columns == [*new.column_names, *(f"subgroup_{rank + 1}" for rank in range(len(found)))]
    assert (
        written.select("age, bill, last_visit, satisfaction")
        .to_arrow_table()
        .equals(new.select(["age", "bill", "last_visit", "satisfaction"]))
    )
    for rank, subgroup in enumerate(found, 1):
        assert written.aggregate(f"bool_and(subgroup_{rank} = (({subgroup.sql}) IS TRUE))").fetchall() == [
            (True,)
        ]


def test_rows_go_to_standard_output_and_the_report_beside_them(files, capsys, monkeypatch):
    with open(files[1], "rb") as file:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file))
        assert run(["apply", files[0], "-", "--keep", "age"]) == 0
    out, err = capsys.readouterr()
    assert (out.count("\n"), out[:15]) == (3001, "age,subgroup_1,")
    assert "hold up" in err


def test_json_is_the_report(files, capsys):
    assert run(["apply", *files, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == striate.apply(*files).to_dict()


def test_mistakes_on_the_command_line_write_nothing(files, tmp_path, capsys):
    saved, data = files
    for arguments, message in [
        ([saved, data, "--output", data], "also an input"),
        ([saved, data, "--output", saved], "also an input"),
        ([saved, data, "--output", str(tmp_path / "out.xlsx")], ".parquet"),
        ([data, saved], "not a result"),
        ([saved, data, "--keep", "agee"], "Did you mean 'age'"),
    ]:
        assert run(["apply", *arguments]) == 2
        out, err = capsys.readouterr()
        assert (out, message in err) == ("", True)
    assert len(list(tmp_path.iterdir())) == 2


MESSY = [
    ["id", "x", "price", "day", "size", "remark", "due"],
    ["007", "1.50", "$1,200.50", "01/02/2024", "12", "NA", "2024-01-31"],
    ["008", "12 ", "-$3.00", "03/04/2024", "lots", ' a, "b"\nc ', "2024-02-31"],
    ["009", "NA", "", "05/06/2024", "-14", "", "2024-03-31"],
]


@pytest.fixture
def messy(write):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(MESSY)
    return write(text.getvalue())


def test_a_csv_keeps_every_cell_as_it_was_spelt(step, messy, tmp_path):
    assert striate.apply(step, messy).write(tmp_path / "out.csv") == 0
    expected = [
        [*row, added] for row, added in zip(MESSY, ["subgroup_1", "false", "true", "false"], strict=True)
    ]
    assert rows_of(tmp_path / "out.csv") == expected


def test_parquet_gets_types_only_where_nothing_is_lost(step, messy, tmp_path):
    striate.apply(step, messy).write(tmp_path / "out.parquet")
    columns = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert (columns.pop("x"), columns.pop("subgroup_1")) == ([1.5, 12, None], [False, True, False])
    assert columns == {
        name: [cell or None for cell in cells] for name, *cells in zip(*MESSY, strict=True) if name != "x"
    }


def test_parquet_columns_of_any_type_pass_through(step, tmp_path):
    frame = pl.DataFrame({"x": [1, 12], "tags": [["a"], []], "raw": [b"\xff", None], "size": ["S", "L"]})
    frame = frame.cast({"size": pl.Categorical})
    frame.write_parquet(tmp_path / "new.parquet")
    for data in (frame, tmp_path / "new.parquet"):
        striate.apply(step, data).write(tmp_path / "out.parquet")
        assert pl.read_parquet(tmp_path / "out.parquet").drop("subgroup_1").equals(frame)
        striate.apply(step, data).write(tmp_path / "out.csv")
        assert rows_of(tmp_path / "out.csv")[1:] == [
            ["1", '["a"]', "ff", "S", "false"],
            ["12", "[]", "", "L", "true"],
        ]


def test_formulas_stay_text_in_a_spreadsheet(step, write, tmp_path, capsys):
    cells = ["=1+1", "@SUM(A1)", "-2+3", " +cmd", "-5", "+4915112345678", "-1.5e3 kg", "-", "a=b"]
    path = write("x,=name\n" + "".join(f"1,{cell}\n" for cell in cells))
    step.save(tmp_path / "step.json")
    assert run(["apply", str(tmp_path / "step.json"), str(path), "--output", str(tmp_path / "out.csv")]) == 0
    assert [row[1] for row in rows_of(tmp_path / "out.csv")] == [
        "'=name",
        *(f"'{c}" for c in cells[:4]),
        *cells[4:],
    ]
    assert "apostrophe before 5 cells" in capsys.readouterr().err
    assert members(striate.apply(step, path), "=name") == cells


def test_one_column_keeps_its_empty_rows(tmp_path):
    selection = striate.select({"x": [1, 2, 1, 2]}, k=1)
    striate.apply(selection, {"x": [1, None, 2]}).write(tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == [["x"], ["1"], [""], ["2"]]


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        (["007", "12", "A1"], ["007", "7", "12"], [True, False, False]),
        (["1.0", "1", "A1"], ["1.0", "1", "1.00"], [True, False, False]),
        (["true", "false", "maybe"], ["true", "false", "true"], [True, False, True]),
        (["2024-01-01", "never", "soon"], ["2024-01-01", "2024-01-02", ""], [True, False, False]),
        (["NA", "US", "DE"], ["NA", "Other", " NA"], [True, False, True]),
        ([" a", "b", "c"], [" a", "b", "c"], [True, False, False]),
    ],
)
def test_text_stays_text_whatever_it_looks_like_in_the_new_file(write, labels, cells, expected):
    found = striate.find({"code": labels * 10, "y": [1, 0, 0] * 10}, "y", alpha=None, top=1)
    assert (
        members(striate.apply(found, write("code,n\n" + "".join(f"{cell},1\n" for cell in cells))))
        == expected
    )


def test_the_conventions_of_the_training_file_hold_for_the_new_one(write, tmp_path):
    old = write("x,y\n" + "".join(f"{x},{int(0 <= x < 10)}\n" for x in [*range(20), -999] * 2), "old.csv")
    striate.find(old, "y", missing_values=["-999"], alpha=None).save(tmp_path / "rules.json")
    applied = striate.apply(tmp_path / "rules.json", write("x,n\n-999,1\n-5,2\n"))
    assert members(applied) == [False, True]
    applied.write(tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv")[1] == ["-999", "1", "false"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X1,n\n1,2\n", "needs 'x', which new.csv lacks. If 'X1' is 'x', rename it"),
        ("x,n\nlow,2\nhigh,3\n", "'x' is used as numbers but holds 'low'"),
        ("x,n\n2024-01-01,2\n", "needs numbers in column 'x', but here it holds dates"),
        ("x,n\ntrue,2\n", "needs numbers in column 'x', but here it holds true and false"),
    ],
)
def test_a_missing_or_retyped_column_is_refused(step, write, text, message):
    with pytest.raises(striate.StriateError, match=message):
        striate.apply(step, write(text))


def test_a_time_zone_is_part_of_the_type():
    days = pd.date_range("2024-01-01", periods=20)
    found = striate.find(pd.DataFrame({"x": days, "y": np.arange(20) > 9}), "y", alpha=None)
    with pytest.raises(striate.StriateError, match="holds dates with a time zone"):
        striate.apply(found, pd.DataFrame({"x": days.tz_localize("Asia/Tokyo")}))


def test_a_column_without_values_and_a_table_without_rows(found, step, new, write):
    assert members(striate.apply(step, write("x,n\n,1\n,2\n"))) == [False, False]
    empty = striate.apply(found, new.slice(0, 0))
    assert (empty.to_frame().shape, empty.check) == ((0, new.num_columns + len(found)), None)


def test_dataframes_come_back_as_they_were(step):
    frame = pd.DataFrame({"x": [1, 12], 0: pd.period_range("2024", periods=2, freq="Y")}, index=["a", "a"])
    assert striate.apply(step, frame).to_frame().equals(frame.assign(subgroup_1=[False, True]))
    assert list(frame) == ["x", 0]
    frame = pl.DataFrame({"x": [1, 12], "size": pl.Series(["S", "L"], dtype=pl.Enum(["S", "M", "L"]))})
    assert striate.apply(step, frame.lazy()).to_frame().equals(frame.with_columns(subgroup_1=pl.col("x") > 9))
    assert striate.apply(step, frame, keep=[]).to_frame("pandas").columns.tolist() == ["subgroup_1"]
    assert members(striate.apply(step, duckdb.sql("SELECT unnest([1, 12]) AS x"))) == [False, True]


def test_a_taken_name_is_not_overwritten(step):
    applied = striate.apply(step, {"x": [12], "subgroup_1": ["mine"]})
    assert applied.to_frame().to_pylist() == [{"x": 12, "subgroup_1": "mine", "subgroup_1_2": True}]
    assert "subgroup_1_2" in applied.notes[0]


def test_bins_stand_beside_their_columns(write):
    old = {"x": np.arange(20), "grade": np.repeat(["1", "2a"], 10), "y": np.arange(20) > 9}
    binning = striate.discretize(old, "y", types={"grade": ["1", "2a"]})
    applied = striate.apply(binning, write("x,grade\n-5,1\n10,3\n,\n99,1\n,1\n"))
    assert members(applied, "x_bin") == ["x < 10", "x >= 10", "x >= 10", "x is missing"]
    assert members(applied, "grade_bin") == ["grade = 1", None, "grade = 1", "grade = 1"]
    assert "'grade_bin' is empty in 1 row" in " ".join(applied.notes)


def test_a_selection_gives_its_columns(new):
    selection = striate.select(new, "churned", k=2)
    assert striate.apply(selection, new).to_frame().equals(new.select(selection.selected))
    assert striate.apply(selection, new, keep="churned").kept == ["churned", *selection.selected]
    with pytest.raises(striate.StriateError, match="lacks"):
        striate.apply(selection, new.drop_columns(selection.selected[0]))


def test_a_result_that_says_nothing_of_rows_is_refused(new):
    with pytest.raises(striate.StriateError, match="says nothing of new rows"):
        striate.apply(striate.associations(new), new)
    with pytest.raises(striate.StriateError, match="is no result"):
        striate.apply(new, new)


def test_a_large_file_goes_part_by_part(files, tmp_path, monkeypatch):
    whole = striate.apply(*files)
    whole.write(tmp_path / "whole.csv")
    monkeypatch.setattr(text_columns, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(delimited, "BATCH_BYTES", 1000)
    monkeypatch.setattr(source, "PART_ROWS", 500)
    parts = striate.apply(*files)
    parts.write(tmp_path / "parts.csv")
    assert max(part.num_rows for part in parts.parts()) <= 500
    assert (tmp_path / "parts.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert parts.to_dict() == whole.to_dict()
    assert pa.concat_tables(parts.parts()).equals(whole.to_frame())
