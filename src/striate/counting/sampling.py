"""A few rows' codes brought here, for a search that asks many small questions."""

from dataclasses import replace

import numpy as np

from striate.arrays import Codes, Floats
from striate.counting.rows import RowBlock, Rows
from striate.data.block import Block
from striate.runtime.draws import sample_rows
from striate.runtime.shards import LocalShards


def sampled(rows: Rows, size: int, seed: int) -> Rows:
    """About `size` of the active rows, as a table of their own. It has codes only: its source cannot be read."""
    table = rows.table
    numbers = sample_rows(table.rows, size * table.rows // max(rows.count, 1), seed)

    def gather(shard: RowBlock) -> list[tuple[Codes, Floats]]:
        places = shard.block.own_rows(numbers)
        places = places[shard.is_active[places]]
        return [
            (
                shard.block.codes.take(places, axis=1),
                shard.weights[places] if len(shard.weights) else shard.weights,
            )
        ]

    parts, weights = zip(*rows.shards.reduce(gather), strict=True)
    count = sum(part.shape[1] for part in parts)
    block = Block(table.source.parts[0], 0, count, weights=np.concatenate(weights))
    codes = block.blank_codes(len(parts[0]))
    np.concatenate(parts, axis=1, out=codes[:, :count])
    return Rows.of(replace(table, blocks=LocalShards([replace(block, codes=codes)]), rows=count))
