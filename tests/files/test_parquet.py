import io
import pickle
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from striate.data import source
from striate.data.files import parquet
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
    monkeypatch.setattr(parquet, "PART_ROWS", 10)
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
    write(path, x=[1, 2, 3])
    with pytest.raises(StriateError, match="has changed"):
        part(["x"])
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(StriateError, match="not a whole Parquet file"):
        read(path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(StriateError, match="Delta"):
        read(tmp_path)
