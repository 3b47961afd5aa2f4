"""The limits that docs/limits.md states. Past one, the refusal comes before the work."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import striate
from striate import StriateError, loading
from striate.data import preparing

STATED = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")


def check_stated(topic, limit):
    assert re.search(rf"^\|[^|]*{topic}[^|]*\| {limit}\b", STATED, re.MULTILINE)


@pytest.mark.parametrize(
    ("verb", "option", "limit", "more"),
    [
        (striate.find, "depth", 20, {}),
        (striate.find, "width", 10_000, {}),
        (striate.find, "top", 100, {}),
        (striate.find, "top", 10_000, {"ranking": "quality"}),
        (striate.find, "threads", 1024, {}),
        (striate.discretize, "bins", 255, {}),
        (striate.discretize, "micro_bins", 255, {}),
        (striate.select, "buckets", 64, {}),
    ],
)
def test_an_option_works_at_its_limit_and_is_refused_past_it(verb, option, limit, more):
    check_stated(f"`{option}`", f"{limit:,}")
    assert verb({"x": np.arange(20), "y": np.arange(20) > 9}, "y", **{option: limit}, **more).rows == 20
    with pytest.raises(StriateError, match=f"`{option}` must be .* to {limit:,}"):
        verb("a file that is never opened.csv", "y", **{option: limit + 1}, **more)


def wide(columns):
    return pa.Table.from_arrays([pa.array([0, 1, 1])] * columns, [f"x{index}" for index in range(columns)])


def test_too_many_columns_are_refused_before_any_is_encoded(monkeypatch):
    check_stated("Columns in use", "100,000")
    table = wide(100_001)
    assert len(striate.read_table(table, columns=["x0"]).columns) == 1
    monkeypatch.delattr(preparing, "encode")
    with pytest.raises(StriateError, match=r"limit is 100,000\. Choose some with `columns`"):
        striate.read_table(table)


def test_too_many_classes():
    check_stated("Classes", "5,000")
    labels = [f"class {row}" for row in range(5001)] * 2
    with pytest.raises(StriateError, match="limit is 5,000"):
        striate.find({"x": np.arange(len(labels)), "y": labels}, "y")


def test_too_many_levels():
    check_stated("Levels of an ordinal", "255")
    levels = [f"level {row}" for row in range(256)]
    with pytest.raises(StriateError, match="more than 255 values"):
        striate.read_table({"x": levels * 2}, types={"x": levels})


def test_too_large_a_saved_file_is_refused_unread(tmp_path):
    check_stated("A saved result", "2 GB")
    with (tmp_path / "saved.json").open("wb") as file:
        file.truncate(loading.MAX_SAVED_BYTES + 1)  # Sparse, so it takes no room.
    with pytest.raises(StriateError, match="limit of 2 GB"):
        striate.load_result(tmp_path / "saved.json")
