"""Pairs of columns that matter only together, which a beam cannot climb to."""

from math import log

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern, Selector, code_range

MAX_COLUMNS = 2_000
_MAX_ROWS, _MAX_PRODUCTS = 1 << 16, 1 << 32
_MAX_PAIRS, _MAX_STATISTICS = 4, 2
_FALSE_ALARM = 0.002


def paired_quarters(problem: Problem) -> list[Pattern]:
    """The four quarters of each pair whose halves' product clearly tells more than either half."""
    table, root = problem.table, problem.builder.root
    count = len(table.columns)
    if not 2 <= count <= MAX_COLUMNS:
        return []
    cuts, slots, measure = _middles(root.rows, table.offsets), table.slots, problem.measure

    def take(shard: RowBlock, at: Integers) -> tuple[Array, Array]:
        given = measure.statistics_at(shard, at)
        values = given[:, :_MAX_STATISTICS] if given.dtype.kind == "f" else given[:, :1] == np.arange(2)
        return shard.block.codes.take(at, axis=1)[slots] < cuts[:, None].astype(np.uint8), values

    size = min(_MAX_ROWS, _MAX_PRODUCTS // count**2)
    taken = problem.builder.rows.sample(size, table.options.seed, take)
    halves = np.concatenate([own for own, _ in taken], axis=1).astype(np.float32)
    halves -= halves.mean(axis=1, keepdims=True)
    outcomes = np.concatenate([own for _, own in taken]).T.astype(np.float32)
    z: Floats = np.triu(np.max([_interactions(halves, values) for values in outcomes], axis=0), 1)
    firsts, seconds = np.nonzero(z**2 > 2 * log(count**2 / _FALSE_ALARM))
    best = np.argsort(-z[firsts, seconds], kind="stable")[:_MAX_PAIRS]

    def sides(index: int) -> list[Selector]:
        cut, bins = int(cuts[index]), table.columns[index].bins
        return [Selector(index, code_range(0, cut)), Selector(index, code_range(cut, bins))]

    pairs = zip(firsts[best].tolist(), seconds[best].tolist(), strict=True)
    return [(one, other) for first, second in pairs for one in sides(first) for other in sides(second)]


def _middles(rows: Floats, offsets: Integers) -> Integers:
    """For each column, the code that comes closest to cutting its present rows in half."""
    before = np.cumsum(rows) - rows
    middles = (before[offsets[:-1]] + before[offsets[1:] - 1]) / 2
    above = np.searchsorted(before, middles).clip(1)
    nearest = above - (middles - before[above - 1] < before[above] - middles)
    return np.asarray((nearest - offsets[:-1]).clip(1, np.maximum(np.diff(offsets) - 2, 1)))


def _interactions(halves: Array, values: Array) -> Floats:
    """Each product's correlation with the values, in standard errors; 0 where either half's own is larger."""
    values = (values - values.mean()) / max(values.std() * len(values) ** 0.5, 1e-30)
    spreads = np.sqrt(np.einsum("cr,cr->c", halves, halves) / len(values)).clip(0.2)
    alone = np.abs(halves @ values) / spreads
    together = np.abs((halves * values) @ halves.T) / np.outer(spreads, spreads)
    return np.where(together > np.maximum.outer(alone, alone), together, 0)
