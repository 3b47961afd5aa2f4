"""What a quality measure is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.bitsets import all_bits
from striate.counting.histograms import HistogramBuilder, Statistics
from striate.counting.rows import RowBlock
from striate.counting.sums import Sums
from striate.data.column import MAX_BINS
from striate.errors import StriateError
from striate.measures.target import Target
from striate.rules.selectors import Pattern
from striate.runtime.threads import parallel_map, shares, threads_for

_LANES_AT_ONCE = 1 << 17
_LANES_WORTH_A_THREAD = 40_000

Parabola = tuple[float, float, float]


class Runs(NamedTuple):
    """One column's bins within a pattern. `bounds` are the codes at which each starts and the last one ends."""

    builder: HistogramBuilder
    pattern: Pattern
    column: int
    bounds: Sequence[int]
    sums: Sums


class Measure(ABC):
    """A measure that has been fitted to a target: statistics for each row, and a score of their sums.

    The statistics depend on a row's outcomes alone, so that the significance test can shuffle those. The
    distinct ranking shifts them, so a score must cope with sums that no real rows have, such as a class
    count below zero.
    """

    name: str
    statistics: Statistics
    notes: Sequence[str] = ()
    micro_bins = MAX_BINS  # How finely columns are cut, unless the user says.
    is_uneven = False  # Whether rows differ in variance, so that each subgroup's must be measured.
    skew: float = 0.0  # If they do: the third moment of the rows' weighted deviations, over the second.
    spread_power = 0  # The score grows with this power of the statistics' standard deviation.

    @abstractmethod
    def score(self, sums: Sums, whole: Sums) -> Floats:
        """The quality of each set of rows within `whole`. It is 0 for no rows and for all of them."""

    def statistics_at(self, shard: RowBlock, indices: Integers) -> Array:
        """What `statistics.of_rows` gives for some active rows of a block."""
        few = RowBlock(
            replace(shard.block, rows=len(indices)), all_bits(len(indices)), shard.weights_at(indices)
        )
        return self.statistics.of_rows(replace(few, outcomes=shard.outcomes.take(indices, axis=0)))

    def difference_scores(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        """The scores of `sums[highs] - sums[lows]`, which are never all in memory at once."""
        spans = shares(len(highs), 1 + len(highs) * sums.lanes.shape[1] // _LANES_AT_ONCE)
        return np.concatenate([self.score(sums[highs[a:b]] - sums[lows[a:b]], whole) for a, b in spans])

    def interval_scores(self, prefixes: Sums, whole: Sums) -> Floats:
        """Entry [start, stop] scores that run of bins, for start < stop. The other entries are 0."""
        scores = np.zeros((len(prefixes), len(prefixes)))
        starts, stops = _runs(len(prefixes))
        scores[starts, stops] = self.difference_scores(prefixes, stops, starts, whole)
        return scores

    def run_scores(self, runs: Runs) -> Floats:
        """As `interval_scores`, against all rows of the bins."""
        prefixes = runs.sums.prefixes()
        return self.interval_scores(prefixes, prefixes[-1])

    def parabola(self, whole: Sums) -> Parabola | None:
        """(a, b, c), if a subgroup of weight w scores its excess / √(a + b w + c w²). Searches can bound that."""
        return None

    def direction(self, asked: str | None, target: Target) -> str | None:
        """The direction to search in, or None if the scores have no sign."""
        if asked not in (None, "both"):
            raise StriateError(
                f"The measure {self.name!r} has no direction. Leave `direction` out, "
                "or use contrast, wracc or zscore."
            )
        return None

    def reach(self, builder: HistogramBuilder, means: Floats) -> Floats | None:
        """How far from each of the (cells, statistics) `means` the statistics of a row in that cell can lie.

        None if a change in the statistics' means need not be one in the score, so that no bound on those tests it.
        """
        low, high = builder.extremes(len(means))
        return np.asarray(np.maximum(np.maximum(means - low, high - means), 0))

    def qualities(self, builder: HistogramBuilder, patterns: Sequence[Pattern]) -> Floats:
        """The qualities to report."""
        return self.score(builder.totals(patterns), builder.whole)


class CompiledMeasure(Measure):
    """A measure whose formula is one kernel, which subtracts as it scores and runs on all threads."""

    @abstractmethod
    def scores_of(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        """As `difference_scores`, on one thread."""

    def score(self, sums: Sums, whole: Sums) -> Floats:
        lanes = sums.lanes.reshape(-1, sums.lanes.shape[-1])
        after_zero = sums.holding(np.concatenate([np.zeros((1, lanes.shape[1])), lanes]))
        highs = np.arange(1, len(after_zero))
        return self.difference_scores(after_zero, highs, 0 * highs, whole).reshape(sums.weight.shape)

    def difference_scores(self, sums: Sums, highs: Integers, lows: Integers, whole: Sums) -> Floats:
        threads = threads_for(len(highs) * sums.width, _LANES_WORTH_A_THREAD)
        spans = [slice(*span) for span in shares(len(highs), threads)]
        return np.concatenate(
            parallel_map(lambda at: self.scores_of(sums, highs[at], lows[at], whole), spans)
        )


class MeasureKind(ABC):
    """A measure before it has seen a target. `wants` tells how to read a column of whole numbers."""

    name: str
    wants: str | None = None
    sees_only_means = False
    sees_spread = False

    @abstractmethod
    def fits(self, target: Target) -> bool: ...

    @abstractmethod
    def fit(self, target: Target) -> Measure: ...


def by_balance(distances: Floats, shares: Floats) -> Floats:
    """Distances between sets and the rest, times the entropy of the split, which is 1 for equal halves."""
    own, rest = np.maximum(shares, 1e-300), np.maximum(1 - shares, 1e-300)
    # A set ties with its complement. The smaller one says more, so a tiny tilt puts it first.
    return np.asarray(np.abs(own * np.log2(own) + rest * np.log2(rest)) * distances * (1 - 1e-11 * shares))


@lru_cache(maxsize=32)
def _runs(bounds: int) -> tuple[Integers, Integers]:
    starts, stops = np.triu_indices(bounds, 1)
    return starts, stops
