import io
import pickle
import sys
from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import striate
from striate.data import source
from striate.data.files import columnar
from striate.errors import StriateError


def write(path, row_group_size=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path


def test_values_and_types_are_untouched(read, tmp_path):
    levels = pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True)
    path = write(
        tmp_path / "t", text=[" 1", "NA"], money=[Decimal("1.50"), None], level=levels, lists=[[1], []]
    )
    result = read(path)
    assert result.table.equals(pq.read_table(path))
    assert result.notes == ""


@pytest.mark.parametrize(("group", "sizes"), [(4, [8, 8, 9]), (25, [10, 10, 5])])
def test_parts_are_bounded_and_can_be_pickled(read, tmp_path, monkeypatch, group, sizes):
    monkeypatch.setattr(columnar, "PART_ROWS", 10)
    monkeypatch.setattr(source, "PART_ROWS", 10)
    result = read(write(tmp_path / "t.parquet", group, x=range(25), y=range(25)))
    parts = pickle.loads(pickle.dumps(result.source.parts))
    assert [part([]).num_rows for part in parts] == sizes
    assert parts[0](["y", "x"]).column_names == ["y", "x"]
    assert result.columns["x"] == list(range(25))


def test_hive_folders_become_columns(read, tmp_path):
    root = tmp_path / "above=1" / "table"
    write(root / "year=2024/city=S%C3%A3o/part-10.parquet", x=[3])
    write(root / "year=2024/city=S%C3%A3o/part-2.parquet", x=[2])
    write(root / "year=2023/city=__HIVE_DEFAULT_PARTITION__/0", x=[1])
    write(root / "_temporary/0.parquet", x=[9])
    (root / "_SUCCESS").touch()
    expected = {"x": [1, 2, 3], "year": [2023, 2024, 2024], "city": [None, "São", "São"]}
    assert read(root).columns == read(root / "**").columns == expected
    assert read(root).source.parts[0](["year"]).to_pydict() == {"year": [2023]}
    assert read(root, as_text=["year"]).columns["year"] == ["2023", "2024", "2024"]


def test_schemas_are_unified(read, tmp_path):
    write(tmp_path / "0.parquet", x=pa.array([], pa.string()))
    write(tmp_path / "1.parquet", x=[1], label=pa.array(["a"]).dictionary_encode(), gap=[None])
    write(tmp_path / "2.parquet", label=pa.array(["b"], pa.large_string()), x=[2.5], gap=[7], new=[True])
    result = read(tmp_path)
    assert result.columns == {"x": [1, 2.5], "label": ["a", "b"], "gap": [None, 7], "new": [None, True]}
    assert "Some files lack 'new'" in result.notes


@pytest.mark.parametrize(
    ("other", "message"),
    [({"x": ["a"]}, r"'x' is int64 in 1\.parquet, but string in 2\.parquet"), ({"y": [1]}, "has 'y'")],
)
def test_schemas_that_disagree_are_refused(read, tmp_path, other, message):
    write(tmp_path / "1.parquet", x=[1])
    write(tmp_path / "2.parquet", **other)
    with pytest.raises(StriateError, match=message):
        read(tmp_path)


def test_odd_names_and_no_rows(read, tmp_path):
    columns = {"": [1], "a.b": [2], "a": [{"b": 3}], "__index_level_0__": [4]}
    assert read(write(tmp_path / "t.parquet", **columns)).columns == {
        "column_1": [1],
        "a.b": [2],
        "a": [{"b": 3}],
    }
    assert read(write(tmp_path / "e.parquet", x=pa.array([], pa.int8()))).columns == {"x": []}


def test_standard_input(read, tmp_path, monkeypatch):
    content = write(tmp_path / "t.parquet", x=[1, 2]).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read("-").columns == {"x": [1, 2]}


def test_damaged_changed_and_delta_tables_are_refused(read, tmp_path):
    path = write(tmp_path / "t.parquet", x=[1, 2])
    part = read(path).source.parts[0]
    write(path, x=[2, 1])
    with pytest.raises(StriateError, match="has changed"):
        part(["x"])
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(StriateError, match="not a whole Parquet file"):
        read(path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(StriateError, match="Delta"):
        read(tmp_path)


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/0.commit", "metadata/v1.metadata.json"])
def test_no_path_leads_into_a_table_with_deleted_rows(read, tmp_path, log):
    write(tmp_path / "year=1/0.parquet", x=[1])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    for path in "", "year=1", "*/*.parquet":
        with pytest.raises(StriateError, match="deleted rows"):
            read(tmp_path / path)


def test_timestamps_as_spark_writes_them(read, tmp_path):
    ends = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 1, 2, 3, 4, 5, 6)]
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"end": ends}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).columns == {"end": ends}


def test_periods_and_indexes_of_pandas(read, tmp_path):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2020-02", None], freq="M")}).set_index([[5, 6], [7, 8]])
    frame["quarter"] = pd.PeriodIndex(["2020Q2", "2021Q1"], freq="Q-MAR")
    frame.to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").columns == {
        "month": [datetime(2020, 2, 1), None],
        "quarter": [datetime(2019, 7, 1), datetime(2020, 4, 1)],
    }


def test_row_groups_with_labels_of_their_own(tmp_path):
    groups = [[f"{letter}{n}" for n in range(100)] for letter in "ab"] + [[None, "a1"], [None, None]]
    kind = pa.dictionary(pa.int8(), pa.string())
    with pq.ParquetWriter(tmp_path / "t.parquet", pa.schema({"g": kind})) as writer:
        for labels in groups * 2:
            writer.write_table(pa.table({"g": pa.array(labels, kind)}))
    assert len(striate.read_table(tmp_path / "t.parquet").columns[0].levels) == 200


ORDER = ["low", "mid", "high"]
LEVELS = ["high"] * 12 + ["mid", None] * 6 + ["low"] * 6


@pytest.mark.parametrize("route", ["file", "large row group", "standard input"])
@pytest.mark.parametrize(
    "save",
    [
        pd.DataFrame({"g": pd.Categorical(LEVELS, ORDER, ordered=True)}).to_parquet,
        pd.DataFrame({"g": pd.Categorical(LEVELS, ORDER, ordered=True)}).to_feather,
        pl.DataFrame({"g": pl.Series(LEVELS, dtype=pl.Enum(ORDER))}).write_parquet,
        pl.DataFrame({"g": pl.Series(LEVELS, dtype=pl.Enum(ORDER))}).write_ipc,
    ],
    ids=["pandas", "pandas Feather", "Polars", "Polars Feather"],
)
def test_categories_keep_their_order(tmp_path, monkeypatch, save, route):
    save(path := tmp_path / "t")
    if route == "large row group":
        monkeypatch.setattr(columnar, "PART_ROWS", 10)
        monkeypatch.setattr(source, "PART_ROWS", 10)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    table = striate.read_table("-" if route == "standard input" else path)
    assert (table.columns[0].kind, list(table.columns[0].levels)) == ("ordinal", ORDER)
    assert table.to_arrow()["g"].to_pylist() == LEVELS


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(read, tmp_path, writer):
    labels = pa.DictionaryArray.from_arrays([0, 1, 2], ["a", None, "b"])
    table = pa.table({"x": [1.5, 2, None], "g": labels})
    for name in "1.arrow", "2.arrow":
        with writer(tmp_path / name, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
            file.write(table)
    result = read(tmp_path / "*.arrow")
    assert result.table.combine_chunks().to_pydict() == {"x": [1.5, 2, None] * 2, "g": ["a", None, "b"] * 2}
    (tmp_path / "1.arrow").write_bytes((tmp_path / "1.arrow").read_bytes()[:100])
    with pytest.raises(StriateError, match=r"1\.arrow .*whole"):
        read(tmp_path / "1.arrow")
