"""Small tables of every type, with gaps and extremes: each verb answers, and its rules select its rows."""

from datetime import date, datetime, time, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import striate

VALUES = {
    "float": [-np.inf, -1e308, -0.5, 0.0, 1e-300, 3.25, 1e308, np.inf, np.nan],
    "integer": [-(2**63), -1, 0, 7, 2**53 + 1, 2**63 - 1],
    "flag": [True, False],
    "label": ["", "O'Neil", 'a "b"', "x, y", "é"],
    "day": [date(1900, 1, 1), date(2024, 2, 29), date(2024, 3, 1)],
    "moment": [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1), datetime(2031, 5, 6, 7)],
    "clock": [time(0), time(12, 30), time(23, 59, 59)],
    "wait": [timedelta(0), timedelta(seconds=1.5), timedelta(days=3)],
}


def odd_table(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([2, 3, 9, 64, 400])
    shared_gap = random.random(rows) < random.choice([0, 0.4])
    columns = {}
    for name, values in VALUES.items():
        used = random.choice(len(values), random.integers(1, 6))
        picks = np.where(shared_gap, used[0], random.choice(used, rows))
        gaps = random.random(rows) < random.choice([0, 0, 0.3, 1])
        columns[name] = pa.array([values[pick] for pick in picks], mask=gaps)
    return pa.table(columns | {"y": np.arange(rows) % 2, "w": random.uniform(1, 1 + 9 * (seed % 2), rows)})


@pytest.mark.parametrize("seed", range(30))
def test_every_verb_answers(seed):
    data = odd_table(seed)
    table = striate.read_table(data, weights="w")
    results = [
        striate.associations(table),
        striate.select(table),
        striate.select(table, missing="bucket", k=3),
    ]
    results += [striate.select(table, "y", method=method, k=2) for method in ("jmi", "mrmr", "chi2")]
    described = [distortion for result in results[1:] for distortion in result.distortions]
    for name in table.names:
        found = striate.stripes(table, name, statistic=("chi2", "g")[seed % 3 == 0], order="similarity")
        assert sum(bucket.size for bucket in found.buckets) == len(data)
        assert ((found.effects >= 0) & (found.effects <= 1)).all()
        results.append(found)
        described += found.buckets
    for result in results:
        assert type(result).from_dict(result.to_dict()).to_json() == result.to_json()
    for rows in described:
        assert duckdb.from_arrow(data).filter(rows.sql).shape[0] == rows.size


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_table_in_which_no_column_varies(weights):
    table = pa.table({"a": [1] * 20, "b": ["x"] * 20, "w": np.linspace(1, 2, 20) if weights else [1] * 20})
    assert striate.associations(table, weights=weights).columns[:2] == ["a", "b"]
    assert striate.select(table, weights=weights).selected == []
