"""The histograms of all columns within each of some patterns.

Each histogram is derived from that of a similar set of rows, by adding and subtracting the rows that differ.
The patterns of a beam are mostly near copies of one another, so this counts a fraction of their rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched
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
    add_own_histograms,
    add_unbundled,
    bundles_of,
    extremes_of,
    fill_addends,
    rounders,
)
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Moments, Sums
from striate.data.column import CODE_COUNT
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.kernel import kernel
from striate.runtime.shards import Shards
from striate.runtime.threads import parallel_map, shares, threads_for

_ADDITIONS_WORTH_A_THREAD = 500_000
_BYTES_FOR_MORE_THREADS = 1 << 27
_BATCH_BYTES = 1 << 26
_BATCH_PATTERNS = 256
_CACHE_BYTES = 1 << 26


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
    _counters: Shards[_BlockCounter]

    @classmethod
    def of(cls, rows: Rows, statistics: Statistics, once: bool = False) -> HistogramBuilder:
        """With `once`, a large table's statistics take no memory, but are computed again at each use."""
        of_rows = statistics.of_rows

        def counter(shard: RowBlock) -> _BlockCounter:
            given = of_rows(shard)
            values, labels = np.zeros((0, 0)), np.zeros((0, 0), np.int32)
            if given.dtype.kind == "f":
                values = np.require(given, np.float64, ["C", "W"])
            else:
                labels = np.require(given, np.int32, ["C", "W"])
            return _BlockCounter(shard, Terms(values, labels, shard.weights, shard.cells, np.zeros((0, 0))))

        apply = rows.shards.view if once and rows.table.is_large else rows.shards.map
        return cls(rows, statistics.bounds, apply(counter))

    @property
    def table(self) -> Table:
        return self.rows.table

    def regrouped(self, change: Callable[[RowBlock], RowBlock]) -> HistogramBuilder:
        """The same statistics, after a change to the rows' cells or to which rows are active."""

        def changed(counter: _BlockCounter) -> _BlockCounter:
            rows = change(counter.rows)
            return _BlockCounter(rows, counter.terms._replace(cells=rows.cells))

        counters = self._counters.map(changed)
        return HistogramBuilder(
            Rows(self.table, counters.map(lambda counter: counter.rows)), self.bounds, counters
        )

    def shifted(self, shifts: Floats) -> HistogramBuilder:
        """In its histograms, each row's statistics have `shifts[cell]` added, for the row's cell."""
        counters = self._counters.map(
            lambda counter: _BlockCounter(counter.rows, counter.terms._replace(shifts=shifts))
        )
        return replace(self, bounds=self.bounds + np.abs(shifts).max(axis=0), _counters=counters)

    @cached_property
    def whole(self) -> Sums:
        """The sums of all active rows."""
        return self.root[: self.table.offsets[1]].total()

    @cached_property
    def root(self) -> Sums:
        """The histogram of all active rows."""
        return self._sums(self._count([()], self._plan))[0]

    def histograms(self, patterns: Sequence[Pattern]) -> Iterator[tuple[Sequence[Pattern], Sums]]:
        """Batches of the patterns, as large as memory allows, each with its (patterns, bins) sums.

        Column c has the bins from `table.offsets[c]` to `table.offsets[c + 1]`, the last for missing.
        """
        root = self.root
        if list(patterns) == [()]:
            yield patterns, root[None]
            return
        for batch in _batches(patterns, root.lanes.nbytes):
            yield batch, self._sums(self._count(batch, self._plan))

    def totals(self, patterns: Sequence[Pattern]) -> Sums:
        """The sums of each pattern's rows."""
        plan = self._plan._replace(bundles=NO_COLUMNS, bins=1, cache_bytes=0)
        batches = [self._count(batch, plan)[:, 0] for batch in _batches(patterns, 8 * plan.lanes)]
        return self._sums(np.concatenate([np.zeros((0, plan.lanes)), *batches]))

    def own_histograms(self, patterns: Sequence[Pattern]) -> Floats:
        """For each condition of each pattern, the pattern's histogram in that column: (conditions, codes, 3).

        The lanes are the weight, the rows, and the one statistic, unshifted.
        """
        packed, rounder = self.rows.pack(patterns), self._plan.rounder

        def of_block(counter: _BlockCounter) -> Floats:
            histograms, codes = np.zeros((len(packed.uses), CODE_COUNT, 3)), counter.rows.block.codes
            add_own_histograms(codes, counter.rows.select(packed), packed, counter.terms, rounder, histograms)
            return histograms

        return self._counters.reduce(of_block)

    def blank(self, count: int) -> Sums:
        return self._sums(np.zeros((count, self._plan.lanes)))

    def moments(self, patterns: Sequence[Pattern], cells: int = 1, power: int = 1) -> Moments:
        """For each pattern and each of so many cells, unshifted, with the weights raised to `power`."""
        packed = self.rows.pack(patterns)
        rounder = self._moment_rounder
        moments = self._counters.reduce(lambda counter: counter.moments(packed, cells, power, rounder))
        return Moments(moments[..., 0, 0], moments[..., 1:, 0], moments[..., 1:, 1])

    def extremes(self, cells: int = 1) -> Floats:
        """The lowest and the highest value of each statistic, unshifted: (2, cells, width)."""
        width = len(self.bounds)

        def of_block(counter: _BlockCounter) -> Floats:
            if counter.terms.labels.shape[1]:
                return np.stack([np.zeros((cells, width)), np.ones((cells, width))])
            return extremes_of(counter.terms, counter.rows.is_active, cells)

        return self._counters.reduce(
            of_block, lambda a, b: np.stack([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])
        )

    def addends(self) -> Shards[tuple[Codes, Array, Floats]]:
        """For each block: its codes, the indices of its active rows, and the lanes that each of them adds."""
        plan = self._plan

        def of_block(counter: _BlockCounter) -> tuple[Codes, Array, Floats]:
            indices = np.flatnonzero(counter.rows.is_active).astype(np.uint32)
            addends = np.zeros((len(indices), plan.lanes))
            addends[:, 0] = 1
            fill_addends(indices, 0, counter.terms, plan.rounder, False, addends)
            return counter.rows.block.codes, indices, addends

        return self._counters.map(of_block)

    @cached_property
    def _moment_rounder(self) -> Floats:
        bounds = np.concatenate([[1.0], self.bounds])
        return rounders(np.stack([bounds, bounds**2], axis=1), self.table.rows)

    @cached_property
    def _plan(self) -> _Plan:
        table = self.table
        lanes = 1 + table.weighted + len(self.bounds)
        return _Plan(
            bundles_of(table),
            int(table.offsets[-1]),
            int(table.offsets[1]) if table.columns else 0,
            2 if lanes <= 2 else -(-lanes // 4) * 4,
            rounders(np.concatenate([[1.0], self.bounds]), table.rows),
            _CACHE_BYTES // len(table.source.parts),
        )

    def _count(self, patterns: Sequence[Pattern], plan: _Plan) -> Floats:
        packed = self.rows.pack(patterns)
        return self._counters.reduce(lambda counter: counter.histograms(packed, plan))

    def _sums(self, lanes: Floats) -> Sums:
        return Sums(lanes, 1 + self.table.weighted, len(self.bounds))


def _batches(patterns: Sequence[Pattern], bytes_each: int) -> Iterator[Sequence[Pattern]]:
    return batched(patterns, min(max(_BATCH_BYTES // bytes_each, 1), _BATCH_PATTERNS), strict=False)


class _Plan(NamedTuple):
    """How a table's histograms are laid out and counted.

    The first column has `first_bins` of the `bins`. Without columns, there is one bin of totals.
    """

    bundles: Bundles
    bins: int
    first_bins: int
    lanes: int
    rounder: Floats
    cache_bytes: int


@dataclass
class _BlockCounter:
    """Counts one block of rows, and caches histograms to derive later ones from.

    `known` holds bitsets and their histograms: the empty set, the first one counted, and the latest ones.
    The histograms that it returns are the cached ones, so they must not be written to.
    """

    rows: RowBlock
    terms: Terms
    known: tuple[Bits, Floats] | None = field(default=None, repr=False)

    def histograms(self, patterns: Patterns, plan: _Plan) -> Floats:
        words, is_totals = len(self.rows.active), not len(plan.bundles.members)
        known_bits, known = self.known or (
            np.zeros((1, words), np.uint64),
            np.zeros((1, plan.bins, plan.lanes)),
        )
        if is_totals:
            known = known[:, : plan.first_bins].sum(axis=1, keepdims=True)
        kept = min(len(known), 2)
        bits = np.empty((kept + patterns.size, words), np.uint64)
        bits[:kept] = known_bits[:kept]
        sets = Sets(known_bits, patterns.rows(self.rows.block.codes, self.rows.active, out=bits[kept:]))
        order, bases, changed = nearest_sets(sets)
        # Both arrays start with the sets that stay known, so that caching them needs no copy.
        stacked = _written_zeros((len(bits), plan.bins, plan.lanes))
        stacked[:kept], histograms = known[:kept], stacked[kept:]
        self._add_changes(sets, bases, changed, plan, histograms)
        _add_bases(known.reshape(len(known), -1), histograms.reshape(len(histograms), -1), order, bases)
        if not is_totals:
            capacity = max(kept + plan.cache_bytes // (bits[0].nbytes + known[0].nbytes), 2)
            self.known = (
                (bits, stacked)
                if capacity >= len(bits)
                else (bits[:capacity].copy(), stacked[:capacity].copy())
            )
        return histograms

    def moments(self, patterns: Patterns, cells: int, power: int, rounder: Floats) -> Floats:
        bits = self.rows.select(patterns)
        sets = Sets(np.zeros((1, bits.shape[1]), np.uint64), bits)
        order, bases, changed = nearest_sets(sets)
        moments = _written_zeros((patterns.size, cells, *rounder.shape))
        threads = _threads(
            4 * changed * (1 + self.terms.values.shape[1] + self.terms.labels.shape[1]), moments
        )
        tiles = Tiles.of(bits.shape[1], threads)
        _add_on_threads(
            lambda own: add_moments((sets, bases), self.terms, power, rounder, tiles, own), threads, moments
        )
        size = cells * rounder.size
        _add_bases(np.zeros((1, size)), moments.reshape(-1, size), order, bases)
        return moments

    def _add_changes(
        self, sets: Sets, bases: Integers, changed: int, plan: _Plan, histograms: Floats
    ) -> None:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        bundles, codes = plan.bundles, self.rows.block.codes
        count = len(bundles.offsets) - 1
        groups = [bundles.part(*span) for span in shares(count, -(-count // TILE_BUNDLES))]
        additions = changed * (count + 4) * plan.lanes // 2 + 2 * sets.new.size
        threads = _threads(additions, histograms)
        threads = 1 if len(groups) >= 3 * threads else threads
        jobs = [(group, Tiles.of(sets.new.shape[1], threads)) for group in groups]

        def add(own: Floats) -> None:
            joint = own if bundles.is_plain else _written_zeros((len(own), bundles.offsets[-1], plan.lanes))
            parallel_map(
                lambda job: add_changes(
                    codes, job[0], (sets, bases), self.terms, plan.rounder, job[1], joint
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
    min_additions = max(_ADDITIONS_WORTH_A_THREAD, total.size)
    return min(threads_for(additions, min_additions), 2 + _BYTES_FOR_MORE_THREADS // max(total.nbytes, 1))


def _add_on_threads(add: Callable[[Floats], None], threads: int, total: Floats) -> None:
    """Each thread adds into an array of its own."""
    others = [_written_zeros(total.shape) for _ in range(threads - 1)]
    parallel_map(add, [total, *others])
    for sums in others:
        total += sums


@kernel
def _add_bases(known: Floats, changes: Floats, order: Integers, bases: Integers) -> None:
    for index in order:
        own = changes[index]
        base = known[bases[index]] if bases[index] < len(known) else changes[bases[index] - len(known)]
        for lane in range(len(own)):
            own[lane] += base[lane]
