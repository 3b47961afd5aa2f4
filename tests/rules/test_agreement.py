"""Every form of a rule selects the same rows as plain Python does, on every kind of column."""

import json
import math
import operator
import re
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striate
from striate.rules.conditions import Interval, Missing
from striate.rules.selectors import Selector, code_range, to_condition

ODD_TEXTS = [
    "O'Neil",
    'say "hi"',
    "a, b",
    "{x}",
    "",
    " a",
    "a",
    "A",
    "\\",
    "'); --",
    "é",
    "名",
    "1",
    "01",
    "%",
    "a\nb",
]
ODD_NAMES = [
    "x",
    "a b",
    'a"b',
    "it's",
    "a`b",
    "[x]",
    "{}",
    "*",
    "^a.*$",
    "select",
    "0",
    "a.b",
    "\\",
    "größe",
    "a\nb",
]
EDGE_FLOATS = [0.0, -0.0, 0.1, 0.3, 0.1 + 0.2, 2.5, 1e-7, 1e15, 1e22, -1e30, math.inf, -math.inf, math.nan]


def whole_milliseconds(moment):
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def in_utc(moment):
    return moment.replace(tzinfo=UTC)


floats = st.sampled_from(EDGE_FLOATS) | st.floats(-1e6, 1e6).filter(lambda x: abs(x) > 1e-30)
singles = floats.map(lambda x: float(np.float32(x)))
moments = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1))
texts = st.sampled_from(ODD_TEXTS)
KINDS = {
    "int8": (pa.int8(), st.integers(-128, 127)),
    "int64": (pa.int64(), st.integers(-5, 5) | st.integers(-(2**63), 2**63 - 1)),
    "neighbours past 2**53": (pa.int64(), st.integers(2**62, 2**62 + 9)),
    "uint64": (pa.uint64(), st.integers(0, 9) | st.integers(2**52, 2**53 - 1).map(lambda x: x << 11)),
    "float64": (pa.float64(), floats),
    "float32": (pa.float32(), singles),
    "money": (pa.decimal128(12, 2), st.decimals(-1000, 1000, places=2)),
    "wide decimal": (pa.decimal128(38, 9), st.decimals(-1000, 1000, places=9) | st.just(Decimal("0.1"))),
    "boolean": (pa.bool_(), st.booleans()),
    "text": (pa.string(), texts),
    "categories": (pa.dictionary(pa.int32(), pa.string()), texts),
    "date": (pa.date32(), st.dates()),
    "datetime ms": (pa.timestamp("ms"), moments.map(whole_milliseconds)),
    "datetime us": (pa.timestamp("us"), moments),
    "datetime ns": (pa.timestamp("ns"), moments),
    "zoned": (pa.timestamp("us", "America/New_York"), moments.map(whole_milliseconds).map(in_utc)),
    "time": (pa.time64("us"), st.times().map(whole_milliseconds)),
    "duration": (pa.duration("us"), st.timedeltas(timedelta(-9999), timedelta(9999))),
}


def is_missing(value):
    return value is None or value != value


def holds(condition, value):
    if isinstance(condition, Missing):
        return is_missing(value) != condition.negated
    if is_missing(value):
        return False
    if isinstance(condition, Interval):
        below = operator.le if condition.includes_high else operator.lt
        return (condition.low is None or value >= condition.low) and (
            condition.high is None or below(value, condition.high)
        )
    return (value in condition.values) != condition.negated


def read_value(text, like):
    if isinstance(like, str):
        quoted = text[1:-1].replace('\\"', '"') if text.startswith('"') else text
        return quoted.replace("\\n", "\n")
    if isinstance(like, bool):
        return {"true": True, "false": False}[text]
    if isinstance(like, timedelta):
        days, clock = re.fullmatch(r"(?:(-?\d+) days?, )?(.*)", text).groups()
        return timedelta(int(days or 0)) + pd.Timedelta(clock).to_pytimedelta()
    if isinstance(like, datetime):
        return datetime.fromisoformat(text.removesuffix(" UTC")).replace(
            tzinfo=UTC if "UTC" in text else None
        )
    if isinstance(like, date | time):
        return type(like).fromisoformat(text)
    return int(text) if re.fullmatch(r"-?\d+", text) else float(text)


def as_a_person_reads(text, value):
    """What the text of one condition on the column `x` says of a value."""
    if text.endswith(" missing") or is_missing(value):
        return text == ("x is missing" if is_missing(value) else "x is not missing")
    if listed := re.fullmatch(r"x (not in|in) \{(.*)\}", text):
        entries = re.findall(r'"(?:\\"|[^"])*"|(?:-?\d+ days?, )?[^, ][^,]*', listed[2])
        return (value in [read_value(entry, value) for entry in entries]) == (listed[1] == "in")
    signs = {"=": operator.eq, "!=": operator.ne, ">=": operator.ge, "<=": operator.le, "<": operator.lt}
    low, sign, end = re.fullmatch(r"(?:(.*) <= )?x (\S+) (.*)", text).groups()
    return (low is None or read_value(low, value) <= value) and signs[sign](value, read_value(end, value))


@cache
def database():
    """One for all examples, since connecting takes longer than a query."""
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    return connection


def in_duckdb(rule, frame):
    rows = database().register("t", frame).execute(f"SELECT {rule.sql()} FROM t").fetchall()
    return [bool(row[0]) for row in rows]


def in_sqlite(rule, name, values):
    def stored(value):
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1)
        if isinstance(value, date | time):
            return value.isoformat()
        return float(value) if isinstance(value, int) and value >= 2**63 else value

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f'CREATE TABLE t ("{name.replace(chr(34), 2 * chr(34))}")')
        connection.executemany("INSERT INTO t VALUES (?)", [[stored(value)] for value in values])
        return [bool(row[0]) for row in connection.execute(f"SELECT {rule.sql('sqlite')} FROM t")]


def check_all_forms(rule, table, values, expected, sqlite=True):
    saved = striate.Rule.from_dict(json.loads(json.dumps(rule.to_dict(), allow_nan=False)))
    assert saved == rule
    assert saved.mask(table).tolist() == expected
    assert in_duckdb(saved, table) == expected
    if sqlite:
        assert in_sqlite(saved, table.column_names[0], values) == expected

    polars = pl.from_arrow(table)
    assert polars.select(saved.to_polars()).to_series().to_list() == expected
    assert saved.mask(polars).tolist() == expected

    nullable = {pa.int8(): pd.Int8Dtype(), pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    for dtypes in (nullable.get, lambda kind: None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)):
        frame = table.to_pandas(types_mapper=dtypes)
        mask = eval(saved.expression("pandas"), {"pd": pd, "df": frame})
        assert (mask.dtype, mask.tolist()) == (bool, expected)
        assert saved.mask(frame).tolist() == expected


def draw_selector(data, column):
    if data.draw(st.integers(0, 5)) == 0:
        return Selector(0, data.draw(st.sampled_from([1 << column.bins, code_range(0, column.bins)])))
    if column.is_ordered:
        start = data.draw(st.integers(0, column.bins - 1))
        return Selector(0, code_range(start, data.draw(st.integers(start + 1, column.bins))))
    return Selector(0, data.draw(st.integers(1, (1 << column.bins) - 1)), data.draw(st.booleans()))


@pytest.mark.parametrize("nominal", [False, True], ids=["as stored", "as nominal"])
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=12)
@given(data=st.data())
def test_all_forms_select_the_rows_that_were_counted(kind, nominal, data):
    arrow_type, strategy = KINDS[kind]
    present = data.draw(st.lists(strategy.filter(lambda x: x == x), min_size=2, max_size=8, unique=True))
    values = [*present, *present, None, *data.draw(st.lists(strategy, max_size=4))]
    name = data.draw(st.sampled_from(ODD_NAMES))
    table = pa.table({name: pa.array(values, arrow_type)})
    values = [float(value) if isinstance(value, Decimal) else value for value in values]

    prepared = striate.read_table(table, types={name: "nominal"} if nominal else None)
    selector = draw_selector(data, prepared.columns[0])
    condition = to_condition(prepared.columns[0], selector, tiling=data.draw(st.booleans()))
    codes = prepared.blocks.reduce(lambda block: block.codes[0, : block.rows].tolist())
    counted = [bool(selector.codes >> code & 1) for code in codes]

    assert [holds(condition, value) for value in values] == counted
    text = striate.Rule.from_conditions(
        [striate.Rule((condition,)).to_dict()["conditions"][0] | {"column": "x"}]
    ).text
    assert [as_a_person_reads(text, value) for value in values] == counted
    # SQLite's date functions stop at the millisecond.
    check_all_forms(
        striate.Rule((condition,)), table, values, counted, kind not in ("datetime us", "datetime ns")
    )


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "datetime64[ms]"])
def test_edges_at_quantiles_agree(dtype):
    """With more values than codes, the edges are round numbers that rows may lie on."""
    random = np.random.default_rng(0)
    numbers = random.normal(0, 10, 2000).round(2) * (1 if "float" in dtype else 10**9)
    table = pa.table({"x": (numbers if "float" in dtype else numbers.astype("int64")).astype(dtype)})
    prepared, values = striate.read_table(table), table["x"].to_pylist()
    codes = prepared.blocks.reduce(lambda block: block.codes[0, : block.rows])
    for start in range(1, 200, 19):
        condition = to_condition(prepared.columns[0], Selector(0, code_range(start, start + 30)))
        check_all_forms(
            striate.Rule((condition,)), table, values, ((start <= codes) & (codes < start + 30)).tolist()
        )


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (Interval("x", 2.5, None, storage="text"), [0, 1, 1, 0, 0, 0, 0]),
        (Interval("x", None, 2.5, storage="text"), [1, 0, 0, 0, 0, 0, 0]),
        (Missing("x", storage="text", is_number=True), [0, 0, 0, 1, 1, 1, 1]),
    ],
)
def test_numbers_held_as_text(condition, expected):
    values = ["-1", " 2.5 ", "1e3", " ", "NA", "nan", None]
    check_all_forms(striate.Rule((condition,)), pa.table({"x": values}), values, list(map(bool, expected)))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([], [1, 1, 1]),
        ([{"column": "x", "in": [], "storage": "text"}], [0, 0, 0]),
        ([{"column": "x", "not_in": [], "storage": "text"}], [1, 1, 0]),
        ([{"column": "x", "in": ["a\0b"]}], [0, 1, 0]),
        ([{"column": "x", "not_in": ["a"]}, {"column": "x", "not_in": ["c", "d"]}], [0, 1, 0]),
    ],
)
def test_rules_written_by_hand(stored, expected):
    values, rule = ["a", "a\0b", None], striate.Rule.from_conditions(stored)
    check_all_forms(rule, pa.table({"x": values}), values, list(map(bool, expected)))
