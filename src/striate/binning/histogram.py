"""One column's histogram within one subgroup: what a binning gets to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from striate.arrays import Floats, Integers
from striate.binning.programme import even_bounds
from striate.binning.scope import Scope
from striate.counting.sums import Sums
from striate.data.column import Column


@dataclass(frozen=True)
class ColumnHistogram:
    """The micro bins that have rows, without the missing one.

    `codes` holds the first code of each, and `stop` is one past the last code that has rows.
    """

    scope: Scope
    place: int
    sums: Sums
    codes: Integers
    stop: int

    @classmethod
    def within(cls, scope: Scope, place: int) -> "ColumnHistogram":
        present = scope.present(scope.histogram, place)
        codes = np.flatnonzero(present.rows)
        return cls(scope, place, present[codes], codes, int(codes[-1]) + 1 if len(codes) else 0)

    def merged(self, micro_bins: int) -> "ColumnHistogram":
        """With neighbours merged, if there are more than `micro_bins`."""
        if len(self) <= micro_bins:
            return self
        starts = even_bounds(self.sums.weight.copy(), micro_bins)[:-1]
        sums = self.sums.holding(np.add.reduceat(self.sums.lanes, starts))
        return replace(self, sums=sums, codes=self.codes[starts])

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def column(self) -> Column:
        return self.scope.problem.table.columns[self.place]

    @property
    def rows_per_weight(self) -> float:
        """Weights are relative. Times this, they add up to the count of rows."""
        return float(self.sums.rows.sum() / self.sums.weight.sum())

    def scores(self) -> Floats:
        """The size of the score of every run of micro bins, against the rows that are being binned.

        Signed scores would cancel: WRAcc sums to zero over every partition.
        """
        prefixes = self.sums.prefixes()
        scores = self.scope.problem.measure.interval_scores(prefixes, prefixes[-1])
        return np.abs(scores, out=scores)

    def cuts_at(self, bounds: Sequence[int] | Integers) -> list[int]:
        """The codes at which the second and later bins of a partition start."""
        return list(self.codes[bounds[1:-1]].tolist())
