"""Every form of a rule selects the same rows as plain Python does, on every kind of column."""

import json
import math
import operator
import re
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from databases import IMITATED, in_duckdb, in_postgres
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import striate
from striate.rules.conditions import Interval, Missing
from striate.rules.selectors import Selector, code_range, to_condition
from striate.rules.sql import case_sql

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


def in_sqlite(rule, name, values):
    def stored(value):
        if isinstance(value, list):
            return as_json(value)
        if isinstance(value, timedelta):
            return value // timedelta(microseconds=1)
        if isinstance(value, date | time):
            return value.isoformat()
        return float(value) if isinstance(value, int) and value >= 2**63 else value

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f'CREATE TABLE t ("{name.replace(chr(34), 2 * chr(34))}")')
        connection.executemany("INSERT INTO t VALUES (?)", [[stored(value)] for value in values])
        return [bool(row[0]) for row in connection.execute(f"SELECT {rule.sql('sqlite')} FROM t")]


def as_json(tags):
    return None if tags is None else json.dumps(tags, ensure_ascii=False)


def can_store(dialect, name, values):
    if dialect == "bigquery" and "." in name:
        return False
    if dialect in ("mysql", "tsql") and any(isinstance(x, float) and not math.isfinite(x) for x in values):
        return False
    return dialect not in ("mysql", "tsql", "snowflake") or not any(isinstance(x, timedelta) for x in values)


def check_all_forms(rule, table, values, expected, sqlite=True, imitated=IMITATED):
    saved = striate.Rule.from_dict(json.loads(json.dumps(rule.to_dict(), allow_nan=False)))
    assert saved == rule
    assert saved.mask(table).tolist() == expected
    for dialect in ("duckdb", *imitated):
        if can_store(dialect, table.column_names[0], values):
            stored = table
            if dialect in ("mysql", "tsql") and pa.types.is_list(table.schema.types[0]):
                stored = pa.table({"x": pa.array(map(as_json, values), pa.string())})
            assert list(map(bool, in_duckdb(saved.sql(dialect), stored, dialect))) == expected, dialect
    if sqlite:
        assert in_sqlite(saved, table.column_names[0], values) == expected

    # Polars has no zones that are offsets.
    has_offset = ":" in (getattr(table.schema.types[0], "tz", None) or "")
    polars = pl.from_arrow(table.cast(pa.schema({"x": pa.timestamp("us", "UTC")})) if has_offset else table)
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
    assume(not prepared.source.readings)  # Joined spellings have tests of their own.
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
    sqlite, imitated = kind not in ("datetime us", "datetime ns"), data.draw(st.sampled_from(IMITATED))
    check_all_forms(striate.Rule((condition,)), table, values, counted, sqlite, [imitated])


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
        expected = ((start <= codes) & (codes < start + 30)).tolist()
        check_all_forms(striate.Rule((condition,)), table, values, expected, imitated=[IMITATED[start % 5]])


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


ZONES = [None, "UTC", "America/New_York", "Asia/Kolkata", "+05:45", "-03:30"]
PERIODS = {"weekday": datetime.isoweekday, **{p: operator.attrgetter(p) for p in ("hour", "month", "day")}}


def calendar_case(data):
    zone, period = data.draw(st.sampled_from(ZONES)), data.draw(st.sampled_from(list(PERIODS)))
    values = data.draw(
        st.lists(st.datetimes(datetime(1972, 1, 1), datetime(2036, 1, 1)), min_size=12, max_size=12)
    )
    values = [value.replace(microsecond=0, tzinfo=zone and UTC) for value in values]
    table = pa.table({"x": pa.array([*values, None], pa.timestamp("us", zone))})
    numbers = [PERIODS[period](value) for value in table["x"].to_pylist()[:-1]]
    first, last = data.draw(st.sampled_from(numbers)), data.draw(st.sampled_from(numbers))
    inside = [first <= n <= last if first <= last else not last < n < first for n in numbers]
    stored = {"column": "x", period: [first, last]} | ({"zone": zone} if zone else {})
    return striate.Rule.from_conditions([stored]), table, [*values, None], [*inside, False]


def tag_case(data):
    tags = st.sampled_from(["a", "A", "ab", "O'Neil", "%", "_", "é", "x.y", "b\\c", '5"'])
    lists = [["a"], *data.draw(st.lists(st.lists(tags, max_size=3), min_size=5, max_size=5))]
    tag, negated, separator = (
        data.draw(tags),
        data.draw(st.booleans()),
        data.draw(st.sampled_from([None, *";|,"])),
    )
    values = [*(f"{separator} ".join(cell) if separator else cell for cell in lists), None]
    table = pa.table({"x": pa.array(values, pa.string() if separator else pa.list_(pa.string()))})
    stored = {"column": "x", "not_contains" if negated else "contains": tag}
    rule = striate.Rule.from_conditions([stored | ({"separator": separator} if separator else {})])
    return rule, table, values, [*((tag in cell) != negated for cell in lists), False]


@pytest.mark.parametrize("case", [calendar_case, tag_case])
@settings(max_examples=30)
@given(data=st.data())
def test_calendar_parts_and_tags(case, data):
    rule, table, values, expected = case(data)
    has_named_zone = "/" in rule.text
    check_all_forms(rule, table, values, expected, sqlite=not has_named_zone)
    if has_named_zone:
        with pytest.raises(striate.StriateError, match="does not know the time zone"):
            rule.sql("sqlite")


def stored_case(kind, data):
    arrow_type, strategy = KINDS[kind]
    present = data.draw(st.lists(strategy.filter(lambda x: x == x), min_size=2, max_size=8, unique=True))
    values = [*present, *present, None, *data.draw(st.lists(strategy, max_size=4))]
    name = data.draw(st.sampled_from(ODD_NAMES))
    table = pa.table({name: pa.array(values, arrow_type)})
    [column] = striate.read_table(
        table, types={name: "nominal"} if data.draw(st.booleans()) else None
    ).columns[:1]
    condition = to_condition(column, draw_selector(data, column), tiling=data.draw(st.booleans()))
    values = [float(value) if isinstance(value, Decimal) else value for value in values]
    return striate.Rule((condition,)), table, values, [holds(condition, value) for value in values]


CASES = {kind: partial(stored_case, kind) for kind in KINDS} | {"calendar": calendar_case, "tags": tag_case}


@pytest.mark.parametrize("kind", CASES)
@settings(max_examples=12)
@given(data=st.data())
def test_postgres_selects_the_rows_of_the_mask(postgres, kind, data):
    rule, table, _, expected = CASES[kind](data)
    assert rule.mask(table).tolist() == expected
    assert list(map(bool, in_postgres(postgres, rule.sql("postgres"), table))) == expected


def test_a_long_list_and_a_case_with_odd_names(postgres):
    codes = [f"{number:05}" for number in range(3000)]
    table = pa.table({"zip": [*codes, None], "note": [*(ODD_TEXTS * 200)[:3000], "${x} $(y)"]})
    conditions = [
        {"column": "zip", "in": codes[::2]},
        {"column": "note", "in": [*ODD_TEXTS[:5], "${x} $(y)"]},
    ]
    rules = [striate.Rule.from_conditions([condition]) for condition in conditions]
    expected = np.select([rule.mask(table) for rule in rules], [rule.text for rule in rules], "everyone else")

    def case(dialect):
        return case_sql([(rule.text, rule.sql(dialect)) for rule in rules], "everyone else", dialect)

    assert in_postgres(postgres, case("postgres"), table) == expected.tolist()
    for dialect in ("duckdb", *IMITATED):
        assert in_duckdb(case(dialect), table, dialect) == expected.tolist()
    assert "${" not in case("spark") and "$(" not in case("tsql")


def test_an_unknown_dialect_is_refused():
    with pytest.raises(striate.StriateError, match=r"no SQL dialect 'oracle'.*postgres"):
        striate.Rule().sql("oracle")
