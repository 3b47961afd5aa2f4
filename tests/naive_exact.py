"""Every rule on a small table of codes, tried one by one. Imports nothing from striate."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np


class Codes(NamedTuple):
    """Codes run from 0 to `bins` - 1, and `bins` means missing. With `has_other`, the last is never listed."""

    codes: np.ndarray
    bins: int
    is_ordered: bool
    has_other: bool = False


def conditions(column, max_values):
    """Each condition as the set of codes that it lets by."""
    present = frozenset(range(column.bins))
    found = {present, frozenset([column.bins])}
    if column.is_ordered:
        return found | {frozenset(range(*ends)) for ends in combinations(range(column.bins + 1), 2)}
    listable = range(column.bins - column.has_other)
    for size in range(1, (max_values or column.bins) + 1):
        for listed in map(frozenset, combinations(listable, size)):
            found |= {listed, present - listed}
    return found


def row_sets(columns, depth, max_values):
    """The distinct sets of rows that rules select, as a (sets, rows) mask."""
    masks = [
        [np.isin(column.codes, list(codes)) for codes in conditions(column, max_values)] for column in columns
    ]
    found = {}
    for size in range(1, depth + 1):
        for chosen in combinations(masks, size):
            for parts in product(*chosen):
                mask = np.logical_and.reduce(parts)
                found[mask.tobytes()] = mask
    return np.array(list(found.values()))


def qualities(masks, values, weights, measure, deviation):
    share = masks @ weights / weights.sum()
    shift = masks @ (weights * values) / (masks @ weights) - np.average(values, weights=weights)
    if measure == "wracc":
        return share * shift
    size = share * len(values)
    return np.sqrt(size if measure == "zscore" else size / (1 - share)) * shift / deviation


def best_merits(masks, merit_of, min_rows):
    """The merits of all sets that are large enough and deviate as asked, best first."""
    sizes = masks.sum(axis=1)
    merits = merit_of(masks[(sizes >= min_rows) & (sizes < masks.shape[1])])
    return np.sort(merits[merits > 1e-10])[::-1]


def best_rectangle(columns, scores, min_rows):
    """The highest sum of scores over the root of their count, among all runs of codes on two columns."""
    best = 0.0
    for pair in combinations(columns, 2):
        sizes = [codes.max() + 1 for codes in pair]
        left, right = (
            np.array(
                [
                    [start <= code < stop for code in range(size)]
                    for start, stop in combinations(range(size + 1), 2)
                ],
                float,
            )
            for size in sizes
        )
        rows, sums = (
            left @ np.histogram2d(*pair, sizes, weights=weights)[0] @ right.T for weights in (None, scores)
        )
        best = max(best, (sums[rows >= min_rows] / np.sqrt(rows[rows >= min_rows])).max())
    return best
