"""All pairs of columns, a tile at a time, so that memory beyond the answer stays small."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np

from striate.arrays import Array, Floats
from striate.counting.contingency import Folding, cross_all, effective_unit
from striate.counting.rows import Rows
from striate.dependence.analysis import Analysis
from striate.dependence.statistics import Tables
from striate.errors import StriateError
from striate.runtime.progress import report

MOST_PAIRED_COLUMNS = 12_000
_TILE_BUCKETS = 1400


def joint_tiles(rows: Rows, folding: Folding) -> Iterator[tuple[slice, slice, Array]]:
    """For two runs of columns, the weight in each pair of their buckets. Each pair of runs comes once."""
    starts = np.flatnonzero(np.diff(folding.offsets[:-1] // _TILE_BUCKETS, prepend=-1)).tolist()
    runs = [(slice(*ends), folding[slice(*ends)]) for ends in pairwise([*starts, len(folding)])]
    pairs = list(combinations_with_replacement(runs, 2))
    for done, ((down, first), (across, second)) in enumerate(pairs):
        report("Comparing columns", done, len(pairs))
        yield down, across, cross_all(rows, first, second)


def _table_tiles(
    rows: Rows, folding: Folding, *, g: bool, pairwise: bool
) -> Iterator[tuple[slice, slice, Tables]]:
    unit = effective_unit(rows)
    for down, across, counts in joint_tiles(rows, folding):
        offsets = folding[down].offsets, folding[across].offsets
        yield down, across, Tables.of(counts, *offsets, g=g, pairwise=pairwise, unit=unit)


def check_width(columns: int) -> None:
    if columns > MOST_PAIRED_COLUMNS:
        raise StriateError(
            f"Comparing all pairs takes at most {MOST_PAIRED_COLUMNS:,} columns, and there are {columns:,}. "
            "Choose some with `columns`, or name a target or a focus."
        )


def association_matrix(
    analysis: Analysis,
    measure: str = "cramers-v",
    missing: str = "pairwise",
    names: Sequence[str] | None = None,
) -> Floats:
    """Symmetric, with NaN for two columns that are never present together.

    Its order is the table's, or that of `names`, in which any further columns get 0.
    """
    lines = {name: line for line, name in enumerate(analysis.table.names if names is None else names)}
    places = np.array([lines[name] for name in analysis.table.names])
    check_width(len(lines))
    matrix, g = np.zeros((len(lines), len(lines))), measure == "mutual-information"
    for down, across, tables in _table_tiles(
        analysis.rows, analysis.folding, g=g, pairwise=missing == "pairwise"
    ):
        values = tables.information if g else tables.cramers_v
        if down == across:
            values = np.triu(values) + np.triu(values, 1).T
        matrix[np.ix_(places[down], places[across])] = values
        matrix[np.ix_(places[across], places[down])] = values.T
    return matrix


def dependence_without(rows: Rows, rests: Sequence[Rows], folding: Folding, pairwise: bool) -> list[float]:
    """The mean Cramér's V of all pairs, counted where chance is ruled out: among the rows, then in each rest."""
    tiles = [_table_tiles(among, folding, g=False, pairwise=pairwise) for among in (rows, *rests)]
    sums = np.zeros(len(tiles))
    for (down, across, whole), *parts in zip(*tiles, strict=True):
        values = np.array([whole.clear_v, *(whole.v_after(tables) for _, _, tables in parts)])
        sums += (np.triu(values, 1) if down == across else values).sum(axis=(1, 2))
    return list((sums / math.comb(len(folding), 2)).tolist())


def most_connected(analysis: Analysis, least_buckets: int = 0) -> str:
    """The column on which the others depend most, missing values included: a good first focus.

    Columns with fewer than `least_buckets` come last.
    """
    if not analysis.partitions:
        raise StriateError("No column has two different values, so there is nothing to focus on.")
    check_width(len(analysis.partitions))
    sums = np.zeros(len(analysis.partitions))
    for down, across, tables in _table_tiles(analysis.rows, analysis.folding, g=False, pairwise=False):
        values = np.triu(tables.clear_v, 1) if down == across else tables.clear_v
        sums[down] += values.sum(axis=1)
        sums[across] += values.sum(axis=0)
    sums[[len(partition) < least_buckets for partition in analysis.partitions]] -= len(sums)
    return analysis.table.names[int(sums.round(9).argmax())]
