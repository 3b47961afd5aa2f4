"""Selection without a target: few columns that stand in for all, and hardly for each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from striate.arrays import Array, Floats, Mask
from striate.dependence.analysis import Analysis
from striate.dependence.pairs import check_width, table_tiles
from striate.runtime.kernel import kernel

# One column stands in for another from this χ² per row on. Unlike V, it means much the same at any
# number of buckets: a correlation of about 0.7 between normal columns, and of 0.77 between binary ones.
STANDS_IN = 0.6


@dataclass(frozen=True)
class Extents:
    """For each column, the effective rows that count when it is compared, and the buckets that hold them."""

    rows: Floats
    buckets: Floats

    @classmethod
    def of(cls, analysis: Analysis, pairwise: bool) -> "Extents":
        counts, offsets = analysis.counts.copy(), analysis.folding.offsets
        if pairwise:
            counts[offsets[1:] - 1] = 0
        return cls(
            np.add.reduceat(counts, offsets[:-1]), np.add.reduceat(counts > 0, offsets[:-1], dtype=float)
        )

    def cover(self, cramers_v: Floats, shared_rows: Floats, columns: slice) -> Floats:
        """How well others cover these columns, on the last axis. None covers the rows that it lacks."""
        return np.nan_to_num(cramers_v) * shared_rows / np.maximum(self.rows[columns], 1e-300)

    def stands_in(self, place: int, cover: Array) -> Mask:
        """For which columns the one at `place` does, given its cover of each."""
        freedom = np.maximum(np.minimum(self.buckets, self.buckets[place]) - 1, 1)
        return np.asarray(cover >= np.sqrt(STANDS_IN / freedom))


class Coverage:
    """The mean, over all columns, of the best cover by a selected one. Entry [s, c] is s's cover of c."""

    def __init__(self, analysis: Analysis, pairwise: bool) -> None:
        check_width(columns := len(analysis.partitions))
        self.extents = Extents.of(analysis, pairwise)
        self.covers = np.zeros((columns, columns), np.float32)
        for down, across, tables in table_tiles(
            analysis.rows, analysis.folding, analysis.unit, False, pairwise
        ):
            cramers_v = tables.cramers_v
            self.covers[down, across] = self.extents.cover(cramers_v, tables.rows, across)
            self.covers[across, down] = self.extents.cover(cramers_v.T, tables.rows.T, down)
        # A column that does not vary among the active rows needs no cover, and gives none.
        self.is_usable = Extents.of(analysis, False).buckets > 1
        np.fill_diagonal(self.covers, self.is_usable)
        self.unit = 1 / max(int(self.is_usable.sum()), 1)
        self.first_gains = self.covers.sum(axis=1, dtype=float)

    def start(self) -> "CoverageSoFar":
        return CoverageSoFar(self)

    def losses(self, selected: Sequence[int]) -> Floats:
        covers = self.covers[list(selected)]
        owners, everywhere = covers.argmax(axis=0), np.arange(covers.shape[1])
        best = covers[owners, everywhere]
        covers[owners, everywhere] = 0
        return np.asarray(np.bincount(owners, best - covers.max(axis=0), len(selected)) * self.unit)


class CoverageSoFar:
    def __init__(self, whole: Coverage) -> None:
        self._whole, self._gains = whole, whole.first_gains.copy()
        self._best, self._is_open = np.zeros(len(self._gains)), whole.is_usable.copy()

    @property
    def coverage(self) -> float:
        return float(self._best.sum() * self._whole.unit)

    def gains(self) -> Floats:
        return np.asarray(np.maximum(self._gains, 0) * self._whole.unit)

    def helpful(self, free: Mask) -> Mask:
        return self._is_open & free

    def add(self, place: int) -> Floats:
        cover = self._whole.covers[place]
        represents = self._whole.extents.stands_in(place, cover)
        self._is_open &= ~represents
        raised = np.flatnonzero(cover > self._best)
        _lower_gains(self._whole.covers, raised, self._best[raised], cover[raised], self._gains)
        self._best[raised] = cover[raised]
        return np.where(represents, cover, 0.0)


@kernel
def _lower_gains(covers: Array, raised: Array, before: Floats, after: Array, gains: Floats) -> None:
    for candidate in range(len(gains)):
        for entry in range(len(raised)):
            gains[candidate] -= max(min(covers[candidate, raised[entry]], after[entry]) - before[entry], 0.0)
