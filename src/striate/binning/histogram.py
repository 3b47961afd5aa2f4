"""One column's histogram within one subgroup: the input of every binning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from striate.arrays import Codes, Floats, Integers
from striate.binning.optimal_partition import even_bounds
from striate.counting.rows import sampled
from striate.counting.sums import Sums
from striate.data.column import CODE_COUNT, Column
from striate.data.storage import TEMPORAL
from striate.measures.measure import Runs
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern

_MICROSECONDS_PER_DAY = 86_400_000_000
_SAMPLE_ROWS = 8_192


def finite_range(column: Column) -> tuple[float, float]:
    """The minimum and the maximum; instead of an infinite one, the nearest edge."""
    low, high = column.extremes
    inner = column.edges if len(column.edges) else np.zeros(1)
    minimum = low if np.isfinite(low) else min(inner[0].item(), high)
    maximum = high if np.isfinite(high) else max(inner[-1].item(), low)
    return minimum, maximum


def value_step(column: Column) -> int:
    """The step between possible values, or 0."""
    storage = column.type.storage
    return (
        _MICROSECONDS_PER_DAY
        if storage == "date"
        else int(storage in TEMPORAL or column.edges.dtype.kind == "i")
    )


@lru_cache(maxsize=256)
def positions(column: Column) -> Floats:
    """Where each micro bin starts, and where the last one ends. An ordinal column's levels are 1 wide."""
    if not column.type.has_edges:
        return np.arange(column.bins + 1.0)
    low, high = finite_range(column)
    starts = np.concatenate([[low], column.edges]).astype(float)
    gaps = np.diff(starts)
    return np.append(starts, high + (gaps[gaps > 0].min() if gaps.any() else 1.0))


@dataclass(frozen=True)
class Scope:
    """The rows that are being binned: a whole table, or a subgroup of it.

    `histogram` covers all columns. What only some binnings need is counted on first use, once for all columns.
    """

    problem: Problem
    pattern: Pattern
    histogram: Sums

    def present(self, histogram: Sums, index: int) -> Sums:
        """One column's part of a histogram of all columns, without the missing bin."""
        offsets = self.problem.table.offsets
        return histogram[offsets[index] : offsets[index + 1] - 1]

    @cached_property
    def classes(self) -> Sums:
        """The histogram of the target's classes, whatever the measure sums."""
        [(_, histograms)] = self.problem.class_builder.histograms([self.pattern])
        return histograms[0]

    @cached_property
    def sample(self) -> tuple[Codes, Floats]:
        """The (columns, rows) codes and the weights of up to about _SAMPLE_ROWS of the rows."""
        rows, table = self.problem.builder.rows, self.problem.table
        packed = rows.pack([self.pattern])
        inside = rows.map(lambda shard: replace(shard, active=shard.select(packed)[0]))
        [block] = sampled(inside, _SAMPLE_ROWS, table.options.seed).shards.reduce(lambda shard: [shard.block])
        weights = block.weights if table.weighted else np.ones(block.rows)
        return block.codes[table.slots, : block.rows], weights

    @cached_property
    def ranks(self) -> Floats:
        """For each column and code, the share of the sample below the code's middle; a half for missing."""
        codes, weights = self.sample
        ranks = np.full((len(codes), CODE_COUNT), 0.5)
        for index, column in enumerate(self.problem.table.columns):
            counts = np.bincount(codes[index], weights, column.bins)[: column.bins]
            ranks[index, : column.bins] = (np.cumsum(counts) - counts / 2) / (counts.sum() or 1)
        return ranks


@dataclass(frozen=True)
class ColumnHistogram:
    """The micro bins of column `index` that have rows within a scope, without the missing one.

    `codes` holds the first code of each, and `stop` is one past the last code that has rows.
    """

    scope: Scope
    index: int
    sums: Sums
    codes: Integers
    stop: int

    @classmethod
    def within(cls, scope: Scope, index: int) -> ColumnHistogram:
        present = scope.present(scope.histogram, index)
        codes = np.flatnonzero(present.rows)
        return cls(scope, index, present[codes], codes, int(codes[-1]) + 1 if len(codes) else 0)

    def merged(self, micro_bins: int) -> ColumnHistogram:
        """With neighbours merged, if there are more than `micro_bins`."""
        if len(self) <= micro_bins:
            return self
        starts = even_bounds(self.sums.weight, micro_bins)[:-1]
        sums = self.sums.holding(np.add.reduceat(self.sums.lanes, starts))
        return replace(self, sums=sums, codes=self.codes[starts])

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def column(self) -> Column:
        return self.scope.problem.table.columns[self.index]

    @property
    def rows_per_weight(self) -> float:
        """Weights are relative. Times this, they add up to the count of rows."""
        return float(self.sums.rows.sum() / self.sums.weight.sum())

    def scores(self) -> Floats:
        """The size of the score of every run of micro bins, against the rows that are being binned.

        Signed scores would cancel: WRAcc sums to zero over every partition.
        """
        problem, bounds = self.scope.problem, [*self.codes.tolist(), self.stop]
        scores = problem.measure.run_scores(
            Runs(problem.builder, self.scope.pattern, self.index, bounds, self.sums)
        )
        return np.abs(scores, out=scores)

    def cuts_at(self, bounds: Sequence[int] | Integers) -> list[int]:
        """The codes at which the second and later bins of a partition start."""
        return list(self.codes[bounds[1:-1]].tolist())
