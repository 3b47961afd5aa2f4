"""The joint histogram of a few columns for one statistic, with only the cells that hold rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from striate.arrays import Array, Codes, Floats, Integers
from striate.counting.histograms import HistogramBuilder
from striate.runtime.kernel import kernel

MAX_JOINT_COLUMNS = 8


class Joint(NamedTuple):
    """A sparse histogram of a few columns.

    Byte j of a cell's key is its code in column j. `sums` is (cells, 3): weight, rows and statistic.
    """

    keys: Integers
    sums: Floats


class JointBuilder:
    """Counts joint histograms. Cells come in the order of their first rows, whatever the partitions."""

    def __init__(self, builder: HistogramBuilder) -> None:
        first = builder.whole.first
        self._table = builder.table
        self._blocks = builder.addends().map(
            lambda block: (block[0], block[1], block[2].take([0, first - 1, first], axis=1))
        )

    def max_cells(self, columns: Sequence[int]) -> int:
        return int(min(np.diff(self._table.offsets)[list(columns)].prod(dtype=float), self._table.rows))

    def histogram(self, columns: Sequence[int]) -> Joint:
        slots, max_cells = self._table.slots[list(columns)], self.max_cells(columns)

        def of_block(block: tuple[Codes, Array, Floats]) -> Joint:
            codes, indices, addends = block
            return _group(_keys(codes, slots, indices), addends, max_cells)

        def merge(left: Joint, right: Joint) -> Joint:
            return _group(
                np.concatenate([left.keys, right.keys]), np.vstack([left.sums, right.sums]), max_cells
            )

        return self._blocks.reduce(of_block, merge)

    def squares_about(self, centre: float) -> float:
        """The weighted sum of (statistic - centre)²."""

        def of_block(block: tuple[Codes, Array, Floats]) -> float:
            weights, _, totals = block[2].T
            return float(((totals - centre * weights)[weights > 0] ** 2 / weights[weights > 0]).sum())

        return self._blocks.reduce(of_block)


@kernel
def _keys(codes: Codes, slots: Integers, indices: Array) -> Integers:
    keys = np.zeros(len(indices), np.int64)
    for byte in range(len(slots)):
        column = codes[slots[byte]]
        for entry in range(len(indices)):
            keys[entry] |= np.int64(column[indices[entry]]) << 8 * byte
    return keys


@kernel
def _group(keys: Integers, addends: Floats, max_cells: int) -> Joint:
    """Add up the addends of equal keys, through a hash table that stays mostly empty."""
    max_cells = min(max_cells, len(keys))
    bits = int(np.log2(max_cells + 1024)) + 3
    table, shift, mask = np.zeros(1 << bits, np.uint32), np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    cell_keys, sums, count = np.empty(max_cells + 1, np.int64), np.empty((max_cells + 1, 3)), 0
    for entry in range(len(keys)):
        key = keys[entry]
        slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> shift
        while table[slot] and cell_keys[table[slot]] != key:
            slot = slot + np.uint64(1) & mask
        if not table[slot]:
            count += 1
            table[slot], cell_keys[count] = count, key
            sums[count, 0] = sums[count, 1] = sums[count, 2] = 0.0
        cell = table[slot]
        for lane in range(3):
            sums[cell, lane] += addends[entry, lane]
    return Joint(cell_keys[1 : count + 1], sums[1 : count + 1])
