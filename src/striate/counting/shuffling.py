"""Outcomes permuted within each cell, so that they have nothing to do with the columns."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.runtime.draws import uniform

POOL_ROWS = 1 << 18


@dataclass(frozen=True)
class Pool:
    """The rows that outcomes are drawn from, in order: all active ones, or a sample of a large table's."""

    numbers: Integers
    cells: Array
    outcomes: Floats
    weights: Floats

    @classmethod
    def of(cls, rows: Rows) -> Pool:
        def take(shard: RowBlock, indices: Integers) -> tuple[Array, ...]:
            numbers = indices + shard.block.first_row
            return numbers, _cells(shard)[indices], shard.outcomes[indices], shard.weights_at(indices)

        taken = rows.sample(POOL_ROWS, rows.table.options.seed, take)
        return cls(*map(np.concatenate, zip(*taken, strict=True)))

    def permute(self, rows: Rows, number: int, with_weights: bool) -> Rows:
        """The rows after the shuffle of that number. `with_weights` moves each weight with its outcome.

        If the pool holds all rows this is a permutation. Otherwise each row draws from its cell's pool.
        """
        seed, purpose = rows.table.options.seed, f"shuffle {number}"
        order = np.argsort(self.cells, kind="stable")
        if len(self.numbers) == rows.count:
            order[order.copy()] = np.argsort(self.cells + uniform(self.numbers, seed, purpose) / 2)
            choose = partial(_in_turn, self.numbers)
        else:
            choose = partial(_by_chance, np.bincount(self.cells), seed, purpose)
        outcomes, weights = self.outcomes[order], self.weights[order] if with_weights else None

        def permuted(shard: RowBlock) -> RowBlock:
            indices, donors = choose(shard)
            return replace(
                shard,
                outcomes=_with(shard.outcomes, indices, outcomes.take(donors, axis=0)),
                weights=shard.weights if weights is None else _with(shard.weights, indices, weights[donors]),
            )

        return rows.map(permuted)


def _in_turn(numbers: Integers, shard: RowBlock) -> tuple[Integers, Integers]:
    """The indices of a block's active rows, in the block and in a pool of all active rows."""
    indices = np.flatnonzero(shard.is_active)
    return indices, np.arange(len(indices)) + np.searchsorted(numbers, shard.block.first_row)


def _by_chance(sizes: Integers, seed: int, purpose: str, shard: RowBlock) -> tuple[Integers, Integers]:
    """The indices of a block's active rows, and for each an index in a pool that is sorted by cell."""
    cells = _cells(shard)
    own_sizes = np.append(sizes, 0).take(cells, mode="clip")
    indices = np.flatnonzero(
        shard.is_active & (own_sizes > 0)
    )  # A cell too tiny for the pool stays as it is.
    draws = uniform(indices + shard.block.first_row, seed, purpose) * own_sizes[indices]
    return indices, (np.cumsum(sizes) - sizes)[cells[indices]] + draws.astype(np.int64)


def _cells(shard: RowBlock) -> Array:
    return shard.cells if len(shard.cells) else np.zeros(shard.block.rows, shard.cells.dtype)


def _with(values: Floats, indices: Integers, new: Floats) -> Floats:
    if len(indices) == len(values):
        return new
    values = values.copy()
    values[indices] = new
    return values
