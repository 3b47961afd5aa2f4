"""`where` means the same for a file and a frame, on any machine, and in any number of parts."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import striate

ROWS = 120
AGES = np.where(np.arange(ROWS) % 4 == 0, np.nan, np.arange(ROWS))
COLUMNS = {
    "age": AGES,
    "total due": [" " if row % 10 == 0 else str(row * 1.5) for row in range(ROWS)],
    "zip": 10_000 + np.arange(ROWS) * 100,
    "plan": ["month-to-month", "one year", "Bed and Board"] * (ROWS // 3),
    "city": ["Paris", "Paris", "PARIS", "Oslo"] * (ROWS // 4),
}


@pytest.fixture(scope="module", params=["file", "arrow", "pandas", "polars"])
def data(request, tmp_path_factory):
    if request.param == "file":
        pd.DataFrame(COLUMNS).to_csv(path := tmp_path_factory.mktemp("where") / "rows.csv", index=False)
        return path
    return {"arrow": pa.table, "pandas": pd.DataFrame, "polars": pl.DataFrame}[request.param](COLUMNS)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age > 65", 41),
        ("age IS NULL", 30),
        ("isnan(age)", 30),
        ("age <> 1", 89),
        ('"total due" > 150', 18),
        ("\"total due\" < '9'", 5),
        ('"total due" IS NULL', 12),
        ("zip LIKE '10%' AND age < 5", 3),
        ("city = 'PARIS'", 90),
        ("city NOT IN ('PARIS', 'Rome') AND lower(city) <> 'paris'", 30),
        ("plan <> 'random()'", ROWS),
    ],
)
def test_files_and_frames_agree(data, where, rows):
    assert len(striate.read_table(data, where=where)) == rows
    if rows < ROWS:
        assert len(striate.read_table(data, drop_rows=where)) == ROWS - rows


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("grade >= 'mid'", {"mid", "high"}),
        ("'mid' > GRADE", {"low"}),
        ("grade BETWEEN 'low' AND 'mid'", {"low", "mid"}),
        ("grade NOT BETWEEN 'low' AND 'mid'", {"high"}),
        ("NOT (grade > 'high')", {"low", "mid", "high"}),
        ("grade < 'mid' OR grade IS NULL", {"low", None}),
    ],
)
def test_levels_compare_in_their_order(where, kept):
    order, grades = ["low", "mid", "high"], ["high", "low", None, "mid"] * 5
    ordered = pd.DataFrame({"grade": pd.Categorical(grades, order, ordered=True)})
    for data, types in ((ordered, None), ({"grade": grades}, {"grade": order})):
        assert set(striate.read_table(data, where=where, types=types).to_arrow()["grade"].to_pylist()) == kept
    with pytest.raises(striate.StriateError, match="'top' is not a level of 'grade'"):
        striate.read_table(ordered, where="grade < 'top'")


def test_a_result_keeps_the_order_for_new_rows():
    x, grades = np.arange(600) / 600, ["high", "low", "mid"] * 200
    data = {"grade": grades, "x": x, "y": x > 0.7}
    found = striate.find(data, "y", where="grade >= 'mid'", types={"grade": ["low", "mid", "high"]})
    assert found.rows == striate.apply(found, data).check.rows == 400


def test_codes_that_are_kept_as_labels_compare_either_way(tmp_path):
    pd.DataFrame(COLUMNS).to_csv(path := tmp_path / "rows.csv", index=False)
    for where in ("zip < 10300", "zip IN ('10000', '10100', '10200')"):
        assert len(striate.read_table(path, types={"zip": "nominal"}, where=where)) == 3


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("row_number() OVER (ORDER BY zip DESC) < 10", "each row by itself"),
        ("age > avg(age) OVER ()", "each row by itself"),
        ("max(age) > 3", "each row by itself"),
        ("RANDOM () < 0.5", "other rows each time"),
        ("age > 3 AND hash(uuid()) % 2 = 0", "other rows each time"),
        ("age + 1", "true or false"),
    ],
)
def test_what_depends_on_other_rows_or_on_chance_is_refused(where, cause):
    with pytest.raises(striate.StriateError, match=cause):
        striate.read_table(pa.table(COLUMNS), where=where)


@pytest.mark.parametrize(
    ("printed", "rows"),
    [
        ("plan = month-to-month and 10 <= age < 20", 2),
        ("plan in {Bed and Board, one year} and age is missing", 20),
        ("total due >= 150 and city != Oslo", 13),
    ],
)
def test_a_printed_rule_gets_its_sql(data, printed, rows):
    with pytest.raises(striate.StriateError, match="needs quotes") as refusal:
        striate.read_table(data, where=printed)
    assert len(striate.read_table(data, where=str(refusal.value).split("Write: ")[1])) == rows


def test_the_machines_time_zone_and_calendar_do_not_matter():
    script = (
        "import numpy as np, pyarrow as pa, striate; "
        "ts = pa.array(np.arange('2024-01-01T00', '2024-01-03T00', dtype='M8[h]').astype('M8[s]'), "
        "pa.timestamp('s', 'UTC')); "
        "print(len(striate.read_table(pa.table({'ts': ts}), where=\"ts >= '2024-01-02' AND year(ts) = 2024\")))"
    )
    elsewhere = os.environ | {"TZ": "Asia/Bangkok", "LC_ALL": "th_TH.UTF-8"}
    assert subprocess.check_output([sys.executable, "-c", script], env=elsewhere, text=True) == "24\n"
