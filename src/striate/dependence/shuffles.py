"""Tests of a target among rows that belong together, such as a customer's months or neighbouring days.

Such rows make every χ² larger by chance. How much larger is measured on shuffled targets that are as alike within
a unit as the real one, and allowed for as by Rao and Scott.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from striate.arrays import Array, Floats, Integers, Mask
from striate.counting.contingency import cross_groups
from striate.counting.rows import RowBlock, Rows
from striate.dependence.analysis import Analysis
from striate.rules.selectors import Selector
from striate.runtime.draws import uniform
from striate.runtime.progress import report
from striate.sampling.design import Design, with_design
from striate.sampling.groupings import Grouping
from striate.sampling.order import row_numbers
from striate.sampling.shuffling import Pool

# A long table gets few shuffles, and the test allows for the doubt that they leave.
_SHUFFLES, _FEW_SHUFFLES, _LONG_ROWS = 24, 6, 1 << 15
_DRIFT_MARGIN = 1.5  # A series shows less memory than it has, as its own mean takes up the slowest drift.
_UNEVEN = 4  # Times the mean size of a unit: the design effect that units of one size can reach.


class Retest(NamedTuple):
    """For each column a p-value, and the design effect: how many times its χ² is larger by chance."""

    p: Floats
    effects: Floats


class _Measured(NamedTuple):
    """For each column against shuffles whose clusters have that `share`: its design effect less 1, and its
    effective degrees of freedom, as a number and as a part of the usual ones."""

    share: float
    excess: Floats
    shapes: Floats
    parts: Floats


@dataclass(frozen=True)
class Shuffles:
    """An analysis's active rows with their design. Each row's outcome is the entry of `ranks` for its target."""

    analysis: Analysis
    target: int
    rows: Rows
    ranks: Floats
    design: Design
    _fitted: dict[int | None, Design] = field(default_factory=dict, init=False)
    _measured: list[_Measured] = field(default_factory=list, init=False)

    @classmethod
    def of(cls, analysis: Analysis, target: int, known: Sequence[Grouping] | None = None) -> Shuffles:
        """Unless the groupings are `known`, they come from the table's `unit`, or are looked for."""
        offsets, table = analysis.bucket_map.offsets, analysis.table
        sizes = analysis.counts[offsets[target] : offsets[target + 1]] + 1e-3  # No two ranks may be equal.
        ranks, slot = (sizes.cumsum() - sizes / 2) / sizes.sum(), table.slots[target]
        by_code, name = ranks[analysis.partitions[target].lookup][:, None], table.columns[target].name

        def with_ranks(shard: RowBlock) -> RowBlock:
            return replace(shard, outcomes=by_code.take(shard.block.codes[slot, : shard.block.rows], axis=0))

        shards = analysis.rows.shards
        ranked = Rows(table.without([name]), (shards.view if table.is_large else shards.map)(with_ranks))
        rows, design = with_design(ranked, [name], known)
        return cls(analysis, target, rows, ranks, design)

    @property
    def groupings(self) -> list[Grouping]:
        return [clusters.grouping for clusters in self.design.candidates]

    def is_design(self, index: int) -> bool:
        """Whether the column is one of those that tell the units or the times, or is derived from one."""
        source = self.analysis.table.columns[index].source
        return any(source in own.clusters.grouping.columns for own in self.design.correlations)

    @property
    def count(self) -> int:
        return _SHUFFLES if self.rows.count <= _LONG_ROWS else _FEW_SHUFFLES

    def shuffled(self, design: Design) -> Iterator[Rows]:
        """None if the rows are independent."""
        if design.correlations:
            pool = Pool.of(self.rows, design)
            for number in range(self.count):
                report("Shuffling the target", number, self.count)
                yield pool.permute(self.rows, number, with_weights=False)

    def retest(self, indices: Integers, statistics: Floats, dof: Floats, given: int | None = None) -> Retest:
        """For the χ² of these columns with the target, within the buckets of the `given` column.

        A p-value is 0 where the design has no say.
        """
        design = self._design_given(given)
        if not design.correlations or not (is_tested := ~self._are_periods(indices)).any():
            return Retest(np.zeros(len(indices)), np.ones(len(indices)))
        if not self._measured:
            self._measured.append(self._measure(design))
        share, excess, shapes, parts = self._measured[0]
        scale = _share(design) / share
        if given is not None:
            # Only rows of a cluster that also share the given column's bucket count towards the same table.
            # How alike it is within clusters is only an estimate, so it is doubled.
            alike, strata = (
                min(2 * excess[given] / max(excess.max(), 1e-9), 1),
                len(self.analysis.partitions[given]),
            )
            scale *= alike + (1 - alike) / strata
        effects = 1 + excess[indices] * scale * is_tested
        # An F test, as the effect is itself an estimate.
        p = fdtrc(
            np.maximum(parts[indices] * dof, 1), shapes[indices] * self.count, statistics / (effects * dof)
        )
        return Retest(p * is_tested, effects)

    @cached_property
    def one_for_each_unit(self) -> Rows | None:
        """A random row of each unit, if a few huge units drown all others in a test of all rows. After `retest`."""
        if (
            len(own := self.design.correlations) != 1
            or own[0].clusters.grouping.is_time
            or not self._measured
        ):
            return None
        slot, numbers, seed = own[0].clusters.slot, row_numbers(self.rows), self.rows.table.options.seed

        def one_of_each(shard: RowBlock) -> RowBlock:
            at, kept = np.flatnonzero(shard.is_active), np.zeros(shard.block.rows, bool)
            at = at[np.argsort(uniform(numbers(shard)[at], seed, "one of each unit"))]
            kept[at[np.unique(shard.clusters[slot][at], return_index=True)[1]]] = True
            return shard.keeping(kept)

        rows = self.rows.map(one_of_each)
        return rows if self._measured[0].excess.max() > _UNEVEN * self.rows.count / rows.count else None

    def _design_given(self, given: int | None) -> Design:
        """With the correlations that the buckets of that column leave."""
        if given is None:
            return self.design
        if given not in self._fitted:
            slot, partition = self.analysis.table.slots[given], self.analysis.partitions[given]
            cells, width = partition.lookup.astype(np.uint16), len(partition.groups) + 1
            rows = self.rows.map(
                lambda own: replace(own, cells=cells[own.block.codes[slot, : own.block.rows]])
            )
            self._fitted[given] = self.design.fitted(rows, width, width)
        return self._fitted[given]

    def _measure(self, design: Design) -> _Measured:
        offsets = self.analysis.bucket_map.offsets
        means, shapes = _chi2_shapes(
            np.array([self._residuals(rows) for rows in self.shuffled(design)]), offsets
        )
        spare = np.add.reduceat(self.analysis.counts > 0, offsets[:-1], dtype=np.int64) - 1
        dof = np.maximum(spare * spare[self.target], 1)
        shapes = shapes.clip(1, dof)
        margin = _DRIFT_MARGIN if any(own.clusters.grouping.is_time for own in design.correlations) else 1
        return _Measured(_share(design), np.maximum(means / dof - 1, 0) * margin, shapes, shapes / dof)

    def _are_periods(self, indices: Integers) -> Mask:
        """A column such as the year may tell of the drift itself."""
        table = self.analysis.table
        return np.array(
            [
                not self.is_design(index) and self.design.may_be_due_to(table, (Selector(index, 1),))
                for index in indices.tolist()
            ],
            bool,
        )

    def _residuals(self, rows: Rows) -> Floats:
        """Pearson's, with the target's buckets down, and the buckets of all columns across."""
        ranks, columns = self.ranks, self.analysis.bucket_map

        def buckets(shard: RowBlock) -> Array:
            return np.searchsorted(ranks, shard.outcomes[:, 0]).astype(np.uint32)

        counts = cross_groups(rows, buckets, len(ranks), columns) * self.analysis.unit
        heights = counts[:, : columns.offsets[1]].sum(axis=1)
        expected = np.outer(heights / heights.sum(), counts.sum(axis=0))
        return np.asarray((counts - expected) / np.sqrt(np.maximum(expected, 1e-300)))


def _share(design: Design) -> float:
    return sum(own.share for own in design.correlations)


def _chi2_shapes(residuals: Floats, offsets: Integers) -> tuple[Floats, Floats]:
    """Each column's mean χ² over the shuffles, and the degrees of freedom that fit its spread (Satterthwaite).

    The squared product of two shuffles' residuals estimates half the variance, and far better than the χ² do.
    """
    draws, squares = len(residuals), np.zeros(len(offsets) - 1)
    means = np.add.reduceat(np.einsum("dtb,dtb->b", residuals, residuals), offsets[:-1]) / draws
    for draw in range(1, draws):
        products = np.einsum("dtb,tb->db", residuals[:draw], residuals[draw])
        squares += np.square(np.add.reduceat(products, offsets[:-1], axis=1)).sum(axis=0)
    return means, means**2 / np.maximum(2 * squares / (draws * (draws - 1)), 1e-300)
