"""A few rows' codes brought here, for a search that asks many small questions."""

from dataclasses import replace

import numpy as np

from striate.counting.rows import Rows
from striate.data.block import Block
from striate.runtime.shards import LocalShards


def sampled(rows: Rows, size: int, seed: int) -> Rows:
    """About `size` of the active rows, as a table of their own. It has codes only: its source cannot be read."""
    table = rows.table
    taken = rows.sample(
        size, seed, lambda shard, at: (shard.block.codes.take(at, axis=1), shard.weights_at(at))
    )
    parts, weights = zip(*taken, strict=True)
    count = sum(part.shape[1] for part in parts)
    block = Block(table.source.parts[0], 0, count, weights=np.concatenate(weights))
    codes = block.blank_codes(len(parts[0]))
    np.concatenate(parts, axis=1, out=codes[:, :count])
    return Rows.of(replace(table, blocks=LocalShards([replace(block, codes=codes)]), rows=count))
