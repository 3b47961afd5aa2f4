"""Small and odd inputs to `discretize`, for every binning where it matters."""

import io
import json
from datetime import date, timedelta

import naive
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import striate
from striate.binning.methods import METHODS

HALVES = [0] * 10 + [1] * 10


def texts(column):
    return [bin.text for bin in column.bins]


def assert_tiles(binning, table):
    """Every row is in exactly one bin of each column, by mask, by SQL and by number."""
    for column, numbers in zip(binning, binning.bin_numbers(table).T, strict=True):
        assert sum(bin.size for bin in column.bins) == table.num_rows
        for number, bin in enumerate(column.bins):
            mask = bin.rule.mask(table)
            assert mask.sum() == bin.size > 0
            assert (mask == naive.rows_of(bin.sql, table)).all()
            assert (mask == (numbers == number)).all()


@pytest.mark.parametrize("binning", METHODS)
@pytest.mark.parametrize("target", ["flag", "kind", "number"])
def test_every_row_is_in_one_bin(binning, target):
    random, rows = np.random.default_rng(0), np.arange(60)
    table = pa.table(
        {
            "close": [500, 500, 501, 502] * 15,
            "nan": np.where(rows % 5, rows, np.nan),
            "null": pa.array(rows, mask=rows % 4 == 0),
            "one value": pa.array([3.5] * 60, mask=rows < 20),
            "infinite": np.append(random.normal(size=57), [np.inf, np.inf, -np.inf]),
            "only infinite": np.where(rows % 3, np.inf, -np.inf),
            "huge": random.normal(size=60) * 1e300,
            'O\'Neil [a] "b"': rows // 7,
            "day": [date(2024, 1, 1) + timedelta(days=int(row)) for row in rows],
            "grade": pd.Categorical.from_codes(rows // 20, ["low", "mid", "high", "top"], ordered=True),
            "flag": rows >= 25,
            "kind": np.array(list("abc"))[rows // 20],
            "number": rows + random.normal(size=60),
        }
    )
    if (binning, target) in {("mdl", "number"), ("roc", "number"), ("roc", "kind")}:
        with pytest.raises(striate.StriateError, match="does not fit"):
            striate.discretize(table, target, binning=binning)
        return
    found = striate.discretize(table, target, binning=binning)
    assert len(found) >= 10
    assert_tiles(found, table)
    assert striate.Binning.from_dict(json.loads(found.to_json())).to_dict() == found.to_dict()
    if binning == "flexi":
        found.plot().savefig(io.BytesIO(), dpi=20)


def test_thresholds_have_all_their_digits():
    x = np.linspace(0.0101, 0.012, 20)
    column = striate.discretize({"x": x, "y": HALVES}, "y")["x"]
    assert ((x >= float(column.labels[1].removeprefix("x >= "))) == HALVES).all()


def test_a_frequent_value_is_a_bin_of_its_own():
    column = striate.discretize(
        {"x": [5] * 17 + [6, 7, 8], "y": HALVES}, "y", binning="equal-frequency", bins=4
    )["x"]
    assert [bin.size for bin in column.bins] == [17, 1, 1, 1]


def test_three_values_give_three_bins():
    table = {"x": np.repeat([0, 1, 2], 10), "y": [*[0] * 10, *[0, 1] * 5, *[1] * 10]}
    assert [bin.mean for bin in striate.discretize(table, "y", bins=3)["x"].bins] == [0, 0.5, 1]


@pytest.mark.parametrize("binning", ["flexi", "flexi-total", "mdl", "roc", "best-interval"])
def test_a_step(binning):
    column = striate.discretize({"x": range(20), "y": HALVES}, "y", binning=binning)["x"]
    assert [(bin.text, bin.mean) for bin in column.bins] == [("x < 10", 0), ("x >= 10", 1)]


def test_a_step_in_dates():
    days = [date(2024, 3, day) for day in range(1, 21)]
    assert texts(striate.discretize({"day": days, "y": HALVES}, "y")["day"])[1] == "day >= 2024-03-11"


@pytest.mark.parametrize("measure", ["wracc", "kl", "hellinger", "quadratic"])
def test_a_step_beside_informative_missing_values(measure):
    random = np.random.default_rng(0)
    x, is_missing = random.integers(0, 100, 5_000), random.random(5_000) < 0.3
    y = random.random(5_000) < np.where(is_missing, 0.95, np.where(x >= 60, 0.5, 0.05))
    column = striate.discretize({"x": pa.array(x, mask=is_missing), "y": y}, "y", measure=measure)["x"]
    assert texts(column) == ["x < 60", "x >= 60", "x is missing"]


def test_missing_exactly_where_the_target_is_positive():
    column = striate.discretize({"x": [*range(10), *[None] * 10], "y": HALVES}, "y")["x"]
    assert [(bin.text, bin.mean) for bin in column.bins] == [("x is not missing", 0), ("x is missing", 1)]


def test_what_is_left_out_is_named():
    table = {
        "x": range(43),
        "same": [1] * 43,
        "id": [f"r{row}" for row in range(43)],
        "c": list("ab") * 21 + ["a"],
    }
    found = striate.discretize(table | {"y": HALVES * 2 + [None] * 3}, "y")
    assert (found.rows, [column.name for column in found]) == (40, ["x"])
    for mention in ("3 rows with no target", "'same'", "'id'", "'c'"):
        assert mention in " ".join(found.notes)


@pytest.mark.parametrize("binning", METHODS)
def test_weights_are_relative(binning):
    frame = striate.demo_table(600).to_pandas().assign(w=lambda frame: 1 + frame.index % 3)

    def labels(frame, **options):
        return [column.labels for column in striate.discretize(frame, "churned", binning=binning, **options)]

    assert labels(frame.assign(w=0.01), weights="w") == labels(frame.drop(columns="w"))
    assert labels(frame.assign(w=frame.w / 64), weights="w") == labels(frame, weights="w")
    with pytest.raises(striate.StriateError, match="negative"):
        labels(frame.assign(w=frame.w - 2), weights="w")


def test_pandas_types_and_numbers_as_names():
    frame = pd.DataFrame(
        {
            0: pd.array([None, *range(19)], "Int64"),
            1: pd.Categorical(
                ["small"] * 10 + ["large", "huge"] * 5, ["small", "large", "huge"], ordered=True
            ),
            2: pd.array(list("ab") * 10, "string"),
            3: pd.Series([None, *range(19)], dtype=object),
            4: HALVES,
        }
    )
    found = striate.discretize(frame, 4)
    assert texts(found[0]) == ["0 < 9", "0 >= 9", "0 is missing"]
    assert texts(found[1]) == ["1 = small", "1 >= large"]
    assert [column.name for column in found] == ["0", "1", "3"]
    assert list(found.transform(frame)[1].cat.codes) == HALVES


def test_class_codes_are_not_averaged():
    x = np.arange(700) // 100
    found = striate.discretize(
        {"x": x, "y": np.where(x < 3, 4, np.array([1, 2, 3, 5, 6, 7])[np.arange(700) % 6])}, "y"
    )
    assert (found.target_info.measure, texts(found["x"])) == ("kl", ["x < 3", "x >= 3"])


def test_a_stray_value_in_the_target_does_not_move_the_cut():
    random = np.random.default_rng(0)
    x = random.integers(0, 100, 2_000)
    y = random.normal(size=2_000) + 3 * (x >= 40)
    y[np.argmax(x == 90)] = 9999
    for measure in ("contrast", "quadratic"):
        assert texts(striate.discretize({"x": x, "y": y}, "y", measure=measure)["x"]) == ["x < 40", "x >= 40"]


def test_nothing_to_bin_and_misspelt_names():
    table = {"colour": list("ab") * 10, "churn": HALVES}
    found = striate.discretize(table, "churn")
    assert "no numeric, date or ordinal column" in str(found)
    assert found.bin_numbers(table).shape == (20, 0)
    assert found.transform(table).to_pydict() == table
    assert "no column" in found.plot().get_suptitle()
    with pytest.raises(striate.StriateError, match="Did you mean 'churn'"):
        striate.discretize(table, "chrun")
