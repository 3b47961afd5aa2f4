"""Buckets for a column of many values, such as zip codes: the values with a like target go together.

A value's own few rows would make such groups fit noise. So the values are taken to be of a few kinds, and each
is judged by the target that it is expected to have in new rows (empirical Bayes). What the groups tell beyond
that is chance, which every later figure and test allows for.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import chdtrc, xlogy

from striate.arrays import Array, Floats, Integers
from striate.binning.optimal_partition import best_partition, best_priced_partition
from striate.counting.rows import RowBlock, Rows
from striate.data import buffers
from striate.data.column import Column
from striate.data.labels import to_labels
from striate.data.storage import TEMPORAL, Value
from striate.dependence.analysis import Analysis
from striate.dependence.buckets import Partition, code_set
from striate.dependence.shuffles import Shuffles
from striate.runtime.progress import report

_SAMPLE_ROWS, _COLUMNS_AT_ONCE = 1 << 17, 64
_SHUFFLES = 12
_ROWS_A_VALUE = 2  # With fewer on average, too few values repeat.
_CLEAR_Z, _ALPHA = 3, 1e-4
# How many times as much the groups must tell as the frequent labels, or as the best intervals of numbers.
_BETTER_THAN_LABELS, _BETTER_THAN_INTERVALS = 1.05, 1.5
_WORTH_A_GROUP = 0.01  # Of all that the values tell.
_STEPS = 64  # Values are sorted into about so many steps, which are then joined.
_PRIOR_ROWS, _MAX_ROUNDS = 3, 200


class ValueGroups(NamedTuple):
    """Each value's group. `g` is their G with the target, of which `fitted_dof` comes from choosing them for it."""

    groups: Integers
    g: float
    fitted_dof: float


def grouped_for(shuffles: Shuffles) -> Analysis:
    """With new default buckets for the columns whose values tell clearly more than their present buckets."""
    analysis, sample = shuffles.analysis, _Sample(shuffles)
    edited, table = {edit["column"] for edit in analysis.edits}, analysis.table
    crowded = [
        index
        for index, partition in enumerate(analysis.partitions)
        if _pools_labels(partition, table.rows, analysis.max_buckets)
        and index != shuffles.target
        and partition.column.name not in edited
        and not shuffles.is_design(index)
    ]
    partitions, defaults, recoded = list(analysis.partitions), list(analysis.defaults), []
    for index, codes, values, levels in sample.columns(crowded):
        column = table.columns[index]
        if found := sample.better_grouping(partitions[index], codes, values):
            partitions[index] = defaults[index] = new = _partition(column, found, values, levels)
            recoded += [new.column] if new.column is not column else []
    if all(new is old for new, old in zip(partitions, analysis.partitions, strict=True)):
        return analysis
    table = table.recoded(recoded) if recoded else table
    return replace(analysis, table=table, partitions=tuple(partitions), defaults=tuple(defaults))


def _pools_labels(partition: Partition, rows: int, max_buckets: int) -> bool:
    """Whether several values share a bucket, and may be labels. Whole numbers may, if intervals cannot follow them."""
    column = partition.column
    if len(partition.groups) == column.bins or column.bins * _ROWS_A_VALUE > rows or column.derivation:
        return False
    if column.kind != "numeric" or column.type.declared or column.type.storage in TEMPORAL:
        return column.kind == "nominal"
    known = column.middles if column.distinct is None else column.distinct
    return known is not None and column.bins > 2 * max_buckets and bool((known == known.round()).all())


def _partition(column: Column, found: ValueGroups, values: Integers, levels: Sequence[Value]) -> Partition:
    members = [found.groups == group for group in range(found.groups.max() + 1)]
    if not (column.has_other or column.type.has_edges):
        return Partition(column, tuple(map(code_set, members)), fitted_dof=found.fitted_dof)
    # The largest group needs no list, and takes the values that are new.
    del members[np.bincount(found.groups[values[values >= 0]]).argmax()]
    column = column.grouped([[levels[value] for value in np.flatnonzero(own).tolist()] for own in members])
    return Partition(column, tuple(1 << code for code in range(column.bins)), fitted_dof=found.fitted_dof)


class _Sample:
    """The active rows, or a sample of many."""

    def __init__(self, shuffles: Shuffles) -> None:
        self._shuffles, self._table = shuffles, shuffles.analysis.table
        self._is_ordered = self._table.columns[shuffles.target].is_ordered

    def columns(self, indices: Sequence[int]) -> Iterator[tuple[int, Integers, Integers, Sequence[Value]]]:
        """For each column whose values repeat: the rows' codes, and their values as indices into sorted levels.

        A missing value is -1.
        """
        for done, batch in enumerate(batched(indices, _COLUMNS_AT_ONCE, strict=False)):
            report("Grouping values", done * _COLUMNS_AT_ONCE, len(indices))
            columns = [self._table.columns[index] for index in batch]
            names = [
                own.name for own in columns if own.distinct is None and (own.has_other or own.is_ordered)
            ]
            all_codes, read = self._read(self._table.slots[list(batch)], names)
            for index, column, codes in zip(batch, columns, all_codes, strict=True):
                if column.name not in names:
                    levels = column.levels if column.distinct is None else column.distinct.tolist()
                    if not (column.type.has_edges and column.type.storage == "text"):
                        yield index, codes, np.where(codes < column.bins, codes, -1), levels
                elif pc.count_distinct(read[column.name]).as_py() * _ROWS_A_VALUE <= len(codes):
                    labels = to_labels(read[column.name], column.name)
                    levels = sorted(level for level in labels.levels if level is not None)
                    numbers = {level: number for number, level in enumerate(levels)}
                    values = labels.translate(np.array([numbers.get(level, -1) for level in labels.levels]))
                    yield index, codes, values, levels

    def better_grouping(self, partition: Partition, codes: Integers, values: Integers) -> ValueGroups | None:
        column, is_ordered = partition.column, self._is_ordered
        max_groups = self._shuffles.analysis.max_buckets
        counts = self._counts(values, self._targets, column.bins)
        bins = self._counts(np.where(values < 0, -1, codes), self._targets, column.bins)
        present = _totals(bins, partition.lookup[: column.bins])
        factor = _BETTER_THAN_INTERVALS if column.is_ordered else _BETTER_THAN_LABELS
        (chi2, dof), (told, told_dof) = _chi2(counts, is_ordered), _chi2(present, is_ordered)
        if chi2 - dof - factor * max(told - told_dof, 0) <= _CLEAR_Z * math.sqrt(2 * dof):
            return None
        # Rows that belong together tell less, as if they were fewer.
        chances = [_chi2(self._counts(values, own, 0), is_ordered)[0] for own in self._shuffled_targets]
        effect = max(np.mean(chances) / dof, 1.0) if chances else 1.0
        if chances and chi2 <= effect * dof + _CLEAR_Z * max(np.std(chances), effect * math.sqrt(2 * dof)):
            return None
        if not (found := group_values(counts / effect, is_ordered, max_groups)):
            return None
        if column.is_ordered:
            bounds = best_partition(_run_scores(bins), max_groups)
            present = np.add.reduceat(bins, bounds[:-1])
        if effect * (found.g - found.fitted_dof) <= factor * (_g(present) - _dof(present)):
            return None
        return found._replace(fitted_dof=found.fitted_dof * effect)

    def _read(self, slots: Integers, names: Sequence[str]) -> tuple[Integers, dict[str, pa.ChunkedArray]]:
        def take(shard: RowBlock, at: Integers) -> tuple[Array, list[pa.Array]]:
            read = shard.block.read(names).columns if names else []
            plain = (buffers.whole(buffers.without_views(buffers.plain(own))) for own in read)
            return shard.block.codes[slots[:, None], at], [
                own.take(buffers.from_numbers(at)) for own in plain
            ]

        codes, parts = zip(
            *self._shuffles.rows.sample(_SAMPLE_ROWS, self._table.options.seed, take), strict=True
        )
        read = {name: pa.chunked_array(own) for name, *own in zip(names, *parts, strict=True)}
        return np.concatenate(codes, axis=1).astype(np.int64), read

    def _buckets(self, rows: Rows) -> Integers:
        taken = rows.sample(_SAMPLE_ROWS, self._table.options.seed, lambda shard, at: shard.outcomes[at, 0])
        return np.searchsorted(self._shuffles.ranks, np.concatenate(taken))

    @cached_property
    def _targets(self) -> Integers:
        return self._buckets(self._shuffles.rows)

    @cached_property
    def _shuffled_targets(self) -> list[Integers]:
        return [
            self._buckets(rows) for rows in islice(self._shuffles.shuffled(self._shuffles.design), _SHUFFLES)
        ]

    @cached_property
    def _weights(self) -> Floats | None:
        if not self._table.weighted:
            return None
        taken = self._shuffles.rows.sample(_SAMPLE_ROWS, self._table.options.seed, RowBlock.weights_at)
        return np.concatenate(taken) * self._shuffles.analysis.unit

    def _counts(self, values: Integers, targets: Integers, min_values: int) -> Floats:
        """(values, target's buckets)."""
        width, height = len(self._shuffles.ranks), max(int(values.max(initial=0)) + 1, min_values)
        counts = np.bincount((values + 1) * width + targets, self._weights, (height + 1) * width)
        return counts.reshape(-1, width)[1:].astype(float)


def group_values(counts: Floats, is_ordered: bool, max_groups: int) -> ValueGroups | None:
    """From (values, target's buckets) counts. None unless the values clearly are of several kinds."""
    counts = counts[:, counts.any(axis=0)]
    sizes, shares = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
    shrunk = (counts + _PRIOR_ROWS * shares) / (sizes + _PRIOR_ROWS)
    start = _joined(counts, _steps(shrunk, shares, is_ordered), max(max_groups, len(shares)), 0)
    expected, evidence = _expected_shares(counts, start)
    likely = sizes * expected
    price = max((len(shares) + math.log1p(counts.sum())) / 2, _WORTH_A_GROUP * _g(likely) / 2)
    groups = _joined(likely, _steps(expected, shares, is_ordered), max_groups, price)
    if not groups.any() or chdtrc(groups.max() * len(shares), max(evidence, 0)) > _ALPHA:
        return None
    g = _g(_totals(counts, groups))
    return ValueGroups(groups, g, max(g - _g(_totals(likely, groups)), 0.0))


def _expected_shares(counts: Floats, start: Integers) -> tuple[Floats, float]:
    """Each value's distribution of the target, under a mixture of kinds that is fitted by EM from those groups.

    Also twice the mixture's log-likelihood ratio against a single kind.
    """
    # Rare values mostly have the same counts as many others.
    counts, inverse, repeats = np.unique(counts, axis=0, return_inverse=True, return_counts=True)
    members = np.zeros((len(counts), start.max() + 1))
    np.add.at(members, (inverse, start), 1)
    reached = -np.inf
    for _ in range(_MAX_ROUNDS):
        kinds = members.T @ counts + 1e-6
        kinds /= kinds.sum(axis=1, keepdims=True)
        logs = counts @ np.log(kinds).T + np.log(members.sum(axis=0) / repeats.sum() + 1e-300)
        peaks = logs.max(axis=1, keepdims=True)
        chances = np.exp(logs - peaks)
        totals = chances.sum(axis=1, keepdims=True)
        members = chances * (repeats[:, None] / totals)
        before, reached = reached, float(repeats @ (peaks + np.log(totals))[:, 0])
        if reached - before < 1e-3:
            break
    return (chances / totals @ kinds)[inverse], 2 * (reached - float(_log_likelihood(repeats @ counts)))


def _steps(own: Floats, shares: Floats, is_ordered: bool) -> Floats:
    """A whole number for each value's shares: by the mean rank, or by the class that marks it and how strongly."""
    if is_ordered or len(shares) == 2:
        ranks = own @ (shares.cumsum() - shares / 2)
        return np.asarray(((ranks - ranks.min()) / max(np.ptp(ranks), 1e-9) * _STEPS).round())
    marked = xlogy(own, own / shares).argmax(axis=1)
    excess = (own - shares)[np.arange(len(own)), marked] / np.maximum(1 - shares[marked], 1e-9)
    return np.asarray(((marked + np.sqrt(excess.clip(0)) * 0.8) * max(_STEPS / len(shares), 5)).round())


def _joined(counts: Floats, steps: Floats, max_groups: int, price: float) -> Integers:
    """The runs of steps that tell most of the target, if each run has that price in log-likelihood."""
    numbers = np.unique(steps, return_inverse=True)[1]
    scores = _run_scores(_totals(counts, numbers))
    bounds = best_priced_partition(scores, float(price)).tolist()
    if len(bounds) > max_groups + 1:
        bounds = best_partition(scores, max_groups)
    return np.asarray(np.searchsorted(bounds, numbers, "right") - 1)


def _run_scores(counts: Floats) -> Floats:
    before = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])
    scores = np.full((len(before), len(before)), -np.inf)
    starts, stops = np.triu_indices(len(before), 1)
    scores[starts, stops] = _log_likelihood(np.maximum(before[stops] - before[starts], 0))
    return scores


def _chi2(counts: Floats, is_ordered: bool) -> tuple[float, int]:
    """With its degrees of freedom: Pearson's, or for an ordered target that of its mean ranks."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 0.0, 1
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    if not is_ordered:
        return float(np.square(counts) @ (1 / shares) @ (1 / sizes) - sizes.sum()), _dof(counts)
    ranks = shares.cumsum() - shares / 2 - 0.5
    return float(np.square(counts @ ranks) @ (1 / sizes) / (shares @ ranks**2)), len(sizes) - 1


def _g(counts: Floats) -> float:
    return float(2 * (_log_likelihood(counts).sum() - _log_likelihood(counts.sum(axis=0))))


def _dof(counts: Floats) -> int:
    return int((counts.any(axis=1).sum() - 1) * (counts.any(axis=0).sum() - 1))


def _totals(counts: Floats, groups: Array) -> Floats:
    return np.stack([np.bincount(groups, own) for own in counts.T], axis=1)


def _log_likelihood(counts: Floats) -> Floats:
    """Of counts, on the last axis, under their own shares."""
    rows = counts.sum(axis=-1)
    return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(rows, rows))
