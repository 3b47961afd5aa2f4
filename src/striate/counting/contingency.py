"""Contingency tables of many columns at once. Counts are exact, whatever the threads and partitions.

All pairs of unweighted columns are crossed by counting the bits that their buckets share, and all else in a
pass over the codes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting import bitsets
from striate.counting.bitsets import Patterns, all_bits, to_mask
from striate.counting.kernels import rounders
from striate.counting.rows import RowBlock, Rows
from striate.data.column import CODE_COUNT
from striate.data.table import Table
from striate.runtime.intrinsics import popcount
from striate.runtime.kernel import kernel, lean_kernel
from striate.runtime.progress import allow_stop
from striate.runtime.threads import parallel_map, shares, threads_for

_STEPS_WORTH_A_THREAD = 1_000_000
_WORDS_WORTH_A_THREAD = 1_000_000
_WORDS_IN_CACHE = 512
_BITSETS_IN_CACHE = 64
_FEW_ROWS = 0.5  # Below this share of a block, the active rows are picked out first.
_PAIRS_FOR_A_PICK = 8  # Picking one column's codes costs as much as crossing so many pairs.


@dataclass(frozen=True)
class BucketMap:
    """How the codes of some columns fall into buckets, which are numbered on from column to column.

    Column c is row `slots[c]` of the codes, and its code k is in bucket `offsets[c] + lookups[c, k]`.
    Each column's last bucket is for missing values.
    """

    slots: Integers
    lookups: Codes
    offsets: Integers

    @classmethod
    def of_bins(cls, table: Table) -> BucketMap:
        """Each micro bin as a bucket of its own."""
        last = np.diff(table.offsets)[:, None] - 1
        return cls(table.slots, np.minimum(np.arange(CODE_COUNT), last).astype(np.uint8), table.offsets)

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, columns: slice | Sequence[int] | Integers) -> BucketMap:
        offsets = np.concatenate([[0], np.cumsum(self.widths[columns])])
        return BucketMap(self.slots[columns], self.lookups[columns], offsets)

    @cached_property
    def widths(self) -> Integers:
        return np.diff(self.offsets)

    @cached_property
    def patterns(self) -> Patterns:
        """One for each bucket."""
        buckets = int(self.offsets[-1])
        holds = np.zeros((buckets, CODE_COUNT), bool)
        holds[self.offsets[:-1, None] + self.lookups, np.arange(CODE_COUNT)] = True
        code_sets = np.packbits(holds, axis=1, bitorder="little").view(np.uint64)
        uses = np.arange(buckets).repeat(2).reshape(-1, 2)
        return Patterns(buckets, uses, np.repeat(self.slots, self.widths), code_sets)


def cross(rows: Rows, by: BucketMap, columns: BucketMap) -> Floats:
    """The weight in each bucket of `columns`, with one leading axis for the buckets of each column of `by`."""

    def groups(shard: RowBlock) -> Array:
        joint = np.zeros(shard.block.rows, np.uint32)
        for slot, lookup, width in zip(by.slots, by.lookups, by.widths, strict=True):
            _subdivide(joint, shard.block.codes[slot], lookup, width)
        return joint

    return cross_groups(rows, groups, int(by.widths.prod()), columns).reshape(*by.widths, columns.offsets[-1])


def cross_sets(rows: Rows, sets: Callable[[RowBlock], Bits], count: int, columns: BucketMap) -> Floats:
    """The (count, buckets) weights within a few sets of rows, which may overlap, in one pass."""

    def groups(shard: RowBlock) -> Array:
        memberships = np.zeros(shard.block.rows, np.uint32)
        for index, bits in enumerate(sets(shard)):
            memberships |= to_mask(bits, shard.block.rows).astype(np.uint32) << index
        return memberships

    holds = np.arange(1 << count) >> np.arange(count)[:, None] & 1
    return np.asarray(holds @ cross_groups(rows, groups, 1 << count, columns))


def cross_all(rows: Rows, first: BucketMap, second: BucketMap) -> Array:
    """The weight in each bucket of `first` and each of `second`: the tables of all pairs, side by side."""
    if rows.table.weighted:
        return np.concatenate([cross(rows, first[[index]], second) for index in range(len(first))])
    packed, others = first.patterns, None if first is second else second.patterns
    offsets, other_offsets = first.offsets, second.offsets

    def of_block(shard: RowBlock) -> Array:
        codes, active = shard.block.codes, shard.active
        if (
            len(first) * len(second) > _PAIRS_FOR_A_PICK * len(codes)
            and (at := _few_active(shard)) is not None
        ):
            codes, active = codes.take(np.append(at, np.zeros(-len(at) % 64, int)), axis=1), all_bits(len(at))
        down = _BucketBits.of(packed.rows(codes, active), offsets)
        return _overlaps(
            down, down if others is None else _BucketBits.of(others.rows(codes, active), other_offsets)
        )

    return rows.shards.reduce(of_block)


def _few_active(shard: RowBlock) -> Integers | None:
    are_few = np.bitwise_count(shard.active).sum() < _FEW_ROWS * shard.block.rows
    return np.flatnonzero(shard.is_active) if are_few else None


def effective_unit(rows: Rows) -> float:
    """The factor that makes the weights add up to the effective sample size, (Σw)² / Σw²."""
    if not rows.table.weighted:
        return 1.0
    total = rows.table.rows

    def of_block(shard: RowBlock) -> Floats:
        weights = shard.weights[shard.is_active]
        return np.array([_on_grid(weights, total).sum(), _on_grid(weights**2, total).sum()])

    weight, squares = rows.shards.reduce(of_block)
    return float(weight / squares) if squares else 1.0


def _on_grid(weights: Floats, rows: int) -> Floats:
    """Rounded so that their sum is exact in any order."""
    rounder = rounders(np.ones(1), rows)[0]
    return np.asarray(weights + rounder - rounder)


def cross_groups(
    rows: Rows, groups_of: Callable[[RowBlock], Array], groups: int, columns: BucketMap
) -> Floats:
    """The (groups, buckets) weights, where `groups_of` gives each row of a block its group as a uint32."""
    total = rows.table.rows

    def of_block(shard: RowBlock) -> Floats:
        labels, active, at = groups_of(shard), shard.is_active, _few_active(shard)
        # Whole numbers add faster than floats.
        amounts = _on_grid(shard.weights, total) * active if len(shard.weights) else active.astype(np.int32)
        if at is not None:
            labels, amounts = labels[at], amounts[at]
        counts = np.empty((groups, columns.offsets[-1]))
        layout = columns.slots, columns.lookups, columns.offsets
        parallel_map(
            lambda span: _count_groups(shard.block.codes, layout, span, at, labels, amounts, counts),
            shares(len(columns), threads_for(len(labels) * len(columns), _STEPS_WORTH_A_THREAD)),
        )
        return counts

    return rows.shards.reduce(of_block)


@lean_kernel
def _subdivide(groups: Array, codes: Codes, lookup: Codes, width: int) -> None:
    for row in range(len(groups)):
        groups[row] = groups[row] * width + lookup[codes[row]]


@kernel
def _count_groups(
    codes: Codes,
    layout: tuple[Integers, Codes, Integers],
    span: tuple[int, int],
    rows: Integers | None,
    groups: Array,
    amounts: Array,
    counts: Floats,
) -> None:
    """`groups` and `amounts` are those of the `rows`, or of all rows."""
    slots, lookups, offsets = layout
    # Four columns at a time, so that runs of one code do not make each addition wait for the last.
    for first in range(span[0], span[1], 4):
        stop = min(first + 4, span[1])
        start, width = offsets[first], np.uint64(offsets[stop] - offsets[first] + 1)
        tally = np.zeros(len(counts) * np.int64(width), amounts.dtype)
        # Past the last column, rows go to a spare bucket.
        cells = np.full((4, CODE_COUNT), width - np.uint64(1), np.uint16)
        for column in range(first, stop):
            for code in range(CODE_COUNT):
                cells[column - first, code] = offsets[column] - start + lookups[column, code]
        a, b = codes[slots[first]], codes[slots[min(first + 1, stop - 1)]]
        c, d = codes[slots[min(first + 2, stop - 1)]], codes[slots[stop - 1]]
        to_a, to_b, to_c, to_d = cells[0], cells[1], cells[2], cells[3]
        for entry in range(len(groups)):
            base, amount = groups[entry] * width, amounts[entry]
            row = np.uint64(entry if rows is None else rows[entry])
            at_a, at_b, at_c, at_d = to_a[a[row]], to_b[b[row]], to_c[c[row]], to_d[d[row]]
            tally[base + at_a] += amount
            tally[base + at_b] += amount
            tally[base + at_c] += amount
            tally[base + at_d] += amount
        for group in range(len(counts)):
            for bucket in range(offsets[stop] - start):
                counts[group, start + bucket] = tally[group * np.int64(width) + bucket]


class _BucketBits(NamedTuple):
    """A bitset for each bucket. Those from `offsets[c]` to `offsets[c + 1]` share out the rows by column c.

    Only the buckets `counted` are compared: not the empty ones, nor each column's first, which is what the
    others leave.
    """

    bits: Bits
    offsets: Integers
    sizes: Integers
    counted: Integers

    @classmethod
    def of(cls, bits: Bits, offsets: Integers) -> _BucketBits:
        sizes = bitsets.sizes(bits)
        is_counted = sizes > 0
        is_counted[offsets[:-1]] = False
        return cls(bits, offsets, sizes, np.flatnonzero(is_counted))


def _overlaps(down: _BucketBits, across: _BucketBits) -> Integers:
    """How many rows each bucket of `down` shares with each of `across`."""
    counts, words = np.zeros((len(down.bits), len(across.bits)), np.int64), down.bits.shape[1]
    runs, is_symmetric = range(0, len(down.counted), _BITSETS_IN_CACHE), down is across
    threads = threads_for(len(down.counted) * len(across.counted) * words, _WORDS_WORTH_A_THREAD)

    def count(low: int, starts: range) -> None:
        for start in starts:
            allow_stop()
            _count_tile(down, across, (start, low), is_symmetric, counts)

    # Threads take a tile at a time, since only the caller's hears of a stop.
    jobs = [runs[index : index + 1] for index in range(len(runs))] if threads > 1 else [runs]
    for low in range(0, words, _WORDS_IN_CACHE):
        parallel_map(partial(count, low), jobs)
    _complete(down, across, is_symmetric, counts)
    return counts


@lean_kernel
def _count_tile(
    down: _BucketBits, across: _BucketBits, corner: tuple[int, int], is_symmetric: bool, counts: Integers
) -> None:
    """The tile of `down` from that counted bucket and word. If symmetric, cells left of its diagonal are skipped."""
    start, low = corner
    first, buckets, second, others = down.bits, down.counted, across.bits, across.counted
    stop, high, last = min(start + _BITSETS_IN_CACHE, len(buckets)), low + _WORDS_IN_CACHE, len(others) - 1
    for other in range(start if is_symmetric else 0, len(others), 4):
        a, b = second[others[other], low:high], second[others[min(other + 1, last)], low:high]
        c, d = second[others[min(other + 2, last)], low:high], second[others[min(other + 3, last)], low:high]
        # Two bitsets against four, so that a word once loaded serves several pairs.
        for bucket in range(start, stop, 2):
            x, y = first[buckets[bucket], low:high], first[buckets[min(bucket + 1, stop - 1)], low:high]
            xa = xb = xc = xd = ya = yb = yc = yd = 0
            for word in range(len(x)):
                xa, ya = xa + popcount(x[word] & a[word]), ya + popcount(y[word] & a[word])
                xb, yb = xb + popcount(x[word] & b[word]), yb + popcount(y[word] & b[word])
                xc, yc = xc + popcount(x[word] & c[word]), yc + popcount(y[word] & c[word])
                xd, yd = xd + popcount(x[word] & d[word]), yd + popcount(y[word] & d[word])
            shared = (xa, xb, xc, xd), (ya, yb, yc, yd)
            for i in range(min(2, stop - bucket)):
                for j in range(min(4, len(others) - other)):
                    counts[buckets[bucket + i], others[other + j]] += shared[i][j]


@lean_kernel
def _complete(down: _BucketBits, across: _BucketBits, is_symmetric: bool, counts: Integers) -> None:
    """Fill in the cells that were skipped."""
    for bucket in down.counted:
        own = counts[bucket]
        for other in range(bucket if is_symmetric else 0):
            own[other] = counts[other, bucket]
    for bucket in down.counted:
        own = counts[bucket]
        for column in range(len(across.offsets) - 1):
            left = down.sizes[bucket]
            for other in range(across.offsets[column] + 1, across.offsets[column + 1]):
                left -= own[np.uint64(other)]
            own[across.offsets[column]] = left
    for column in range(len(down.offsets) - 1):
        rest = counts[down.offsets[column]]
        for other in range(len(rest)):
            rest[other] = across.sizes[other]
        for bucket in range(down.offsets[column] + 1, down.offsets[column + 1]):
            for other in range(len(rest)):
                rest[other] -= counts[bucket, other]
