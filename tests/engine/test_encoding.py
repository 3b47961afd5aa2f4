import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import striate
from striate.data.labels import to_labels

SHAPES = {
    "normal": lambda random, rows: random.normal(size=rows),
    "long tail": lambda random, rows: random.lognormal(0, 6, rows),
    "mostly zero": lambda random, rows: np.where(random.random(rows) < 0.8, 0, random.lognormal(size=rows)),
    "far from zero": lambda random, rows: 1.7e9 + random.random(rows),
    "integers": lambda random, rows: random.integers(-3000, 3000, rows),
    "huge integers": lambda random, rows: 2**62 + random.integers(0, 10**5, rows),
    "all integers": lambda random, rows: random.integers(-(2**63), 2**63 - 1, rows),
    "with infinities": lambda random, rows: np.append(random.normal(size=rows), [np.inf, -np.inf] * 40),
}


def encoded(values):
    table = striate.read_table({"x": values})
    return table.columns[0], table.blocks.shards[0].codes[0, : len(values)]


@pytest.mark.parametrize("rows", [50, 5_000, 80_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_code_counts_the_edges_at_or_below_the_value(shape, rows):
    values = SHAPES[shape](np.random.default_rng(rows), rows)
    column, codes = encoded(values)
    assert np.array_equal(codes, np.searchsorted(column.edges, values, side="right"))
    assert min(len(np.unique(values)), 200) <= len(np.unique(codes)) == column.bins <= 255


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=60, unique_by=lambda value: value + 0))
def test_few_values_are_all_told_apart(values):
    _, codes = encoded(np.array(values))
    assert np.array_equal(codes, np.argsort(np.argsort(values)))


def test_edges_are_short_and_bins_about_equal():
    column, codes = encoded(np.random.default_rng(0).random(50_000))
    assert np.array_equal(column.edges, column.edges.round(3))
    assert np.bincount(codes).max() < 2.2 * 50_000 / 255


def test_a_frequent_value_has_a_bin_of_its_own():
    random = np.random.default_rng(0)
    values = np.where(random.random(20_000) < 0.3, 0.123, random.normal(size=20_000))
    _, codes = encoded(values)
    assert set(values[codes == codes[values == 0.123][0]]) == {0.123}


@given(
    st.lists(
        st.none()
        | st.text("ab\0é", max_size=3)
        | st.text("xy", min_size=28, max_size=28).map(lambda middle: "p" * 16 + middle + "s" * 8),
        min_size=1,
    ),
    st.integers(0, 9),
)
def test_labels_give_back_their_texts(texts, skipped):
    indices, levels = to_labels(pa.array(["pad"] * skipped + texts).slice(skipped), "x")
    assert [levels[index] for index in indices] == texts
    assert len(levels) == len(set(texts))


def test_rare_labels_share_one_code_and_frequent_ones_do_not():
    labels = [f"often{number}" for number in range(200)] * 20 + [f"seldom{number}" for number in range(500)]
    column, codes = encoded(labels)
    assert column.has_other
    assert len(set(codes[:4000])) == 200
    assert np.count_nonzero(codes == column.bins - 1) == 500 - 54


def test_useless_columns_are_set_aside_and_named():
    table = striate.read_table(
        {"id": list("abcdef"), "same": [1] * 6, "empty": [None] * 6, "lists": [[1]] * 6, "x": range(6)}
    )
    assert table.names == ["x"]
    assert all(f"'{name}'" in " ".join(table.notes) for name in ("id", "same", "empty", "lists"))
