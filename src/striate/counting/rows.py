"""The rows that an analysis looks at, with what it knows of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from striate.arrays import Array, Bits, Floats, Integers, Mask
from striate.counting.bitsets import Patterns, all_bits, fingerprint, sizes, to_bits, to_mask
from striate.data.block import Block
from striate.data.table import Table
from striate.rules.selectors import Pattern
from striate.runtime.draws import sample_rows
from striate.runtime.shards import Shards

Taken = TypeVar("Taken")


@dataclass(frozen=True)
class RowBlock:
    """Only `active` rows count. `outcomes` is (rows, targets); `cells` numbers groups of rows from 0."""

    block: Block
    active: Bits
    weights: Floats
    outcomes: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    cells: Array = field(default_factory=lambda: np.zeros(0, np.uint16))

    @property
    def is_active(self) -> Mask:
        return to_mask(self.active, self.block.rows)

    def weights_at(self, places: Integers) -> Floats:
        """Empty, like `weights`, if all rows weigh the same."""
        return self.weights[places] if len(self.weights) else self.weights

    def select(self, patterns: Patterns) -> Bits:
        return patterns.rows(self.block.codes, self.active)

    def keeping(self, mask: Mask) -> "RowBlock":
        return replace(self, active=self.active & to_bits(mask))


@dataclass(frozen=True)
class Rows:
    """A table's active rows. Every method leaves them where they are, and brings back only small answers."""

    table: Table
    shards: Shards[RowBlock]

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(
            table, table.blocks.map(lambda block: RowBlock(block, all_bits(block.rows), block.weights))
        )

    @cached_property
    def count(self) -> int:
        return self.shards.reduce(lambda shard: int(np.bitwise_count(shard.active).sum()))

    def map(self, change: Callable[[RowBlock], RowBlock]) -> "Rows":
        return Rows(self.table, self.shards.map(change))

    def sample(self, size: int, seed: int, take: Callable[[RowBlock, Integers], Taken]) -> list[Taken]:
        """What `take` makes of each block's places among about `size` active rows, whatever the partitions."""
        rows = self.table.rows
        drawn = size * rows // max(self.count, 1)

        def of_block(shard: RowBlock) -> list[Taken]:
            places = shard.block.own_rows(sample_rows(rows, drawn, seed))
            return [take(shard, places[shard.is_active[places]])]

        return self.shards.reduce(of_block)

    def pack(self, patterns: Sequence[Pattern]) -> Patterns:
        return Patterns.pack(patterns, self.table.slots)

    def outside(self, patterns: Sequence[Pattern]) -> "Rows":
        """Without the rows of any of the patterns."""
        packed = self.pack(patterns)
        return self.map(
            lambda shard: replace(
                shard, active=shard.active & ~np.bitwise_or.reduce(shard.select(packed), axis=0)
            )
        )

    def sizes(self, patterns: Sequence[Pattern]) -> Integers:
        packed = self.pack(patterns)
        return self.shards.reduce(lambda shard: sizes(shard.select(packed)))

    def fingerprints(self, patterns: Sequence[Pattern]) -> list[int]:
        """Equal for patterns that select the same rows, and for others with a chance of about 2⁻⁶⁴."""
        packed = self.pack(patterns)
        hashes = self.shards.reduce(lambda shard: fingerprint(shard.select(packed), shard.block.first_row))
        return list(hashes.tolist())
