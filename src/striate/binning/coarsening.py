"""Fewer micro bins for a whole table, for searches that work on its codes directly."""

from dataclasses import replace

import numpy as np

from striate.binning.options import BinningOptions
from striate.binning.programme import even_bounds
from striate.counting.counter import Counter, Statistics
from striate.counting.rows import Rows
from striate.data.table import Table


def coarsened(table: Table, options: BinningOptions) -> Table:
    """With neighbouring bins of numeric and date columns merged into `micro_bins` of about equal weight."""
    if (micro_bins := options.micro_bins) is None:
        return table
    nothing = Statistics(np.zeros(1), lambda shard: np.zeros((shard.block.rows, 1)))
    weights, columns = Counter.of(Rows.of(table), nothing).root.weight, []
    for column, first in zip(table.columns, table.offsets.tolist(), strict=False):
        if column.type.has_edges and column.bins > micro_bins:
            starts = even_bounds(weights[first : first + column.bins].copy(), micro_bins)[1:-1]
            columns.append(replace(column, edges=column.edges[starts - 1], distinct=None, middles=None))
    return table.recoded(columns) if columns else table
