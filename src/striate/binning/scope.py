"""The rows that are being binned: a whole table, or a subgroup of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from striate.arrays import Codes, Floats
from striate.counting.sampling import sampled
from striate.counting.sums import Sums
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern

SAMPLE_ROWS = 8_192


@dataclass(frozen=True)
class Scope:
    """`histogram` covers all columns. What only some binnings need is counted on first use, once for all columns."""

    problem: Problem
    pattern: Pattern
    histogram: Sums

    def present(self, histogram: Sums, place: int) -> Sums:
        """One column's part of a histogram of all columns, without the missing bin."""
        offsets = self.problem.table.offsets
        return histogram[offsets[place] : offsets[place + 1] - 1]

    @cached_property
    def classes(self) -> Sums:
        """The histogram of the target's classes, whatever the measure sums."""
        [(_, histograms)] = self.problem.class_counter.histograms([self.pattern])
        return histograms[0]

    @cached_property
    def sample(self) -> tuple[Codes, Floats]:
        """The (columns, rows) codes and the weights of up to about SAMPLE_ROWS of the rows."""
        rows, table = self.problem.counter.rows, self.problem.table
        packed = rows.pack([self.pattern])
        inside = rows.map(lambda shard: replace(shard, active=shard.select(packed)[0]))
        [block] = sampled(inside, SAMPLE_ROWS, table.options.seed).shards.reduce(lambda shard: [shard.block])
        return block.codes[table.slots, : block.rows], block.weights if table.weighted else np.ones(
            block.rows
        )

    @cached_property
    def ranks(self) -> Floats:
        """For each column and code, the share of the sample below the code's middle; a half for missing."""
        codes, weights = self.sample
        ranks = np.full((len(codes), 256), 0.5)
        for place, column in enumerate(self.problem.table.columns):
            counts = np.bincount(codes[place], weights, column.bins)[: column.bins]
            ranks[place, : column.bins] = (np.cumsum(counts) - counts / 2) / (counts.sum() or 1)
        return ranks
