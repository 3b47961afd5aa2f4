"""Contingency tables of many columns at once. Counts are exact, whatever the threads and partitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from striate.arrays import Array, Bits, Codes, Floats, Integers
from striate.counting.bitsets import Patterns, to_mask
from striate.counting.kernels import rounders
from striate.counting.overlaps import Buckets, overlaps
from striate.counting.rows import RowBlock, Rows
from striate.data.table import Table
from striate.runtime.kernel import kernel
from striate.runtime.threads import parallel_map, shares, threads_for

_STEPS_WORTH_A_THREAD = 1_000_000


@dataclass(frozen=True)
class Folding:
    """How the codes of some columns fall into buckets, which are numbered on from column to column.

    Column c is line `slots[c]` of the codes, and its code k is in bucket `offsets[c] + lookups[c, k]`.
    Each column's last bucket is for missing values.
    """

    slots: Integers
    lookups: Codes
    offsets: Integers

    @classmethod
    def of_bins(cls, table: Table) -> "Folding":
        """Each micro bin as a bucket of its own."""
        last = np.diff(table.offsets)[:, None] - 1
        return cls(table.slots, np.minimum(np.arange(256), last).astype(np.uint8), table.offsets)

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, columns: slice | Sequence[int] | Integers) -> "Folding":
        offsets = np.concatenate([[0], np.cumsum(self.widths[columns])])
        return Folding(self.slots[columns], self.lookups[columns], offsets)

    @cached_property
    def widths(self) -> Integers:
        return np.diff(self.offsets)

    @cached_property
    def patterns(self) -> Patterns:
        """One for each bucket."""
        buckets = int(self.offsets[-1])
        holds = np.zeros((buckets, 256), bool)
        holds[self.offsets[:-1, None] + self.lookups, np.arange(256)] = True
        code_sets = np.packbits(holds, axis=1, bitorder="little").view(np.uint64)
        uses = np.arange(buckets).repeat(2).reshape(-1, 2)
        return Patterns(buckets, uses, np.repeat(self.slots, self.widths), code_sets)


def cross(rows: Rows, by: Folding, columns: Folding) -> Floats:
    """The weight in each bucket of `columns`, with one leading axis for the buckets of each column of `by`."""

    def groups(shard: RowBlock) -> Array:
        joint = np.zeros(shard.block.rows, np.uint32)
        for slot, lookup, width in zip(by.slots, by.lookups, by.widths, strict=True):
            _subdivide(joint, shard.block.codes[slot], lookup, width)
        return joint

    return _cross(rows, groups, int(by.widths.prod()), columns).reshape(*by.widths, columns.offsets[-1])


def cross_sets(rows: Rows, sets: Callable[[RowBlock], Bits], count: int, columns: Folding) -> Floats:
    """The (count, buckets) weights within a few sets of rows, which may overlap, in one pass."""

    def groups(shard: RowBlock) -> Array:
        memberships = np.zeros(shard.block.rows, np.uint32)
        for place, bits in enumerate(sets(shard)):
            memberships |= to_mask(bits, shard.block.rows).astype(np.uint32) << place
        return memberships

    holds = np.arange(1 << count) >> np.arange(count)[:, None] & 1
    return np.asarray(holds @ _cross(rows, groups, 1 << count, columns))


def cross_all(rows: Rows, first: Folding, second: Folding) -> Array:
    """The weight in each bucket of `first` and each of `second`: the tables of all pairs, side by side."""
    if rows.table.weighted:
        return np.concatenate([cross(rows, first[[place]], second) for place in range(len(first))])
    packed, others = first.patterns, None if first is second else second.patterns
    offsets, other_offsets = first.offsets, second.offsets

    def of_block(shard: RowBlock) -> Array:
        down = Buckets.of(shard.select(packed), offsets)
        return overlaps(down, down if others is None else Buckets.of(shard.select(others), other_offsets))

    return rows.shards.reduce(of_block)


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
    rounder = rounders(np.ones(1), rows)[0]
    return np.asarray(weights + rounder - rounder)


def _cross(rows: Rows, groups_of: Callable[[RowBlock], Array], groups: int, columns: Folding) -> Floats:
    total = rows.table.rows

    def of_block(shard: RowBlock) -> Floats:
        labels, active = groups_of(shard), shard.is_active
        # Whole numbers add faster than floats.
        amounts = _on_grid(shard.weights, total) * active if len(shard.weights) else active.astype(np.int32)
        counts = np.empty((groups, columns.offsets[-1]))
        layout = columns.slots, columns.lookups, columns.offsets
        parallel_map(
            lambda span: _count_groups(shard.block.codes, layout, span, labels, amounts, counts),
            shares(len(columns), threads_for(len(labels) * len(columns), _STEPS_WORTH_A_THREAD)),
        )
        return counts

    return rows.shards.reduce(of_block)


@kernel
def _subdivide(groups: Array, codes: Codes, lookup: Codes, width: int) -> None:
    for row in range(len(groups)):
        groups[row] = groups[row] * width + lookup[codes[row]]


@kernel
def _count_groups(
    codes: Codes,
    layout: tuple[Integers, Codes, Integers],
    span: tuple[int, int],
    groups: Array,
    amounts: Array,
    counts: Floats,
) -> None:
    slots, lookups, offsets = layout
    # Four columns at a time, so that runs of one code do not make each addition wait for the last.
    for first in range(span[0], span[1], 4):
        stop = min(first + 4, span[1])
        start, width = offsets[first], np.uint64(offsets[stop] - offsets[first] + 1)
        tally = np.zeros(len(counts) * np.int64(width), amounts.dtype)
        # Past the last column, rows go to a spare bucket.
        places = np.full((4, 256), width - np.uint64(1), np.uint16)
        for column in range(first, stop):
            for code in range(256):
                places[column - first, code] = offsets[column] - start + lookups[column, code]
        a, b = codes[slots[first]], codes[slots[min(first + 1, stop - 1)]]
        c, d = codes[slots[min(first + 2, stop - 1)]], codes[slots[stop - 1]]
        to_a, to_b, to_c, to_d = places[0], places[1], places[2], places[3]
        for row in range(len(groups)):
            line, amount = groups[row] * width, amounts[row]
            at_a, at_b, at_c, at_d = to_a[a[row]], to_b[b[row]], to_c[c[row]], to_d[d[row]]
            tally[line + at_a] += amount
            tally[line + at_b] += amount
            tally[line + at_c] += amount
            tally[line + at_d] += amount
        for group in range(len(counts)):
            for bucket in range(offsets[stop] - start):
                counts[group, start + bucket] = tally[group * np.int64(width) + bucket]
