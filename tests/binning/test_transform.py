"""Bins applied to new rows."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import striate

NEW = {
    "note": list("abcde"),
    "x": [-1e9, 9.99, 10.0, None, float("nan")],
    "size": ["01", "03", None, "99", "02"],
}
X = ["x < 10", "x < 10", "x >= 10", "x is missing", "x is missing"]
SIZE = ["size = 01", "size >= 02", "size is missing", None, "size >= 02"]


@pytest.fixture(scope="module")
def binning(tmp_path_factory):
    table = {"x": range(20), "size": ["01"] * 10 + ["02", "03"] * 5, "y": [0] * 10 + [1] * 10}
    path = tmp_path_factory.mktemp("saved") / "bins.json"
    striate.discretize(table, "y", types={"size": ["01", "02", "03"]}).save(path)
    return striate.load_result(path)


def test_missing_has_a_bin_though_training_had_none_and_an_unknown_level_has_none(binning):
    assert binning.bin_numbers(NEW).tolist() == [[0, 0], [0, 1], [1, 2], [2, -1], [2, 1]]


def test_pandas_keeps_its_index_and_is_not_changed(binning):
    frame = pd.DataFrame(NEW, index=[7, 7, 3, 2, 1])
    before, binned = frame.copy(), binning.transform(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_series_equal(binned.note, frame.note)
    assert binned.x.tolist() == X
    assert binned.x.cat.ordered and list(binned.x.cat.categories) == binning["x"].labels
    assert binned["size"].isna().tolist() == [label is None for label in SIZE]


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
def test_polars_gets_enums(binning, kind):
    binned = binning.transform(kind(NEW))
    assert isinstance(binned, kind)
    assert binned.collect_schema()["x"] == pl.Enum(binning["x"].labels)
    assert binned.lazy().collect().to_dict(as_series=False) == NEW | {"x": X, "size": SIZE}


def test_everything_else_becomes_arrow(binning, tmp_path):
    table = pa.table(NEW)
    pd.DataFrame(NEW).to_csv(tmp_path / "new.csv", index=False)
    for data in (
        table,
        NEW,
        table.to_reader(),
        duckdb.from_arrow(table),
        tmp_path / "new.csv",
        striate.read_table(table),
    ):
        assert binning.transform(data).to_pydict() == NEW | {"x": X, "size": SIZE}


def test_no_rows(binning):
    assert binning.transform(pd.DataFrame(NEW)[:0]).shape == (0, 3)


def test_a_lost_or_changed_column_is_named(binning):
    with pytest.raises(striate.StriateError, match="no column 'size'"):
        binning.transform({"x": [1.0]})
    with pytest.raises(striate.StriateError, match="needs numbers in column 'x'"):
        binning.transform({"x": np.array(["2024-01-01"], "M8[D]"), "size": ["01"]})


def test_a_file_is_read_with_the_missing_values_of_the_first(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n-999,0\n" + "".join(f"{x},{x // 10}\n" for x in range(20)))
    bins = striate.discretize(path, "y", missing_values=["-999"])
    assert bins.transform(path)["x"].to_pylist()[:2] == ["x is missing", "x < 10"]
    assert bins.bin_numbers(path)[:2, 0].tolist() == [2, 0]
