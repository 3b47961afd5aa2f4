"""The histograms of all columns within each of some patterns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting.bitsets import Patterns, Sets, nearest_sets
from striate.counting.kernels import (
    NO_COLUMNS,
    TILE_BUNDLES,
    Bundles,
    Terms,
    Tiles,
    add_changes,
    add_moments,
    add_unbundled,
    bundles_of,
    extremes_of,
    fill_addends,
    rounders,
)
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Moments, Sums
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.kernel import kernel
from striate.runtime.shards import Shards
from striate.runtime.threads import parallel_map, shares, threads_for

# MERGED: Histograms of one block of rows. Each is reached from that of a similar set, by the rows that differ.
#
# The patterns of a beam are mostly near copies of one another, so this counts a fraction of their rows.

_ADDITIONS_WORTH_A_THREAD = 500_000
_BYTES_FOR_MORE_THREADS = 1 << 27


class Layout(NamedTuple):
    """The first column has `first_bins` of the `bins`. Without columns, there is one bin of totals."""

    bundles: Bundles
    bins: int
    first_bins: int
    lanes: int
    rounder: Floats
    remembered_bytes: int


@dataclass
class Tally:
    """`known` holds sets and their histograms: the empty set, the first one counted, and the latest ones.

    The histograms that it returns are the ones that it remembers, so they must not be written to.
    """

    rows: RowBlock
    terms: Terms
    known: tuple[Bits, Floats] | None = field(default=None, repr=False)

    def histograms(self, patterns: Patterns, layout: Layout) -> Floats:
        words, is_totals = len(self.rows.active), not len(layout.bundles.members)
        known_bits, known = self.known or (
            np.zeros((1, words), np.uint64),
            np.zeros((1, layout.bins, layout.lanes)),
        )
        if is_totals:
            known = known[:, : layout.first_bins].sum(axis=1, keepdims=True)
        kept = min(len(known), 2)
        bits = np.empty((kept + patterns.size, words), np.uint64)
        bits[:kept] = known_bits[:kept]
        sets = Sets(known_bits, patterns.rows(self.rows.block.codes, self.rows.active, out=bits[kept:]))
        order, bases, changed = nearest_sets(sets)
        # Both arrays start with the lines that stay known, so that remembering them needs no copy.
        lines = _written_zeros((len(bits), layout.bins, layout.lanes))
        lines[:kept], histograms = known[:kept], lines[kept:]
        self._add_changes(sets, bases, changed, layout, histograms)
        _add_bases(known.reshape(len(known), -1), histograms.reshape(len(histograms), -1), order, bases)
        if not is_totals:
            room = max(kept + layout.remembered_bytes // (bits[0].nbytes + known[0].nbytes), 2)
            self.known = (bits, lines) if room >= len(bits) else (bits[:room].copy(), lines[:room].copy())
        return histograms

    def moments(self, patterns: Patterns, cells: int, power: int, rounder: Floats) -> Floats:
        bits = self.rows.select(patterns)
        moments = _written_zeros((patterns.size, cells, *rounder.shape))
        threads = _threads(
            64 * bits.size * (1 + self.terms.values.shape[1] + self.terms.labels.shape[1]), moments
        )
        tiles = Tiles.of(bits.shape[1], threads)
        _add_on_threads(
            lambda own: add_moments(bits, self.terms, power, rounder, tiles, own), threads, moments
        )
        return moments

    def _add_changes(
        self, sets: Sets, bases: Integers, changed: int, layout: Layout, histograms: Floats
    ) -> None:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        bundles, codes = layout.bundles, self.rows.block.codes
        lines = len(bundles.offsets) - 1
        groups = [bundles.part(*span) for span in shares(lines, -(-lines // TILE_BUNDLES))]
        additions = changed * (lines + 4) * layout.lanes // 2 + 2 * sets.new.size
        threads = _threads(additions, histograms)
        threads = 1 if len(groups) >= 3 * threads else threads
        jobs = [(group, Tiles.of(sets.new.shape[1], threads)) for group in groups]

        def add(own: Floats) -> None:
            joint = own if bundles.is_plain else _written_zeros((len(own), bundles.offsets[-1], layout.lanes))
            parallel_map(
                lambda job: add_changes(
                    codes, job[0], (sets, bases), self.terms, layout.rounder, job[1], joint
                ),
                jobs,
            )
            if not bundles.is_plain:
                add_unbundled(joint.reshape(len(own), -1), bundles, own.reshape(len(own), -1))

        _add_on_threads(add, threads, histograms)


def _written_zeros(shape: tuple[int, ...]) -> Floats:
    """Adding into np.zeros reads each new page and then copies it, which interrupts the other threads."""
    return np.full(shape, 0.0)


def _threads(additions: int, total: Floats) -> int:
    """Each thread needs a copy of `total`, which takes memory, and time to add."""
    worth = max(_ADDITIONS_WORTH_A_THREAD, total.size)
    return min(threads_for(additions, worth), 2 + _BYTES_FOR_MORE_THREADS // max(total.nbytes, 1))


def _add_on_threads(add: Callable[[Floats], None], threads: int, total: Floats) -> None:
    """Each thread adds into an array of its own."""
    others = [_written_zeros(total.shape) for _ in range(threads - 1)]
    parallel_map(add, [total, *others])
    for sums in others:
        total += sums


@kernel
def _add_bases(known: Floats, changes: Floats, order: Integers, bases: Integers) -> None:
    for line in order:
        own = changes[line]
        base = known[bases[line]] if bases[line] < len(known) else changes[bases[line] - len(known)]
        for place in range(len(own)):
            own[place] += base[place]


# MERGED: The one question that algorithms ask: the histograms of all columns within each of these patterns.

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
class HistogramBuilder:
    """Sums of statistics over the active rows. Results are the same for any threads and partitions."""

    rows: Rows
    bounds: Floats
    _tallies: Shards[Tally]

    @classmethod
    def of(cls, rows: Rows, statistics: Statistics, once: bool = False) -> HistogramBuilder:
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

    def regrouped(self, change: Callable[[RowBlock], RowBlock]) -> HistogramBuilder:
        """The same statistics, after a change to the rows' cells or to which rows are active."""

        def changed(tally: Tally) -> Tally:
            rows = change(tally.rows)
            return Tally(rows, tally.terms._replace(cells=rows.cells))

        tallies = self._tallies.map(changed)
        return HistogramBuilder(Rows(self.table, tallies.map(lambda tally: tally.rows)), self.bounds, tallies)

    def shifted(self, shifts: Floats) -> HistogramBuilder:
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
