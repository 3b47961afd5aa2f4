from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import striate
from striate.counting.contingency import BucketMap, cross_all
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.kernels import bundles_of
from striate.counting.rows import Rows
from striate.rules.selectors import Selector
from striate.runtime.progress import reporting_to
from striate.runtime.threads import using_threads


def random_patterns(random, table, count):
    def selector(index):
        members = random.random(table.columns[index].bins + 1) < 0.8
        return Selector(int(index), sum(1 << int(code) for code in np.flatnonzero(members)))

    return [
        tuple(map(selector, sorted(random.choice(len(table.columns), 2, replace=False))))
        for _ in range(count)
    ]


def mask_of(pattern, codes):
    return np.all(
        [[selector.codes >> code & 1 for code in codes[selector.column].tolist()] for selector in pattern],
        axis=0,
    )


def random_table(random, rows, columns, weighted):
    data = {f"c{index}": random.integers(0, random.choice([2, 3, 9, 1000]), rows) for index in range(columns)}
    data["gappy"] = np.where(random.random(rows) < 0.3, np.nan, random.integers(0, 2, rows))
    table = striate.read_table(
        data | {"w": random.uniform(0.1, 1, rows) if weighted else np.ones(rows)}, weights="w"
    )
    [block] = table.blocks.shards
    return table, block.codes[table.slots, :rows], block.weights if weighted else np.ones(rows)


@given(
    st.integers(0, 10**6),
    st.sampled_from([(70, 40), (8_000, 9)]),
    st.sampled_from([1, 3, 40]),
    st.booleans(),
    st.booleans(),
)
def test_sums_equal_a_recount(seed, shape, width, weighted, as_labels):
    random = np.random.default_rng(seed)
    table, codes, weights = random_table(random, *shape, weighted)
    labels = random.integers(0, width, (table.rows, 1))
    values = np.eye(width)[labels[:, 0]] if as_labels else random.uniform(-1, 1, (table.rows, width))
    builder = HistogramBuilder.of(
        Rows.of(table), Statistics(np.ones(width), lambda shard: labels if as_labels else values)
    )
    terms = np.column_stack([np.ones(table.rows), weights, weights[:, None] * values])

    def figures(sums):
        return np.column_stack([sums.rows, sums.weight, sums.statistics])

    if not as_labels:
        assert np.array_equal(builder.extremes()[:, 0], [values.min(axis=0), values.max(axis=0)])
    for _ in range(2):  # The second batch starts from the histograms of the first.
        patterns = random_patterns(random, table, 4)
        [(_, histograms)] = builder.histograms(patterns)
        totals, moments = builder.totals(patterns), builder.moments(patterns)
        for index, pattern in enumerate(patterns):
            inside = mask_of(pattern, codes)
            expected = np.zeros((table.offsets[-1], 2 + width))
            np.add.at(expected, (codes.T + table.offsets[:-1])[inside], terms[inside, None])
            assert np.allclose(figures(histograms[index]), expected, atol=1e-7)
            assert np.allclose(figures(totals)[index], terms[inside].sum(axis=0), atol=1e-7)
            assert np.allclose(moments.squares[index, 0], weights[inside] @ values[inside] ** 2, atol=1e-7)


@pytest.mark.parametrize("shape", [(60_000, 12), (3_000, 700)])
def test_threads_and_batches_change_no_bit(shape):
    random = np.random.default_rng(0)
    table, _, _ = random_table(random, *shape, weighted=True)
    values, patterns = random.uniform(-1, 1, (table.rows, 1)), random_patterns(random, table, 6)

    def counted(threads, batches):
        builder = HistogramBuilder.of(Rows.of(table), Statistics(np.ones(1), lambda shard: values))
        with using_threads(threads):
            return np.concatenate([sums.lanes for batch in batches for _, sums in builder.histograms(batch)])

    alone = counted(1, [[pattern] for pattern in patterns])
    assert np.array_equal(alone, counted(2, [patterns]))
    assert np.array_equal(alone, counted(7, [patterns]))


def test_long_tables_are_bundled_and_short_ones_are_not():
    """So the recount above meets both layouts."""
    random = np.random.default_rng(0)
    assert bundles_of(random_table(random, 70, 40, weighted=False)[0]).is_plain
    assert not bundles_of(random_table(random, 8_000, 9, weighted=False)[0]).is_plain


@pytest.mark.parametrize(("width", "weighted"), [(1, False), (1, True), (3, False)])
def test_moments_of_cells_equal_a_recount_on_any_threads(width, weighted):
    random = np.random.default_rng(2)
    table, codes, weights = random_table(random, 100_001, 3, weighted)
    values, cells = random.uniform(-1, 1, (table.rows, width)), random.integers(0, 5, table.rows, np.uint16)
    rows, patterns = Rows.of(table).map(partial(replace, cells=cells)), random_patterns(random, table, 6)

    def counted(threads):
        with using_threads(threads):
            moments = HistogramBuilder.of(rows, Statistics(np.ones(width), lambda shard: values)).moments(
                patterns, 5
            )
        return np.dstack([moments.weight, moments.sums, moments.squares])

    terms = weights[:, None] * np.column_stack([np.ones(table.rows), values, values**2])
    masks = [mask_of(pattern, codes) for pattern in patterns]
    expected = [[terms[inside & (cells == cell)].sum(axis=0) for cell in range(5)] for inside in masks]
    assert np.allclose(counted(1), expected, atol=1e-6)
    assert np.array_equal(counted(1), counted(3))


@given(st.integers(0, 10**6), st.sampled_from([1, 70, 40_000]))
def test_all_pairs_equal_a_recount(seed, rows):
    random = np.random.default_rng(seed)
    table, codes, _ = random_table(random, rows + 9, 4, weighted=False)
    active, bins = random.random(table.rows) < random.choice([0, 0.1, 1]), BucketMap.of_bins(table)
    counted, indices = Rows.of(table).map(lambda shard: shard.keeping(active)), codes.T + bins.offsets[:-1]
    expected = np.zeros((bins.offsets[-1],) * 2, int)
    np.add.at(expected, (indices[active, :, None], indices[active, None, :]), 1)
    with using_threads(2):
        assert np.array_equal(cross_all(counted, bins, bins), expected)
        split = bins.offsets[1]
        assert np.array_equal(cross_all(counted, bins[:1], bins[1:]), expected[:split, split:])


def test_a_count_of_all_pairs_can_be_stopped_midway():
    table, _, _ = random_table(np.random.default_rng(3), 100_000, 3, weighted=False)
    bins, reports = BucketMap.of_bins(table)[[-1]], []

    def stop_at_second(*report):
        reports.append(report)
        if len(reports) == 2:
            raise InterruptedError

    with reporting_to(stop_at_second), pytest.raises(InterruptedError):
        cross_all(Rows.of(table), bins, bins)


def test_fingerprints_are_equal_exactly_for_equal_rows():
    random = np.random.default_rng(1)
    table, codes, _ = random_table(random, 30, 3, weighted=False)
    patterns = random_patterns(random, table, 200)
    row_sets = [mask_of(pattern, codes).tobytes() for pattern in patterns]
    fingerprints = Rows.of(table).fingerprints(patterns)
    assert (
        len(set(row_sets))
        == len(set(fingerprints))
        == len(set(zip(row_sets, fingerprints, strict=True)))
        < 200
    )


@pytest.mark.parametrize("classes", [5, 60])
def test_shifted_labels_equal_a_recount(classes):
    random = np.random.default_rng(3)
    table, codes, _ = random_table(random, 8_000, 6, weighted=False)
    labels, cells = (
        random.integers(0, classes, (table.rows, 1), np.int32),
        random.integers(0, 4, table.rows, np.uint16),
    )
    shifts, patterns = random.uniform(-1, 1, (4, classes)), [(), *random_patterns(random, table, 3)]
    rows = Rows.of(table).map(partial(replace, cells=cells))
    builder = HistogramBuilder.of(rows, Statistics(np.ones(classes), lambda shard: labels)).shifted(shifts)
    [(_, histograms)] = builder.histograms(patterns)
    terms = (labels == np.arange(classes)) + shifts[cells]
    for pattern, counted in zip(patterns, histograms.statistics, strict=True):
        inside, expected = np.ones(table.rows, bool) & mask_of(pattern, codes), np.zeros(counted.shape)
        np.add.at(expected, (codes.T + table.offsets[:-1])[inside], terms[inside, None])
        assert np.allclose(counted, expected, atol=1e-7)
