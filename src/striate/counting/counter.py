"""The one question that algorithms ask: the histograms of all columns within each of these patterns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Codes, Floats
from striate.counting.bitsets import Patterns
from striate.counting.bundles import NO_COLUMNS, bundles_of
from striate.counting.kernels import Terms, extremes_of, fill_addends, rounders
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Moments, Sums
from striate.counting.tally import Layout, Tally
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.shards import Shards

_BATCH_BYTES = 1 << 26
_BATCH_PATTERNS = 256
_REMEMBERED_BYTES = 1 << 26


class Statistics(NamedTuple):
    """What to sum. `of_rows` gives a block's (rows, width) floats, or its (rows, any) int32 labels.

    A label adds 1 to the statistic of its number. No statistic of any row, active or not, is larger in
    size than its entry in `bounds`.
    """

    bounds: Floats
    of_rows: Callable[[RowBlock], Array]


@dataclass(frozen=True)
class Counter:
    """Sums of statistics over the active rows. Results are the same for any threads and partitions."""

    rows: Rows
    bounds: Floats
    _tallies: Shards[Tally]

    @classmethod
    def of(cls, rows: Rows, statistics: Statistics, once: bool = False) -> "Counter":
        """`once` is for a question or two: a large table's statistics are then computed for each, and not kept."""
        of_rows = statistics.of_rows

        def tally(shard: RowBlock) -> Tally:
            given = of_rows(shard)
            values, labels = np.zeros((0, 0)), np.zeros((0, 0), np.int32)
            if given.dtype.kind == "f":
                values = np.require(given, np.float64, ["C", "W"])
            else:
                labels = np.require(given, np.int32, ["C", "W"])
            return Tally(shard, Terms(values, labels, shard.weights, shard.cells, np.zeros((0, 0))))

        apply = rows.shards.view if once and rows.table.is_large else rows.shards.map
        return cls(rows, statistics.bounds, apply(tally))

    @property
    def table(self) -> Table:
        return self.rows.table

    def regrouped(self, change: Callable[[RowBlock], RowBlock]) -> "Counter":
        """The same statistics, after a change to the rows' cells or to which rows are active."""

        def changed(tally: Tally) -> Tally:
            rows = change(tally.rows)
            return Tally(rows, tally.terms._replace(cells=rows.cells))

        tallies = self._tallies.map(changed)
        return Counter(Rows(self.table, tallies.map(lambda tally: tally.rows)), self.bounds, tallies)

    def shifted(self, shifts: Floats) -> "Counter":
        """In its histograms, each row's statistics have the line of `shifts` for the row's cell added."""
        tallies = self._tallies.map(lambda tally: Tally(tally.rows, tally.terms._replace(shifts=shifts)))
        return replace(self, bounds=self.bounds + np.abs(shifts).max(axis=0), _tallies=tallies)

    @cached_property
    def whole(self) -> Sums:
        """The sums of all active rows."""
        return self.root[: self.table.offsets[1]].total()

    @cached_property
    def root(self) -> Sums:
        """The histogram of all active rows."""
        return self._histograms([()])[0]

    def histograms(self, patterns: Sequence[Pattern]) -> Iterator[tuple[Sequence[Pattern], Sums]]:
        """Batches of the patterns, as large as memory allows, each with its (patterns, bins) sums.

        Column c has the bins from `table.offsets[c]` to `table.offsets[c + 1]`, the last for missing.
        """
        root = self.root
        if list(patterns) == [()]:
            yield patterns, root[None]
            return
        size = _batch_size(root.lanes.nbytes)
        for start in range(0, len(patterns), size):
            batch = patterns[start : start + size]
            yield batch, self._histograms(batch)

    def totals(self, patterns: Sequence[Pattern]) -> Sums:
        """The sums of each pattern's rows."""
        layout = self._layout._replace(bundles=NO_COLUMNS, bins=1, remembered_bytes=0)

        def of_batch(packed: Patterns) -> Floats:
            return self._tallies.reduce(lambda tally: tally.histograms(packed, layout))[:, 0]

        size = _batch_size(8 * layout.lanes)
        batches = [
            of_batch(self.rows.pack(patterns[start : start + size]))
            for start in range(0, len(patterns), size)
        ]
        return self._sums(np.concatenate([np.zeros((0, layout.lanes)), *batches]))

    def moments(self, patterns: Sequence[Pattern], cells: int = 1, power: int = 1) -> Moments:
        """For each pattern and each of so many cells, unshifted, with the weights raised to `power`."""
        packed, bounds = self.rows.pack(patterns), np.concatenate([[1.0], self.bounds])
        rounder = rounders(np.stack([bounds, bounds**2], axis=1), self.table.rows)
        moments = self._tallies.reduce(lambda tally: tally.moments(packed, cells, power, rounder))
        return Moments(moments[..., 0, 0], moments[..., 1:, 0], moments[..., 1:, 1])

    def extremes(self) -> Floats:
        """The lowest and the highest value of each statistic, unshifted, as two lines."""
        width = len(self.bounds)

        def of_block(tally: Tally) -> Floats:
            if tally.terms.labels.shape[1]:
                return np.stack([np.zeros(width), np.ones(width)])
            return extremes_of(tally.terms.values, tally.rows.is_active)

        return self._tallies.reduce(
            of_block, lambda a, b: np.stack([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])
        )

    def addends(self) -> Shards[tuple[Codes, Array, Floats]]:
        """For each block: its codes, the places of its active rows, and the lanes that each of them adds."""
        layout = self._layout

        def of_block(tally: Tally) -> tuple[Codes, Array, Floats]:
            places = np.flatnonzero(tally.rows.is_active).astype(np.uint32)
            addends = np.zeros((len(places), layout.lanes))
            addends[:, 0] = 1
            fill_addends(places, 0, tally.terms, layout.rounder, False, addends)
            return tally.rows.block.codes, places, addends

        return self._tallies.map(of_block)

    @cached_property
    def _layout(self) -> Layout:
        table = self.table
        lanes = 1 + table.weighted + len(self.bounds)
        return Layout(
            bundles_of(table),
            int(table.offsets[-1]),
            int(table.offsets[1]) if table.columns else 0,
            2 if lanes <= 2 else -(-lanes // 4) * 4,
            rounders(np.concatenate([[1.0], self.bounds]), table.rows),
            _REMEMBERED_BYTES // len(table.source.parts),
        )

    def _histograms(self, patterns: Sequence[Pattern]) -> Sums:
        packed, layout = self.rows.pack(patterns), self._layout
        lanes = self._tallies.reduce(lambda tally: tally.histograms(packed, layout))
        return self._sums(lanes)

    def _sums(self, lanes: Floats) -> Sums:
        return Sums(lanes, 1 + self.table.weighted, len(self.bounds))


def _batch_size(histogram_bytes: int) -> int:
    return min(max(_BATCH_BYTES // histogram_bytes, 1), _BATCH_PATTERNS)
