"""The one question that algorithms ask: the histograms of all columns within each of these patterns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Floats, Integers
from striate.counting.bitsets import Patterns, nearest_sets
from striate.counting.kernels import Terms, add_changes, add_moments, rounders
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Moments, Sums
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.kernel import kernel
from striate.runtime.shards import Shards
from striate.runtime.threads import parallel_map, shares, thread_count

_BATCH_BYTES = 1 << 26
_BATCH_PATTERNS = 256
_REMEMBERED_BYTES = 1 << 26
_CELLS_WORTH_A_THREAD = 150_000


class Statistics(NamedTuple):
    """What to sum. `of_rows` gives a block's (rows, width) floats, or its (rows, any) int32 labels.

    A label adds 1 to the statistic of its number. No statistic of any row, active or not, is larger in
    size than its entry in `bounds`.
    """

    bounds: Floats
    of_rows: Callable[[RowBlock], Array]


class _Layout(NamedTuple):
    columns: Integers  # Each column's line in the codes, and its first bin.
    bins: int
    lanes: int
    rounder: Floats
    remembered_bytes: int


@dataclass
class _Tally:
    """A block's terms, and the last sets that were counted, from which similar ones are reached quickly."""

    rows: RowBlock
    terms: Terms
    known: tuple[Bits, Floats] | None = field(default=None, repr=False)

    def histograms(self, bits: Bits, layout: _Layout) -> Floats:
        known_bits, known = self.known or (
            np.zeros((1, bits.shape[1]), np.uint64),
            np.zeros((1, layout.bins, layout.lanes)),
        )
        bits = np.concatenate([known_bits, bits])
        order, bases, changed = nearest_sets(bits, len(known))
        changes = self._count((bits, np.arange(len(known), len(bits)), bases[len(known) :]), changed, layout)
        histograms = _accumulate(known, changes, order, bases)
        # The empty set stays first, and the first set counted, mostly the whole table, second.
        kept = min(len(known), 2)
        fresh = min(
            len(histograms), max(layout.remembered_bytes // (bits[0].nbytes + known[0].nbytes), 2 - kept)
        )
        self.known = (
            np.concatenate([bits[:kept], bits[len(known) :][:fresh]]),
            np.concatenate([known[:kept], histograms[:fresh]]),
        )
        return histograms

    def _count(self, changes: tuple[Bits, Integers, Integers], changed: int, layout: _Layout) -> Floats:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        columns, words = layout.columns, changes[0].shape[1]
        threads = min(
            thread_count(), 1 + changed * len(columns) * layout.lanes // (2 * _CELLS_WORTH_A_THREAD)
        )
        column_shares = shares(len(columns), min(threads, len(columns) // 48))
        row_shares = shares(words, threads // len(column_shares))
        parts = [np.zeros((len(changes[1]), layout.bins, layout.lanes)) for _ in row_shares]
        codes = self.rows.block.codes
        parallel_map(
            lambda job: add_changes(codes, job[0], changes, self.terms, layout.rounder, job[1], job[2]),
            [
                (columns[start:stop], span, part)
                for start, stop in column_shares
                for span, part in zip(row_shares, parts, strict=True)
            ],
        )
        for part in parts[1:]:
            parts[0] += part
        return parts[0]


def _accumulate(known: Floats, changes: Floats, order: Integers, bases: Integers) -> Floats:
    _add_bases(known.reshape(len(known), -1), changes.reshape(len(changes), -1), order, bases)
    return changes


@kernel
def _add_bases(known: Floats, changes: Floats, order: Integers, bases: Integers) -> None:
    for line in order:
        own = changes[line - len(known)]
        base = known[bases[line]] if bases[line] < len(known) else changes[bases[line] - len(known)]
        for place in range(len(own)):
            own[place] += base[place]


@dataclass(frozen=True)
class Counter:
    """Sums of statistics over the active rows. Results are the same for any threads and partitions."""

    rows: Rows
    bounds: Floats
    _tallies: Shards[_Tally]

    @classmethod
    def of(cls, rows: Rows, statistics: Statistics) -> "Counter":
        of_rows = statistics.of_rows

        def tally(shard: RowBlock) -> _Tally:
            given = of_rows(shard)
            values, labels = np.zeros((0, 0)), np.zeros((0, 0), np.int32)
            if given.dtype.kind == "f":
                values = np.require(given, np.float64, ["C", "W"])
            else:
                labels = np.require(given, np.int32, ["C", "W"])
            return _Tally(shard, Terms(values, labels, shard.weights, shard.cells, np.zeros((0, 0))))

        return cls(rows, statistics.bounds, rows.shards.map(tally))

    @property
    def table(self) -> Table:
        return self.rows.table

    def regrouped(self, change: Callable[[RowBlock], RowBlock]) -> "Counter":
        """The same statistics, after a change to the rows' cells or to which rows are active."""

        def changed(tally: _Tally) -> _Tally:
            rows = change(tally.rows)
            return _Tally(rows, tally.terms._replace(cells=rows.cells))

        tallies = self._tallies.map(changed)
        return Counter(Rows(self.table, tallies.map(lambda tally: tally.rows)), self.bounds, tallies)

    def shifted(self, shifts: Floats) -> "Counter":
        """In its histograms, each row's statistics have the line of `shifts` for the row's cell added."""
        tallies = self._tallies.map(lambda tally: _Tally(tally.rows, tally.terms._replace(shifts=shifts)))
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
        # A histogram of one column is the quickest way, as it counts only what differs between patterns.
        bins = int(self.table.offsets[1])
        layout = self._layout._replace(columns=self._layout.columns[:1], bins=bins, remembered_bytes=0)

        def of_batch(packed: Patterns) -> Floats:
            histograms: Floats = self._tallies.reduce(
                lambda tally: _Tally(tally.rows, tally.terms).histograms(tally.rows.select(packed), layout)
            )
            return np.asarray(histograms.sum(axis=1))

        size = _batch_size(8 * bins * layout.lanes)
        batches = [
            of_batch(self.rows.pack(patterns[start : start + size]))
            for start in range(0, len(patterns), size)
        ]
        return self._sums(np.concatenate([np.zeros((0, layout.lanes)), *batches]))

    def moments(self, patterns: Sequence[Pattern], cells: int = 1, power: int = 1) -> Moments:
        """For each pattern and each of so many cells, unshifted, with the weights raised to `power`."""
        packed, bounds = self.rows.pack(patterns), np.concatenate([[1.0], self.bounds])
        rounder = rounders(np.stack([bounds, bounds**2]), self.table.rows)

        def of_block(tally: _Tally) -> Floats:
            moments = np.zeros((packed.size, cells, *rounder.shape))
            add_moments(tally.rows.select(packed), tally.terms, power, rounder, moments)
            return moments

        moments = self._tallies.reduce(of_block)
        return Moments(moments[..., 0, 0], moments[..., 0, 1:], moments[..., 1, 1:])

    @cached_property
    def _layout(self) -> _Layout:
        table = self.table
        lanes = 1 + table.weighted + len(self.bounds)
        return _Layout(
            np.stack([table.slots, table.offsets[:-1]], axis=1),
            int(table.offsets[-1]),
            2 if lanes <= 2 else -(-lanes // 4) * 4,
            rounders(np.concatenate([[1.0], self.bounds]), table.rows),
            _REMEMBERED_BYTES // len(table.source.parts),
        )

    def _histograms(self, patterns: Sequence[Pattern]) -> Sums:
        packed, layout = self.rows.pack(patterns), self._layout
        lanes = self._tallies.reduce(lambda tally: tally.histograms(tally.rows.select(packed), layout))
        return self._sums(lanes)

    def _sums(self, lanes: Floats) -> Sums:
        return Sums(lanes, 1 + self.table.weighted, len(self.bounds))


def _batch_size(histogram_bytes: int) -> int:
    return min(max(_BATCH_BYTES // histogram_bytes, 1), _BATCH_PATTERNS)
