"""Selection without a target: few columns that stand in for all, and hardly for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from striate.arrays import Array, Floats, Mask
from striate.dependence.analysis import Analysis
from striate.dependence.statistics import Tables, active_tiles, check_width
from striate.dependence.twins import twin_numbers
from striate.runtime.kernel import kernel

# One column stands in for another if it holds this share of the other's entropy, or this many nats:
# a correlation of about 0.7 between normal columns, and of 0.77 between flags. V cannot decide it, since
# it shrinks with the number of buckets, and a handful of shared outliers can raise it.
_ENOUGH_SHARE, _ENOUGH_NATS = 0.5, 0.3


@dataclass(frozen=True)
class Marginals:
    """Each column on its own: the effective rows that count when it is compared, and their entropy."""

    rows: Floats
    entropies: Floats

    @classmethod
    def of(cls, analysis: Analysis, pairwise: bool) -> Marginals:
        counts, offsets = analysis.counts.copy(), analysis.bucket_map.offsets
        if pairwise:
            counts[offsets[1:] - 1] = 0
        rows = np.maximum(np.add.reduceat(counts, offsets[:-1]), 1e-300)
        return cls(rows, np.add.reduceat(entr(counts / np.repeat(rows, np.diff(offsets))), offsets[:-1]))

    @cached_property
    def enough(self) -> Floats:
        """The information that it takes to stand in for each column."""
        return np.clip(_ENOUGH_SHARE * self.entropies, 1e-12, _ENOUGH_NATS)

    def cover(
        self, cramers_v: Floats, information: Floats, shared_rows: Floats, columns: slice
    ) -> tuple[Floats, Mask]:
        """How well others cover these columns, which are on the last axis, and whether they stand in for them.

        No column covers the rows that it lacks.
        """
        shares = shared_rows / self.rows[columns]
        return np.nan_to_num(cramers_v) * shares, information * shares >= self.enough[columns]


def varying(analysis: Analysis) -> Mask:
    """Which columns have active rows in more than one bucket."""
    return Marginals.of(analysis, pairwise=False).entropies > 0


def is_wide(analysis: Analysis) -> bool:
    return len(analysis.partitions) > analysis.rows.count


class Coverage:
    """The criterion without a target: the mean, over all columns, of the best cover by a selected one.

    Entry [s, c] of `covers` is how well column s covers column c.
    """

    def __init__(self, analysis: Analysis, pairwise: bool) -> None:
        check_width(count := len(analysis.partitions))
        marginals, bucket_map = Marginals.of(analysis, pairwise), analysis.bucket_map
        self.covers, self.stands_in = np.zeros((count, count), np.float32), np.zeros((count, count), bool)
        for down, across, counts in active_tiles(analysis):
            offsets = bucket_map[down].offsets, bucket_map[across].offsets
            chi2 = Tables.of(counts, *offsets, g=False, pairwise=pairwise, unit=analysis.unit)
            # Logarithms are slow, and information is at most ln(1 + χ² / n).
            ceiling = chi2._replace(
                statistic=2 * chi2.rows * np.log1p(chi2.statistic / chi2.rows.clip(1e-300))
            )
            may_do = ceiling.sure_information >= np.minimum.outer(
                marginals.enough[down], marginals.enough[across]
            )
            g = Tables.of(counts, *offsets, g=True, pairwise=pairwise, unit=analysis.unit, where=may_do)
            chi2, g = (own.allowing_for(analysis.design_effects(down, across)) for own in (chi2, g))
            v, information, rows = chi2.cramers_v, g.sure_information, chi2.rows
            self.covers[down, across], self.stands_in[down, across] = marginals.cover(
                v, information, rows, across
            )
            self.covers[across, down], self.stands_in[across, down] = marginals.cover(
                v.T, information.T, rows.T, down
            )
        # A column that does not vary needs no cover, and gives none.
        self.is_usable = varying(analysis)
        np.fill_diagonal(self.covers, self.is_usable)
        self.weight = 1 / max(int(self.is_usable.sum()), 1)
        self.first_gains = self.covers.sum(axis=1, dtype=float)
        self._twins = twin_numbers(analysis)
        # Among more columns than rows, hardly one can be shown to stand in for another. Yet an effect for each
        # bucket of a few of them fits any other column exactly, and there the selection ends.
        self.dof = np.add.reduceat(analysis.counts > 0, bucket_map.offsets[:-1], dtype=np.int64) - 1
        self.max_dof = analysis.rows.count - 1 if is_wide(analysis) else np.inf

    def start(self) -> _CoverageSoFar:
        return _CoverageSoFar(self)

    def copies(self, index: int) -> Mask:
        return np.asarray((self.covers[index] > 1 - 1e-6) | (self._twins == self._twins[index]))

    def losses(self, selected: Sequence[int]) -> Floats:
        covers = self.covers[list(selected)]
        owners, everywhere = covers.argmax(axis=0), np.arange(covers.shape[1])
        best = covers[owners, everywhere]
        covers[owners, everywhere] = 0
        return np.asarray(np.bincount(owners, best - covers.max(axis=0), len(selected)) * self.weight)


class _CoverageSoFar:
    """The running figures of `Coverage` while columns are added."""

    def __init__(self, criterion: Coverage) -> None:
        self._criterion, self._gains = criterion, criterion.first_gains.copy()
        self._best, self._is_open = np.zeros(len(self._gains)), criterion.is_usable.copy()
        self.is_copy, self._dof = np.zeros(len(self._gains), bool), 0

    @property
    def coverage(self) -> float:
        return float(self._best.sum() * self._criterion.weight)

    def gains(self) -> Floats:
        return np.asarray(np.maximum(self._gains, 0) * self._criterion.weight)

    def helpful(self, free: Mask) -> Mask:
        return self._is_open & free & (self._dof < self._criterion.max_dof)

    def add(self, index: int) -> tuple[Floats, Mask]:
        cover, copies = self._criterion.covers[index], self._criterion.copies(index)
        represents = self._criterion.stands_in[index] | copies
        self.is_copy |= copies
        self._dof += self._criterion.dof[index]
        self._is_open &= ~represents
        raised = np.flatnonzero(cover > self._best)
        _lower_gains(self._criterion.covers, raised, self._best[raised], cover[raised], self._gains)
        self._best[raised] = cover[raised]
        return np.where(represents, cover, 0.0), represents


@kernel
def _lower_gains(covers: Array, raised: Array, before: Floats, after: Array, gains: Floats) -> None:
    for candidate in range(len(gains)):
        for entry in range(len(raised)):
            gains[candidate] -= max(min(covers[candidate, raised[entry]], after[entry]) - before[entry], 0.0)
