"""The two binnings that ignore the target: equal frequency and equal width."""

from dataclasses import replace

import numpy as np

from striate.arrays import Array
from striate.binning.extent import finite_range, grain
from striate.binning.histogram import ColumnHistogram
from striate.binning.options import BinningOptions
from striate.binning.programme import even_bounds
from striate.data.column import MOST_BINS, Column
from striate.data.table import Table

_USUAL_BINS = 5


def equal_frequency(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    return histogram.cuts_at(even_bounds(histogram.sums.weight.copy(), bins or _USUAL_BINS))


def equal_width(histogram: ColumnHistogram, bins: int | None) -> list[int]:
    """Exact on the whole of a table from `on_even_grid`; within a subgroup, to the nearest grid line."""
    column, codes, bins = histogram.column, histogram.codes, bins or _USUAL_BINS
    if column.type.has_edges:
        low, high = finite_range(column)
        starts = np.concatenate([[low], column.edges])
        ends = np.concatenate([column.edges - grain(column), [high]])
    else:
        starts = ends = np.arange(column.bins, dtype=float)
    low, high = float(starts[codes[0]]), float(ends[codes[-1]])
    cuts = np.searchsorted(starts, _between(low, high, np.arange(1, bins) / bins - 1e-9))
    # Of the cuts around an empty bin, one is enough.
    _, firsts = np.unique(np.searchsorted(codes, cuts), return_index=True)
    return [cut for cut in cuts[firsts].tolist() if codes[0] < cut <= codes[-1]]


def on_even_grid(table: Table, options: BinningOptions) -> Table:
    """The table with micro bins of equal width, a whole number of them to a bin."""
    cells = MOST_BINS - MOST_BINS % (options.bins or _USUAL_BINS)
    columns = [column for column in table.columns if column.type.has_edges and column.bins > 1]
    return table.recoded([replace(column, edges=_grid(column, cells), distinct=None) for column in columns])


def _grid(column: Column, cells: int) -> Array:
    low, high = finite_range(column)
    if step := grain(column):
        steps = (int(high) - int(low)) // step
        return np.unique([int(low) - step * (-steps * cell // cells) for cell in range(1, cells)])
    # Twelve digits of the range print 31.6 for what would be 31.599999999999998.
    digits = 12 - int(np.ceil(np.log10(min(high - low, 1e308)))) if high > low else 0
    return np.unique(
        [round(edge, digits) for edge in _between(low, high, np.arange(1, cells) / cells).tolist()]
    )


def _between(low: float, high: float, shares: Array) -> Array:
    """In halves, since the range itself may exceed the largest float."""
    return 2 * (low / 2 + (high / 2 - low / 2) * shares)
