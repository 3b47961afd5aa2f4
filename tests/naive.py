"""Slow, obvious versions of the subgroup algorithms. Nothing here comes from striate."""

import itertools
import math

import duckdb
import numpy as np

_DUCKDB = duckdb.connect()  # Opening a database takes far longer than a small query.


def rows_of(sql, table):
    """The mask that DuckDB gives for a condition."""
    found = _DUCKDB.cursor().from_arrow(table).select(f"coalesce({sql}, false)").fetchall()
    return np.array([holds for (holds,) in found], bool)


def quality(measure, target, inside, weights=None):
    target = np.asarray(target, float)
    weights = np.ones(len(target)) if weights is None else np.asarray(weights, float)
    rows = len(target)
    if inside.all() or not inside.any():
        return 0.0
    size = rows * weights[inside].sum() / weights.sum()
    mean = np.average(target, weights=weights)
    shift = np.average(target[inside], weights=weights[inside]) - mean
    if measure == "wracc":
        return size / rows * shift
    deviation = math.sqrt(np.average((target - mean) ** 2, weights=weights))
    if deviation < 1e-12:
        return 0.0
    factor = size if measure == "zscore" else size * rows / (rows - size)
    return math.sqrt(factor) * shift / deviation


def partitions(values):
    """Every way to cut a column between its distinct values, as a list of masks."""
    distinct = sorted(set(values))
    for count in range(len(distinct)):
        for cuts in itertools.combinations(distinct[1:], count):
            yield [
                (values >= low) & (values < high)
                for low, high in itertools.pairwise([-math.inf, *cuts, math.inf])
            ]


def mean_quality(measure, target, bins):
    return np.mean([abs(quality(measure, target, inside)) for inside in bins])


def best_mean_quality(measure, target, values, bins=None):
    return max(
        mean_quality(measure, target, masks) for masks in partitions(values) if bins in (None, len(masks))
    )


def intervals(values):
    """Every condition on a numeric column, with NaN for missing."""
    missing = np.isnan(values)
    yield missing
    for low, high in itertools.combinations_with_replacement(np.unique(values[~missing]), 2):
        yield (values >= low) & (values <= high)


def value_sets(labels):
    distinct = sorted(set(labels))
    for count in range(1, len(distinct)):
        for chosen in itertools.combinations(distinct, count):
            yield np.isin(labels, chosen)


def explained_variance(target, masks):
    design = np.column_stack([np.ones(len(target)), *masks])
    return 1 - np.var(target - design @ np.linalg.lstsq(design, target)[0]) / np.var(target)


def jaccard(first, second):
    return (first & second).sum() / (first | second).sum()
