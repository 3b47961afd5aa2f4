"""Dataframes as users have them. In each, x has four values, and y is true for the upper two."""

import enum
import uuid
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import striate

STEPS = np.arange(60) % 4
UPPER = STEPS >= 2
LETTERS = np.array(list("abcd"))[STEPS]
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "D")
SPREAD = STEPS * 1000 + np.arange(60)


def objects(*four):
    return pd.Series([four[step] for step in STEPS], dtype=object)


def best_rule(data, target="y"):
    best = striate.find(data, target, positive=True, alpha=None, top=1)[0]
    assert (best.size, best.mean) == (30, 1)
    return best.rule


def check(data, text):
    rule = best_rule(data)
    assert rule.text == text
    assert rule.mask(data).tolist() == UPPER.tolist()
    return rule


PANDAS = {
    **{
        dtype: (STEPS.astype(dtype), "x >= 2")
        for dtype in ("i1", "u8", "f2", "f4", "longdouble", ">i4", ">f8")
    },
    **{
        dtype: (pd.array(STEPS, dtype), "x >= 2") for dtype in ("Int16", "UInt64", "Float32", "int8[pyarrow]")
    },
    **{
        dtype: (pd.array(LETTERS.tolist(), dtype), "x in {c, d}")
        for dtype in ("string[python]", "string[pyarrow]", "large_string[pyarrow]", "category", "object")
    },
    "nullable with gaps": (pd.array(np.where(STEPS == 1, None, STEPS), "Int64"), "x >= 2"),
    "boolean": (pd.array(np.where(STEPS == 1, None, UPPER), "boolean"), "x = true"),
    "sparse": (pd.arrays.SparseArray(STEPS, fill_value=0), "x >= 2"),
    "period": (DAYS.to_period("D"), "x >= 2024-01-03"),
    "interval": (pd.IntervalIndex.from_arrays(STEPS, STEPS + 1), 'x >= "(2, 3]"'),
    "cut": (pd.cut(STEPS, [-1, 0, 1, 2, 3]), 'x >= "(1, 2]"'),
    "ordered": (pd.Categorical(LETTERS, list("dcbaz"), ordered=True), "x <= c"),
    "categories of numbers": (pd.Categorical(STEPS / 10), "x in {0.2, 0.3}"),
    "categories of dates": (pd.Categorical(DAYS), "x in {2024-01-03, 2024-01-04}"),
    "categories of periods": (pd.Categorical(DAYS.to_period("D")), "x in {2024-01-03, 2024-01-04}"),
    "mixed categories": (pd.Categorical(objects(1, "a", 2, "b")), "x in {2, b}"),
    "seconds": (DAYS.as_unit("s"), "x >= 2024-01-03"),
    "nanoseconds": (DAYS.as_unit("ns") + pd.Timedelta(1), "x >= 2024-01-03"),
    "zoned": (DAYS.tz_localize("America/Lima"), "x >= 2024-01-03 UTC"),
    "timedelta": (DAYS - DAYS[0], "x >= 2 days, 0:00:00"),
    "objects: integers": (objects(1, None, 3, 4), "x >= 3"),
    "objects: booleans": (objects(False, None, True, True), "x = true"),
    "objects: decimals": (objects(*map(Decimal, ["0.1", "NaN", "0.3", "0.4"])), "x >= 0.3"),
    "objects: dates": (objects(*(date(2024, 1, day) for day in (1, 2, 3, 4))), "x >= 2024-01-03"),
    "objects: a date, then times": (
        objects(date(2024, 1, 1), None, datetime(2024, 1, 1, 2), datetime(2024, 1, 1, 3)),
        "x >= 2024-01-01 02:00:00",
    ),
    "objects: times": (objects(time(1), None, time(3), time(4)), "x >= 03:00:00"),
    "objects: mixed": (objects(1, np.nan, "nan", 2.5), "x != 1"),
    "objects: huge": (objects(1, 2, 10**20, 10**20), f"x = {10**20}"),
    "objects: enums": (objects(*enum.Enum("Size", "S M L XL")), "x in {Size.L, Size.XL}"),
    "objects: uuids": (objects(*(uuid.UUID(int=n) for n in (1, 2, 0, 0))), f"x = {uuid.UUID(int=0)}"),
    "numbers with a stray space": ([str(number or " ") for number in SPREAD], "x >= 2000"),
}


@pytest.mark.parametrize("name", PANDAS)
def test_pandas(name):
    values, text = PANDAS[name]
    frame = pd.DataFrame({"x": values, "y": UPPER})
    rule = check(frame, text)
    assert eval(rule.expression("pandas"), {"pd": pd, "df": frame}).tolist() == UPPER.tolist()


@pytest.mark.parametrize("label", [0, 2.5, ("a", "b"), pd.Timestamp("2024-01-01")], ids=str)
def test_pandas_labels_that_are_not_text(label):
    frame = pd.DataFrame({label: STEPS, "y": UPPER}, index=np.zeros(60))
    rule = check(frame, f"{label} >= 2")
    assert eval(rule.expression("pandas"), {"pd": pd, "df": frame}).tolist() == UPPER.tolist()


def test_a_pandas_view_that_runs_backwards():
    frame = pd.DataFrame({"x": STEPS[::-1], "y": UPPER[::-1]}).iloc[::-1]
    check(frame, "x >= 2")


POLARS = {
    "Enum": (pl.Series(LETTERS, dtype=pl.Enum(list("dcbaz"))), "x <= c"),
    "Categorical": (pl.Series(LETTERS, dtype=pl.Categorical), "x in {c, d}"),
    "String": (pl.Series(LETTERS), "x in {c, d}"),
    **{
        str(kind): (pl.Series(STEPS).cast(kind), "x >= 2") for kind in (pl.Int128, pl.UInt8, pl.Decimal(9, 2))
    },
    "Time": (pl.Series([time(step) for step in STEPS]), "x >= 02:00:00"),
    "Duration": (pl.Series(STEPS * 1000).cast(pl.Duration("ms")), "x >= 0:00:02"),
}


@pytest.mark.parametrize("lazy", [False, True], ids=["eager", "lazy"])
@pytest.mark.parametrize("name", POLARS)
def test_polars(name, lazy):
    values, text = POLARS[name]
    frame = pl.DataFrame({"y": UPPER, "x": values})
    frame = pl.concat([frame[:7], frame[7:]], rechunk=False)
    rule = check(frame.lazy() if lazy else frame, text)
    assert frame.select(rule.to_polars()).to_series().to_list() == UPPER.tolist()
    if name != "Int128":  # DuckDB cannot read it.
        assert duckdb.from_arrow(frame.to_arrow()).filter(rule.sql()).count("*").fetchall() == [(30,)]


def test_rows_are_chosen_among_polars_categories():
    frame = pl.DataFrame({"x": pl.Series(LETTERS, dtype=pl.Categorical), "y": UPPER})
    assert striate.find(frame, "y", positive=True, where="x <> 'a'", alpha=None).rows == 45


ARROW = {
    "views": (pa.array(LETTERS.tolist(), pa.string_view()), "x in {c, d}"),
    "a dictionary for each chunk": (
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (LETTERS[:3], LETTERS[3:])]),
        "x in {c, d}",
    ),
    "null in a dictionary": (
        pa.array(np.where(UPPER, None, LETTERS).tolist()).dictionary_encode(null_encoding="encode"),
        "x is missing",
    ),
    "a slice": (pa.array([None, None, None, *STEPS.tolist()])[3:], "x >= 2"),
    "date64": (pa.array(STEPS * 86_400_000).cast(pa.date64()), "x >= 1970-01-03"),
    "time32": (pa.array(STEPS.astype("i4")).cast(pa.time32("s")), "x >= 00:00:02"),
    "decimal32": (pa.array(map(Decimal, STEPS.tolist()), pa.decimal32(5, 2)), "x >= 2"),
}


@pytest.mark.parametrize("name", ARROW)
def test_arrow(name):
    values, text = ARROW[name]
    check(pa.table({"x": values, "y": UPPER}), text)


@pytest.mark.parametrize(
    "wrap", [lambda table: table.to_batches()[0], pa.Table.to_reader, pyarrow.dataset.dataset]
)
def test_arrow_containers(wrap):
    assert best_rule(wrap(pa.table({"x": STEPS, "y": UPPER}))).text == "x >= 2"


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("k::HUGEINT", "x >= 2"),
        ("k::DECIMAL(4, 1)", "x >= 2"),
        ("(['a', 'b', 'c', 'd'][k + 1])::ENUM('d', 'c', 'b', 'a')", "x in {c, d}"),
        ("TIMESTAMP '2024-01-01' + to_hours(k) - TIMESTAMP '2024-01-01'", "x >= 2:00:00"),
        ("to_months(k::INT)", "x >= 60 days, 0:00:00"),
        ("if(k > 1, 'infinity'::DATE, DATE '2024-01-01')", "x >= 9999-01-01"),
        ("if(k > 1, TIMESTAMP '2024-01-01', '-infinity')", "x >= 2024-01-01"),
    ],
)
def test_duckdb(column, text):
    with duckdb.connect() as connection:
        relation = connection.sql(
            f"SELECT {column} AS x, k >= 2 AS y FROM (SELECT range % 4 AS k FROM range(60))"
        )
        rule = check(relation, text)
        assert relation.filter(rule.sql()).aggregate("count(*), bool_and(y)").fetchall() == [(30, True)]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (LETTERS, "x in {c, d}"),
        (LETTERS.astype("S"), "x in {c, d}"),
        (STEPS.astype("M8[M]"), "x >= 1970-03-01"),
        (STEPS.astype("M8[h]"), "x >= 1970-01-01 02:00:00"),
        (STEPS.astype("m8[m]"), "x >= 0:02:00"),
        (np.where(UPPER, np.datetime64("NaT", "s"), STEPS.astype("M8[s]")), "x is missing"),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_numpy_records(values, text):
    check(np.rec.fromarrays([values, UPPER], names="x,y"), text)


def test_numpy_arrays_name_their_columns_by_place():
    numbers = np.c_[STEPS, UPPER]
    assert best_rule(numbers, "x1").text == best_rule(np.asfortranarray(numbers), "x1").text == "x0 >= 2"
    assert best_rule(np.c_[LETTERS.astype(object), UPPER], "x1").text == "x0 in {c, d}"
    assert best_rule(np.ma.array(numbers, mask=np.c_[UPPER, UPPER & False]), "x1").text == "x0 is missing"


def test_a_dictionary_of_columns_from_several_libraries():
    check({"x": pd.Series(pd.cut(STEPS, [-1, 1, 3])), "y": pl.Series(UPPER)}, 'x = "(1, 3]"')


@pytest.mark.parametrize(
    ("values", "note"),
    [
        ([f"{number:,}" for number in SPREAD], "looks like numbers"),
        ([str(number or "unknown") for number in SPREAD], "looks like numbers"),
        (pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d"), "looks like dates"),
        (objects([[1]], [[2]], [], None), "Left out 'z'"),
        (objects(b"a", b"b", b"c", b"d"), "Left out 'z'"),
    ],
)
def test_a_column_that_is_not_used_as_it_looks_gets_a_note(values, note):
    found = striate.find(pd.DataFrame({"x": STEPS, "y": UPPER, "z": values}), "y")
    assert note in " ".join(found.notes)


def test_a_named_index_gets_a_note():
    frame = pd.DataFrame({"x": STEPS, "y": UPPER, "day": DAYS}).set_index("day")
    assert "Left out the index 'day'" in " ".join(striate.find(frame, "y").notes)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.Series(STEPS), "this Series"),
        (pl.Series(STEPS), "this Series"),
        (pa.chunked_array([STEPS]), "this ChunkedArray"),
        (STEPS, "this ndarray"),
        (pd.DataFrame({"y": STEPS}).groupby("y"), "this DataFrameGroupBy"),
        ({"x": [1, 2], "y": [1]}, "differ in length"),
        ({"x": 1, "y": 2}, "one value for every row"),
        (pd.DataFrame([[1, 2]], columns=["y", "y"]), "More than one column is named 'y'"),
        (pd.DataFrame([[1, 2, 3]], columns=[0, "0", "y"]), "More than one column is named '0'"),
        (pd.DataFrame({"Y": STEPS, "y": UPPER}), "differ only in case"),
        (pd.DataFrame({"x": STEPS, "y": UPPER})[:0], "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(striate.StriateError, match=message):
        striate.find(data, "y")
