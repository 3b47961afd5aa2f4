import naive_dependence as naive
import numpy as np
import pytest

import striate
from striate.dependence import statistics


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", ["pairwise", "bucket"])
@pytest.mark.parametrize(
    ("measure", "formula"), [("cramers-v", naive.cramers_v), ("mutual-information", naive.information)]
)
@pytest.mark.parametrize("tile", [9, 1400])
def test_all_pairs_equal_the_naive_ones(
    coded_columns, random, monkeypatch, weighted, missing, measure, formula, tile
):
    monkeypatch.setattr(statistics, "_TILE_BUCKETS", tile)
    columns, weights = coded_columns(tile, count=7), random.uniform(1, 1 + 2 * weighted, 300).tolist()
    found = striate.associations(columns | {"w": weights}, weights="w", measure=measure, missing=missing)
    expected = [
        [formula(naive.joint(first, second, weights, missing == "pairwise")) for second in columns.values()]
        for first in columns.values()
    ]
    assert found.matrix == pytest.approx(np.array(expected))


def test_a_long_table_of_many_buckets_is_counted_exactly(random):
    columns = {f"c{index}": random.integers(0, 11, 40_001).tolist() for index in range(9)}
    found = striate.associations(columns, measure="mutual-information")
    for name in columns:
        assert found["c7", name] == pytest.approx(
            naive.information(naive.joint(columns["c7"], columns[name]))
        )


def test_a_copy_has_association_one():
    assert striate.associations({"x": list("aaabbb"), "copy": list("aaabbb")})["x", "copy"] == pytest.approx(
        1
    )


def test_columns_never_filled_together_are_undefined_and_others_computed():
    values = [0, 1] * 10
    found = striate.associations({"a": values + [None] * 20, "b": [None] * 20 + values, "c": values * 2})
    assert found.to_dict()["matrix"] == [[1, None, 1], [None, 1, 1], [1, 1, 1]]
    assert "1 pair" in found.notes[0]


def test_constant_columns_score_zero_and_ids_are_set_aside():
    found = striate.associations({"flat": [1] * 20, "x": [0, 1] * 10, "id": [f"n{row}" for row in range(20)]})
    assert (found.columns, found.matrix.tolist()) == (["flat", "x"], [[0, 0], [0, 1]])
    assert "'flat'" in found.notes[0]
    assert "'id'" in found.notes[1]


def test_nan_and_null_are_both_missing():
    data = {"a": [np.nan, 1.0, 2.0, 1.0, 2.0] * 20, "b": [None, "x", "x", "y", "y"] * 20}
    assert striate.associations(data)["a", "b"] == 0
    assert striate.associations(data, missing="bucket")["a", "b"] > 0.6


def test_the_strongest_pairs_are_those_of_the_matrix(coded_columns):
    found = striate.associations(coded_columns(1, count=12))
    assert [value for *_, value in found.strongest(5)] == sorted(np.triu(found.matrix, 1).flat)[:-6:-1]
    assert found.to_frame().loc["c3", "c5"] == found["c3", "c5"]


def test_too_many_columns_are_refused(monkeypatch, coded_columns):
    monkeypatch.setattr(statistics, "MAX_PAIRED_COLUMNS", 5)
    with pytest.raises(striate.StriateError, match="at most 5 columns"):
        striate.associations(coded_columns(0))
