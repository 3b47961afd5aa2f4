"""Outcomes dealt out anew within each cell, so that they have nothing to do with the columns."""

from dataclasses import dataclass, replace

import numpy as np

from striate.arrays import Array, Floats, Integers
from striate.counting.rows import RowBlock, Rows
from striate.runtime.draws import sample_rows, uniform

POOL_ROWS = 1 << 18


@dataclass(frozen=True)
class Pool:
    """The rows that outcomes are dealt from, in order: all active ones, or a sample of a large table's."""

    numbers: Integers
    cells: Array
    outcomes: Floats
    weights: Floats

    @classmethod
    def of(cls, rows: Rows) -> "Pool":
        table_rows, seed = rows.table.rows, rows.table.options.seed
        size = POOL_ROWS * table_rows // rows.count

        def of_block(shard: RowBlock) -> list[tuple[Array, ...]]:
            places = shard.block.own_rows(sample_rows(table_rows, size, seed))
            places = places[shard.is_active[places]]
            weights = shard.weights[places] if len(shard.weights) else shard.weights
            return [(places + shard.block.first_row, _cells(shard)[places], shard.outcomes[places], weights)]

        return cls(*map(np.concatenate, zip(*rows.shards.reduce(of_block), strict=True)))

    def deal(self, rows: Rows, number: int, with_weights: bool) -> Rows:
        """The rows after the shuffle of that number. `with_weights` moves each weight with its outcome.

        If the pool holds all rows this is a permutation. Otherwise each row draws from its cell's pool.
        """
        seed, purpose = rows.table.options.seed, f"shuffle {number}"
        by_cell, sizes = np.argsort(self.cells, kind="stable"), np.bincount(self.cells)
        is_whole = len(self.numbers) == rows.count
        if is_whole:
            permutation = np.empty_like(by_cell)
            permutation[by_cell] = np.argsort(self.cells + uniform(self.numbers, seed, purpose) / 2)

        def dealt(shard: RowBlock) -> RowBlock:
            places = np.flatnonzero(shard.is_active)
            if is_whole:
                donors = permutation[np.searchsorted(self.numbers, shard.block.first_row) :][: len(places)]
            else:
                cells = _cells(shard)[places]
                has_pool = np.append(sizes, 0).take(cells, mode="clip") > 0  # A tiny cell stays as it is.
                places, cells = places[has_pool], cells[has_pool]
                draws = uniform(places + shard.block.first_row, seed, purpose) * sizes[cells]
                donors = by_cell[(np.cumsum(sizes) - sizes)[cells] + draws.astype(np.int64)]
            weights = _with(shard.weights, places, self.weights[donors]) if with_weights else shard.weights
            return replace(
                shard, outcomes=_with(shard.outcomes, places, self.outcomes[donors]), weights=weights
            )

        return rows.map(dealt)


def _cells(shard: RowBlock) -> Array:
    return shard.cells if len(shard.cells) else np.zeros(shard.block.rows, np.int32)


def _with(values: Floats, places: Integers, new: Floats) -> Floats:
    if len(places) == len(values):
        return new
    values = values.copy()
    values[places] = new
    return values
