"""The histograms of all columns within each of some patterns.

Each histogram is derived from that of a similar set of rows, by adding and subtracting the rows that differ.
The patterns of a beam are mostly near copies of one another, so this counts a fraction of their rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import batched
from math import prod
from operator import call
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting.bitsets import Patterns, Sets, nearest_sets
from striate.counting.kernels import (
    NO_COLUMNS,
    Bundles,
    Terms,
    Tiles,
    add_moments,
    add_own_histograms,
    add_unbundled,
    bundles_of,
    change_adder,
    fill_addends,
    rounders,
    widen_extremes,
)
from striate.counting.rows import RowBlock, Rows
from striate.counting.sums import Moments, Sums
from striate.data.column import CODE_COUNT
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.kernel import lean_kernel
from striate.runtime.shards import Shards
from striate.runtime.threads import parallel_map, shares, threads_for

_ADDITIONS_WORTH_A_THREAD = 250_000
_BUNDLES_FOR_A_THREAD = 12
_CLASSES_FOR_A_CELL = 4
_LANES_WORTH_A_THREAD = 150_000
_BYTES_FOR_MORE_THREADS = 1 << 27
_BATCH_BYTES = 1 << 26
_BATCH_PATTERNS = 256
_CACHE_BYTES = 1 << 26
_MAX_CELLS_KEPT_JOINTLY = 1 << 27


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

    def own_histograms(self, patterns: Sequence[Pattern], uses: Sequence[tuple[int, int]]) -> Floats:
        """For sorted pairs of a pattern's index and a column, its histogram in that column: (uses, codes, 4).

        The lanes are the weight, the one statistic, unshifted, and with weights the rows.
        """
        packed, rounder = self.rows.pack(patterns), self._plan.rounder
        slots = np.array([(index, self.table.slots.item(column)) for index, column in uses], np.int64)

        def of_block(counter: _BlockCounter) -> Floats:
            histograms, codes = np.zeros((len(slots), CODE_COUNT, 4)), counter.rows.block.codes
            add_own_histograms(codes, counter.rows.select(packed), slots, counter.terms, rounder, histograms)
            return histograms

        return self._counters.reduce(of_block)

    def moments(self, patterns: Sequence[Pattern], cells: int = 1, power: int = 1) -> Moments:
        """For each pattern and each of so many cells, unshifted, with the weights raised to `power`."""
        return Moments.of(self.moment_lanes(patterns, cells, power))

    def moment_lanes(self, patterns: Sequence[Pattern], cells: int = 1, power: int = 1) -> Floats:
        """The `moments` as one array, which must not be written to: (patterns, cells, 1 + width, 2)."""
        packed, rounder = self.rows.pack(patterns), _moment_rounder(self.bounds.tobytes(), self.table.rows)
        cache_bytes = _CACHE_BYTES // 4 // len(self.table.source.parts)
        return self._counters.reduce(lambda own: own.moments(packed, cells, power, rounder, cache_bytes))

    def extremes(self, cells: int = 1) -> Floats:
        """The lowest and the highest value of each statistic, unshifted: (2, cells, width)."""
        width = len(self.bounds)

        def of_block(counter: _BlockCounter) -> Floats:
            if counter.terms.labels.shape[1]:
                return np.stack([np.zeros((cells, width)), np.ones((cells, width))])
            extremes = np.array([np.inf, -np.inf]).repeat(cells * width).reshape(2, cells, width)
            widen_extremes(counter.terms, counter.rows.is_active, extremes)
            return extremes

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
            fill_addends(indices, counter.terms, plan.rounder, False, addends)
            return counter.rows.block.codes, indices, addends

        return self._counters.map(of_block)

    @cached_property
    def _plan(self) -> _Plan:
        table = self.table
        lanes = 1 + table.weighted + len(self.bounds)
        return _Plan(
            bundles_of(table),
            int(table.offsets[-1]),
            int(table.offsets[1]) if table.columns else 0,
            2 if lanes <= 2 else -(-lanes // 4) * 4,
            rounders(np.array([1.0, *self.bounds.tolist()]), table.rows),
            _CACHE_BYTES // len(table.source.parts),
            table.rows * len(table.columns) <= _MAX_CELLS_KEPT_JOINTLY,
        )

    def _count(self, patterns: Sequence[Pattern], plan: _Plan) -> Floats:
        packed = self.rows.pack(patterns)
        return self._counters.reduce(lambda counter: counter.histograms(packed, plan))

    def _sums(self, lanes: Floats) -> Sums:
        return Sums(lanes, 1 + self.table.weighted, len(self.bounds))


@lru_cache(maxsize=16)
def _moment_rounder(bounds: bytes, rows: int) -> Floats:
    each = np.concatenate([[1.0], np.frombuffer(bounds)])
    return rounders(np.stack([each, each**2], axis=1), rows)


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
    keeps_codes: bool


class _Known(NamedTuple):
    """The `bits` of the empty set, of the `first` set that was counted, and of the `latest`; with those two's sums."""

    bits: Bits
    first: Floats
    latest: Floats


@dataclass
class _BlockCounter:
    """Counts one block of rows, and caches sums to derive later ones from.

    The arrays that it returns are the cached ones, so they must not be written to.
    """

    rows: RowBlock
    terms: Terms
    known_histograms: _Known | None = field(default=None, repr=False)
    known_moments: dict[tuple[int, int], _Known] = field(default_factory=dict, repr=False)

    def histograms(self, patterns: Patterns, plan: _Plan) -> Floats:
        known = self.known_histograms or self._nothing_known(plan.bins, plan.lanes)
        if is_totals := not len(plan.bundles.members):
            known = _Known(
                known.bits, *(own[:, : plan.first_bins].sum(axis=1, keepdims=True) for own in known[1:])
            )
        add = partial(self._add_shifted, plan, self.terms)
        histograms, known = self._derived(known, patterns, add, plan.cache_bytes)
        if not is_totals:
            self.known_histograms = known
        return histograms

    def moments(
        self, patterns: Patterns, cells: int, power: int, rounder: Floats, cache_bytes: int
    ) -> Floats:
        terms = self.terms

        def add(changes: tuple[Sets, Integers], changed: int, moments: Floats) -> None:
            threads = _threads(4 * changed * (1 + terms.values.shape[1] + terms.labels.shape[1]), moments)
            tiles = Tiles.of(len(self.rows.active), threads)
            job = partial(add_moments, changes, terms, power, rounder, tiles)
            _add_on_threads(lambda own: [partial(job, own)], threads, moments)

        known = self.known_moments.get((cells, power)) or self._nothing_known(cells, *rounder.shape)
        moments, self.known_moments[cells, power] = self._derived(known, patterns, add, cache_bytes)
        return moments

    def _nothing_known(self, *shape: int) -> _Known:
        nothing = np.empty((0, *shape))
        return _Known(np.zeros((1, len(self.rows.active)), np.uint64), nothing, nothing)

    def _derived(
        self,
        known: _Known,
        patterns: Patterns,
        add_changes: Callable[[tuple[Sets, Integers], int, Floats], None],
        cache_bytes: int,
    ) -> tuple[Floats, _Known]:
        """The patterns' sums, and what is known afterwards."""
        kept, active, shape = 1 + len(known.first), self.rows.active, known.first.shape[1:]
        bits, sums = (
            np.empty((2 + patterns.size, len(active)), np.uint64),
            _written_zeros((patterns.size, *shape)),
        )
        bits[:kept], size = known.bits[:kept], prod(shape)
        sets = Sets(known.bits, patterns.rows(self.rows.block.codes, active, out=bits[2:]))
        order, bases, changed = nearest_sets(sets)
        add_changes((sets, bases), changed, sums)
        flat = known.first.reshape(-1, size), known.latest.reshape(-1, size), sums.reshape(-1, size)
        parallel_map(
            partial(_add_bases, *flat, order, bases),
            shares(size, threads_for(sums.size, _LANES_WORTH_A_THREAD)),
        )

        if not patterns.size:
            return sums, known
        if kept == 1:
            bits[1], known = bits[2], known._replace(first=sums if len(sums) == 1 else sums[:1].copy())
        if (capacity := cache_bytes // (8 * (len(active) + size))) < len(sums):
            return sums, _Known(bits[: 2 + capacity].copy(), known.first, sums[:capacity].copy())
        return sums, _Known(bits, known.first, sums)

    def _add_shifted(
        self, plan: _Plan, terms: Terms, changes: tuple[Sets, Integers], changed: int, histograms: Floats
    ) -> None:
        """A shift touches every class. With many of those, each bin gets each cell's shift times its rows in it."""
        cells, classes = terms.shifts.shape
        is_worth_it = classes > _CLASSES_FOR_A_CELL * max(cells, 8) and changed > len(histograms) * CODE_COUNT
        if not (is_worth_it and terms.labels.shape[1] and len(terms.cells)) or len(terms.weights):
            return self._add_changes(plan, terms, changes, changed, histograms)
        unshifted, by_cell = (
            terms._replace(shifts=np.zeros((0, 0))),
            plan._replace(lanes=cells // 4 * 4 + 4, rounder=plan.rounder[: 1 + cells]),
        )
        self._add_changes(plan, unshifted, changes, changed, histograms)
        counts = _written_zeros((len(histograms), plan.bins, by_cell.lanes))
        labels = terms.cells.astype(np.int32)[:, None]
        self._add_changes(by_cell, unshifted._replace(labels=labels), changes, changed, counts)
        on_grid = terms.shifts + plan.rounder[1:] - plan.rounder[1:]
        for own, histogram in zip(counts, histograms, strict=True):
            histogram[:, 1 : 1 + classes] += own[:, 1 : 1 + cells] @ on_grid
        return None

    def _add_changes(
        self, plan: _Plan, terms: Terms, changes: tuple[Sets, Integers], changed: int, histograms: Floats
    ) -> None:
        """Threads share out the columns of a wide table, and the rows of a narrow one."""
        bundles, block, count = plan.bundles, self.rows.block, len(plan.bundles.slots)
        codes = block.codes, bundles.joint_codes(block, plan.keeps_codes)
        additions = changed * (count + 4) * plan.lanes // 2 + 2 * len(histograms) * block.words
        spans, threads = [(0, count)], threads_for(additions, _ADDITIONS_WORTH_A_THREAD)
        if count >= _BUNDLES_FOR_A_THREAD * threads:
            spans, threads = [(4 * low, 4 * high) for low, high in shares(-(-count // 4), threads)], 1
        else:
            threads = _threads(additions, histograms)
        shape = len(histograms), bundles.offsets.item(-1), plan.lanes
        joint = histograms if bundles.is_plain else _written_zeros(shape)
        work = [(span, Tiles.of(block.words, threads)) for span in spans]

        def jobs(own: Floats) -> list[Callable[[], None]]:
            return [
                change_adder(codes, bundles, span, changes, terms, plan.rounder, tiles, own)
                for span, tiles in work
            ]

        _add_on_threads(jobs, threads, joint)
        if not bundles.is_plain:
            add_unbundled(joint.reshape(len(joint), -1), bundles, histograms.reshape(len(joint), -1))


def _written_zeros(shape: tuple[int, ...]) -> Floats:
    """Adding into np.zeros reads each new page and then copies it, which interrupts the other threads."""
    zeros = np.empty(shape)
    if zeros.size < _LANES_WORTH_A_THREAD:
        zeros.fill(0)
    else:
        parts = np.array_split(zeros.ravel(), threads_for(zeros.size, _LANES_WORTH_A_THREAD))
        parallel_map(lambda part: part.fill(0), parts)
    return zeros


def _threads(additions: int, total: Floats) -> int:
    """Each thread needs a copy of `total`, which takes memory, and time to add."""
    min_additions = max(_ADDITIONS_WORTH_A_THREAD, total.size)
    return min(threads_for(additions, min_additions), 2 + _BYTES_FOR_MORE_THREADS // max(total.nbytes, 1))


def _add_on_threads(jobs: Callable[[Floats], list[Callable[[], None]]], threads: int, total: Floats) -> None:
    """So many threads each add into an array of their own."""
    others = [_written_zeros(total.shape) for _ in range(threads - 1)]
    parallel_map(call, [job for own in (total, *others) for job in jobs(own)])
    for sums in others:
        total += sums


@lean_kernel
def _add_bases(
    first: Floats, latest: Floats, changes: Floats, order: Integers, bases: Integers, lanes: tuple[int, int]
) -> None:
    """Bases are numbered as in `_Known`, and then come the changed sets themselves."""
    for position in range(len(order)):
        own, at = changes[order[position]], bases[order[position]] - 1 - len(first)
        if bases[order[position]]:
            base = first[0] if at < 0 else latest[at] if at < len(latest) else changes[at - len(latest)]
            for lane in range(np.uint64(lanes[0]), np.uint64(lanes[1])):
                own[lane] += base[lane]
