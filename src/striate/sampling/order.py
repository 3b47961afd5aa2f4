"""Random draws and samples that follow the rows' content, and so do not change when a table is sorted."""

from collections.abc import Callable

import numpy as np

from striate.arrays import Array, Codes, Integers
from striate.counting.rows import RowBlock, Rows, gathered
from striate.data.encoding import SAMPLE_ROWS
from striate.runtime.draws import sample_rows
from striate.runtime.kernel import lean_kernel
from striate.sampling.groupings import hash_order, joined_keys, mixed_keys, sort_keys

_MAX_COLUMNS_READ = 3


def row_numbers(rows: Rows) -> Callable[[RowBlock], Integers]:
    """Numbers for random draws. In a table of more than 65,536 rows they are the rows' positions."""
    if rows.table.rows > SAMPLE_ROWS:
        return lambda shard: shard.block.row_numbers
    ranks = np.argsort(_content_order(rows))
    return lambda shard: ranks[shard.block.row_numbers]


def content_sample(rows: Rows) -> Rows:
    """The active ones among 65,536 rows, as a table of their own. Those of a large table are chosen by position."""
    table = rows.table
    numbers = sample_rows(table.rows, SAMPLE_ROWS, table.options.seed)
    return gathered(rows, numbers if table.is_large else np.sort(_content_order(rows)[numbers]))


def _content_order(rows: Rows) -> Integers:
    table = rows.table
    # Edges that were placed by a sample of the rows change with their order, and the values do not.
    is_coded = [table.rows <= SAMPLE_ROWS or column.middles is None for column in table.columns]
    types = [column.type for column, coded in zip(table.columns, is_coded, strict=True) if not coded]
    types, slots = types[:_MAX_COLUMNS_READ], table.slots[np.array(is_coded, bool)]
    factors = joined_keys([np.arange(1, len(slots) + 1)]).astype(np.uint32) | 1

    def content(shard: RowBlock) -> list[Integers]:
        _add_weighted_codes(shard.block.codes, slots, factors, keys := np.zeros(shard.block.rows, np.uint32))
        numbers = [*shard.outcomes.T, *([shard.weights] if len(shard.weights) else [])]
        values = map(sort_keys, shard.block.values(types) if types else [])
        return [
            mixed_keys(
                [keys + shard.is_active, *shard.clusters, *values, *(own.view(np.int64) for own in numbers)]
            )
        ]

    return hash_order(joined_keys([np.concatenate(rows.shards.reduce(content))]))


@lean_kernel
def _add_weighted_codes(codes: Codes, slots: Integers, factors: Array, keys: Array) -> None:
    for index in range(len(slots)):
        column, factor = codes[slots[index]], factors[index]
        for row in range(len(keys)):
            keys[row] += factor * np.uint32(column[row])
