"""One column's histogram within one subgroup: what a binning gets to see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from striate.arrays import Floats, Integers
from striate.binning.programme import best_partition
from striate.counting.sums import Sums
from striate.data.column import Column
from striate.measures.problem import Problem
from striate.rules.selectors import Pattern


@dataclass(frozen=True)
class ColumnHistogram:
    """The micro bins that have rows, without the missing one. `codes` holds the first code of each."""

    problem: Problem
    pattern: Pattern
    place: int
    sums: Sums
    codes: Integers

    @classmethod
    def within(
        cls, problem: Problem, pattern: Pattern, place: int, histogram: Sums, micro_bins: int
    ) -> "ColumnHistogram":
        """From the pattern's histogram of all columns, with neighbours merged down to `micro_bins`."""
        offsets = problem.table.offsets
        present = histogram[offsets[place] : offsets[place + 1] - 1]
        codes = np.flatnonzero(present.rows)
        sums = present[codes]
        if len(codes) > micro_bins:
            starts = even_bounds(sums.weight, micro_bins)[:-1]
            sums, codes = sums.holding(np.add.reduceat(sums.lanes, starts)), codes[starts]
        return cls(problem, pattern, place, sums, codes)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def column(self) -> Column:
        return self.problem.table.columns[self.place]

    def scores(self) -> Floats:
        """The score of every run of micro bins, against the rows that are being binned."""
        prefixes = self.sums.prefixes()
        return self.problem.measure.interval_scores(prefixes, prefixes[-1])

    def cuts_at(self, bounds: Sequence[int] | Integers) -> list[int]:
        """The codes at which the second and later bins of a partition start."""
        return [int(self.codes[bound]) for bound in bounds[1:-1]]


def even_bounds(weights: Floats, bins: int) -> list[int]:
    """The partition whose bins are closest to equal in weight, by least squares."""
    prefixes = np.concatenate([[0], np.cumsum(weights)])
    return best_partition(-np.square(prefixes - prefixes[:, None]), bins)
